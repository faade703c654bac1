package desk

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"feature-factory/mesh/ask"
	"feature-factory/prime/run"
	"feature-factory/prime/supervisor"
)

const (
	recent = 10 // ended runs in a list
	fits   = 25 // runs in one message, about
)

// Describe words the factory's load in a few words.
func Describe(load supervisor.Load) string {
	text := fmt.Sprintf("%d of %d slots busy", load.Busy, load.Slots)
	if load.Slots == 0 { // the settings could not be read
		text = fmt.Sprintf("%d at work", load.Busy)
	}
	if load.Waiting > 0 {
		text += fmt.Sprintf(", %d waiting for a person", load.Waiting)
	}
	if load.Queued > 0 {
		text += fmt.Sprintf(", %d queued", load.Queued)
	}
	if load.Held != "" {
		text += ", queue held until `resume all`"
	}
	return text
}

func (d Desk) status(c supervisor.Caller, req Request) (Reply, error) {
	if req.Run == "" {
		return d.list(c, req.Limit, 0)
	}
	r, err := d.Find(c, req.Run)
	if err != nil {
		return Reply{}, err
	}
	v := d.View(r)
	reply := Reply{Text: v.Status(), Runs: []ask.View{v}}
	if r.State == run.Ended && req.Verb == ask.Result {
		reply.Text = d.Result(r)
	}
	return reply, nil
}

// list returns the live runs and then the given number of ended ones. With a
// limit, ended runs fill whatever the live ones leave of it.
func (d Desk) list(c supervisor.Caller, limit, ended int) (Reply, error) {
	live := d.Live(c)
	shown := live[:min(len(live), cmp.Or(limit, fits))]
	if limit > 0 && ended > 0 {
		ended = limit - len(shown)
	} else if len(live) == 0 {
		ended = max(ended, 1) // what became of the last run is the status
	}
	reply := Reply{Load: d.Load(), Runs: make([]ask.View, 0, len(shown))}
	for _, r := range shown {
		reply.Runs = append(reply.Runs, d.View(*r))
	}
	if ended > 0 {
		past, err := d.Ended(c, ended)
		if err != nil {
			return reply, err
		}
		for _, r := range past { // one may have ended since it was listed as live
			reply.Runs = slices.DeleteFunc(reply.Runs, func(v ask.View) bool { return v.ID == r.ID })
		}
		reply.Runs = append(reply.Runs, d.views(past)...)
	}
	heading := ask.Heading(Describe(reply.Load))
	if len(reply.Runs) == 0 {
		heading = "no runs yet. " + heading
	}
	reply.Text = ask.Listing(heading, reply.Runs, len(live)-len(shown))
	return reply, nil
}

// talk answers a message that asks for no work.
func (d Desk) talk(c supervisor.Caller, req Request) (Reply, error) {
	reply, err := d.status(c, req)
	if err != nil { // it spoke of something that has no run
		reply, err = d.list(c, 0, 0)
	}
	reply.Text = ask.NothingStarted(req.Why, reply.Text)
	return reply, err
}

// Result words how a run ended, and writes the full report that it points to.
func (d Desk) Result(r run.Run) string {
	path := filepath.Join(d.Dir(r.ID), "report.md")
	report, err := d.Report(r)
	if cmp.Or(err, os.MkdirAll(d.Dir(r.ID), 0o700), os.WriteFile(path, []byte(report), 0o600)) != nil {
		path = "feature-factory result " + r.ID // the result itself must still go out
	}
	return d.View(r).Result(path)
}

// Report words a run in full, as Markdown.
func (d Desk) Report(r run.Run) (string, error) {
	events, err := d.Events(r.ID, 0)
	return ask.Report(d.View(r), d.Secrets(r).Hide(r.Text), r.Transcript.LastText, events), err
}
