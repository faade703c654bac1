package sim

import (
	"net/http"
	"strings"
)

// maxListedCommits is how many of a pull request's commits GitHub lists, however many pages are asked for.
const maxListedCommits = 250

// listCommits lists a pull request's commits, oldest first. It takes an author's name for their login.
func listCommits(c call, p *Pull) reply {
	log, err := p.repo.git.run("log", "--reverse", "--topo-order", "--format=%H%x00%P%x00%an%x00%cI%x00%s", p.base+".."+p.head, "--")
	if err != nil {
		return fail(http.StatusBadGateway, err.Error())
	}
	lines := strings.FieldsFunc(log, func(r rune) bool { return r == '\n' })
	return ok(paged(c, lines[:min(len(lines), maxListedCommits)], func(line string) object {
		fields := strings.Split(line, "\x00")
		id, parents, author, committed, subject := fields[0], fields[1], fields[2], fields[3], fields[4]
		return object{
			"sha":     id,
			"parents": each(strings.Fields(parents), func(parent string) object { return object{"sha": parent} }),
			"author":  user(author),
			"commit":  object{"message": subject, "author": object{"name": author}, "committer": object{"date": committed}},
		}
	}))
}
