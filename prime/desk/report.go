package desk

import (
	"cmp"
	"os"
	"sync"

	"feature-factory/prime/redact"
	"feature-factory/prime/run"
)

// A Report is all that there is to tell of a run. Its text is redacted.
type Report struct {
	View      View
	Request   string
	Advice    string // the words that came with a retry
	LastWords string // the driver's
	Events    []run.Event
}

// Report returns a run in full.
func (d Desk) Report(r run.Run) (Report, error) {
	r, unread := d.read.Runs.WithText(r)
	events, err := d.read.Runs.Events(r.ID, 0)
	report := Report{View: d.View(r), LastWords: r.Session().Transcript.LastText, Events: d.redactEvents(r, events)}
	report.Request, report.Advice = d.read.Secrets.Request(r)
	return report, cmp.Or(unread, err)
}

// redactEvents hides a run's secrets in what people have written to it. The reason for an end is stored without them.
func (d Desk) redactEvents(r run.Run, events []run.Event) []run.Event {
	secrets := sync.OnceValue(func() redact.Secrets { return d.read.Secrets.ForOwnText(r, nil) })
	for i, e := range events {
		if e.Why != "" && e.Type != run.EventEnded {
			events[i].Why = secrets().Hide(e.Why)
		}
	}
	return events
}

// FileReport stores a run's report, as a door has worded it, and returns the file's path.
func (d Desk) FileReport(id, markdown string) (string, error) {
	path := d.read.Dir.Report(id)
	dirErr := os.MkdirAll(d.read.Dir.Run(id), 0o700)
	fileErr := os.WriteFile(path, []byte(markdown), 0o600)
	return path, cmp.Or(dirErr, fileErr)
}
