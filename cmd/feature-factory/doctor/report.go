package doctor

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"feature-factory/mesh/wording"
	"feature-factory/prime/redact"
	"feature-factory/prime/refusal"
)

// maxText limits a finding's detail and its fix, which may quote another program's output.
const maxText = 2000

// A Status says how a check came out.
type Status string

// These are the statuses.
const (
	OK   Status = "ok"
	Warn Status = "warn" // Runs can succeed all the same, or the check could not be made.
	Fail Status = "fail"
)

// A Finding is the result of one check.
type Finding struct {
	Code   string   `json:"code"` // It is stable, for scripts.
	Title  string   `json:"title"`
	Status Status   `json:"status"`
	Detail string   `json:"detail"`
	Fix    string   `json:"fix,omitempty"`
	Repos  []string `json:"repos,omitempty"` // It was found for these repositories.
}

// A Report is every finding.
type Report struct {
	OK       bool      `json:"ok"` // No check failed.
	Findings []Finding `json:"checks"`
}

// newReport hides the secrets in the findings, and merges those that say the same of several repositories.
func newReport(secrets redact.Secrets, findings []Finding) Report {
	r := Report{OK: true}
	for _, f := range findings {
		f.Detail = wording.Plain(secrets.Excerpt(f.Detail, maxText))
		f.Fix = wording.Plain(secrets.Excerpt(f.Fix, maxText))
		r.OK = r.OK && f.Status != Fail
		i := slices.IndexFunc(r.Findings, func(g Finding) bool { return g.Detail == f.Detail && g.Fix == f.Fix })
		if i < 0 {
			r.Findings = append(r.Findings, f)
		} else {
			r.Findings[i].Repos = slices.Compact(append(r.Findings[i].Repos, f.Repos...))
		}
	}
	return r
}

// Print writes the report for a person.
func (r Report) Print(w io.Writer) {
	const indent = "\n      "
	count := map[Status]int{}
	for _, f := range r.Findings {
		count[f.Status]++
		title, text := f.Title, f.Detail
		if f.Status != OK && len(f.Repos) > 0 {
			title += " (" + strings.Join(f.Repos, ", ") + ")"
		}
		if f.Fix != "" {
			text += "\nFix: " + f.Fix
		}
		fmt.Fprintf(w, "%-4s  %s: %s\n", f.Status, title, strings.ReplaceAll(text, "\n", indent))
	}
	verdict := "This machine is ready for runs."
	if !r.OK {
		verdict = "Mend what has failed, and run doctor again."
	}
	fmt.Fprintf(w, "\n%d ok, %d warned, %d failed. %s\n", count[OK], count[Warn], count[Fail], verdict)
}

// A topic is what a check is about. Its methods return one finding, as a check's result.
type topic struct{ code, title string }

func (t topic) ok(format string, args ...any) []Finding {
	return []Finding{{Code: t.code, Title: t.title, Status: OK, Detail: fmt.Sprintf(format, args...)}}
}

func (t topic) warn(err error) []Finding { return t.problem(Warn, err) }

func (t topic) fail(err error) []Finding { return t.problem(Fail, err) }

// okUnless fails with err, if there is one.
func (t topic) okUnless(err error, format string, args ...any) []Finding {
	if err != nil {
		return t.fail(err)
	}
	return t.ok(format, args...)
}

func (t topic) problem(status Status, err error) []Finding {
	const usualFix = "Remove that cause, and run `feature-factory doctor` again."
	f := Finding{Code: t.code, Title: t.title, Status: status, Detail: err.Error(), Fix: usualFix}
	if why, ok := errors.AsType[*refusal.Error](err); ok {
		f.Detail = why.Cause
		f.Fix = why.Fix
	}
	return []Finding{f}
}
