package desk

import (
	"cmp"
	"os"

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
	report := Report{View: d.View(r), LastWords: r.Session().Transcript.LastText, Events: d.read.Secrets.Events(r, events)}
	report.Request, report.Advice = d.read.Secrets.Request(r)
	return report, cmp.Or(unread, err)
}

// FileReport stores a run's report, as a door has worded it, and returns the file's path.
func (d Desk) FileReport(id, markdown string) (string, error) {
	path := d.read.Dir.Report(id)
	dirErr := os.MkdirAll(d.read.Dir.Run(id), 0o700)
	fileErr := os.WriteFile(path, []byte(markdown), 0o600)
	return path, cmp.Or(dirErr, fileErr)
}
