package github

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	gh "github.com/google/go-github/v93/github"

	"feature-factory/prime/pull"
	"feature-factory/prime/util/clip"
)

const maxAnnotation = 600

// An annotation is one finding of a check.
type annotation struct {
	Path    string
	Line    int
	Level   string // It is failure, warning or notice.
	Title   string
	Message string
}

func (a annotation) String() string {
	text := a.Message
	if a.Title != "" {
		text = a.Title + ": " + text
	}
	if a.Path == "" || a.Path == ".github" { // Actions gives the path .github to a finding that names no file.
		return a.Level + ": " + text
	}
	return fmt.Sprintf("%s:%d: %s: %s", a.Path, a.Line, a.Level, text)
}

// annotations returns those of a check run or a job, the failures first. A token that may not read them gets none.
func (c Client) annotations(ctx context.Context, id int64) ([]annotation, error) {
	route := fmt.Sprintf("/check-runs/%d/annotations", id)
	all, _, err := optional(c, "checks", func() ([]annotation, error) {
		return getAll(ctx, c, route, func(w *[]*gh.CheckRunAnnotation) []annotation {
			return each(*w, func(a *gh.CheckRunAnnotation) annotation {
				message := clip.HeadWords(strings.TrimSpace(a.GetMessage()), maxAnnotation)
				title := clip.HeadWords(a.GetTitle(), 200)
				return annotation{a.GetPath(), a.GetStartLine(), a.GetAnnotationLevel(), title, message}
			})
		})
	})
	levels := []string{"failure", "warning", "notice"}
	slices.SortStableFunc(all, func(a, b annotation) int { return slices.Index(levels, a.Level) - slices.Index(levels, b.Level) })
	return all, err
}

// Explain returns at most limit bytes that say why a check failed: its annotations, and then its [Client.Log].
func (c Client) Explain(ctx context.Context, f pull.Failure, limit int) (string, error) {
	var findings string
	if id := cmp.Or(f.Job, f.CheckRun); id != 0 {
		all, _ := c.annotations(ctx, id) // If they cannot be read, the log may still explain the failure.
		room := limit / 3
		if f.Job == 0 { // A scanner has no log, and little else to say.
			room = limit * 3 / 4
		}
		findings = listAnnotations(all, room)
	}
	if f.CheckRun != 0 {
		f.Run = 0 // A check run that a job has made has an output of its own.
	}
	log, err := c.Log(ctx, f, limit-len(findings))
	if err != nil && findings != "" && ctx.Err() == nil {
		return findings + "Its log could not be read.", nil
	}
	return findings + log, err
}

// listAnnotations returns a line for each that fits into about room bytes.
func listAnnotations(all []annotation, room int) string {
	all = slices.DeleteFunc(all, func(a annotation) bool {
		return strings.HasPrefix(a.Message, "Process completed with exit code")
	})
	var text strings.Builder
	for i, a := range all {
		line := a.String() + "\n"
		if text.Len()+len(line) > room {
			fmt.Fprintf(&text, "%d more annotations are left out.\n", len(all)-i)
			break
		}
		text.WriteString(line)
	}
	return text.String()
}
