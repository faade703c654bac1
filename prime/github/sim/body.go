package sim

import (
	"regexp"
	"strconv"
	"strings"
)

// Body returns the pull request's description.
func (p *Pull) Body() string {
	defer p.repo.lock()()
	return p.opened.Body
}

// EditBody gives the pull request another description, as a person would.
func (p *Pull) EditBody(body string) {
	defer p.repo.lock()()
	p.editBody(body)
}

func (p *Pull) editBody(body string) {
	p.opened.Body = body
	p.updated = now()
}

var closingWords = regexp.MustCompile(`(?i)\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? +([\w.-]+/[\w.-]+)?#(\d+)\b`)

// closeIssues closes those of its own repository that a merged pull request's description says it closes.
// Only a merge into the default branch does that.
func (p *Pull) closeIssues() {
	r := p.repo
	references := closingWords.FindAllStringSubmatch(p.opened.Body, -1)
	if len(references) == 0 {
		return
	}
	if head, _ := r.git.run("symbolic-ref", "--short", "HEAD"); head != p.opened.Base {
		return
	}
	for _, reference := range references {
		name, number := reference[1], reference[2]
		i := find(r.issues, func(i *Issue) bool { return strconv.Itoa(i.Number) == number })
		if i != nil && i.isShown() && (name == "" || strings.EqualFold(name, r.name)) {
			i.close(Maintainer, "completed")
		}
	}
}
