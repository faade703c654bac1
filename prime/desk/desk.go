// Package desk carries out a command and words the reply. The mesh, MCP and the
// command line all come here, so a verb means and says the same through each.
//
// No call waits for Prime, except [Desk.Launch]. An error is a
// [refusal.Error] unless the journal failed.
package desk

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"feature-factory/mesh/ask"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/supervisor"
)

// A Desk answers for one supervisor, under the factory's name.
type Desk struct {
	*supervisor.Supervisor
	Name string
}

// A Request is a command with what came beside its words.
type Request struct {
	ask.Command
	Attachments []string  // paths, for a Start
	Seq         int       // the gate or question that it answers, if that is known
	Given       time.Time // when it was sent, so that an old answer cannot decide a newer gate
	Limit       int       // the most runs for a List to return; 0 is what fits a message
}

// A Reply answers a request.
type Reply struct {
	Text    string
	Runs    []ask.View
	Tickets []Ticket // the runs whose results the caller now awaits
	Load    supervisor.Load
	Standby string // why the service did not give this reply itself; "" if it did
}

// Do carries out a request.
func (d Desk) Do(ctx context.Context, c supervisor.Caller, req Request) (Reply, error) {
	switch req.Verb {
	case ask.Start:
		return d.start(ctx, c, req)
	case ask.Status, ask.Result:
		return d.status(c, req)
	case ask.List:
		return d.list(c, req.Limit, recent)
	case ask.Help:
		return Reply{Text: ask.HelpText(d.Name)}, nil
	case ask.Cancel:
		return d.cancel(c, req)
	case ask.Steer:
		return d.steer(c, req)
	case ask.Resume:
		return d.resume(ctx, c, req)
	case ask.Approve, ask.Changes, ask.Stop:
		return d.answer(c, req)
	case ask.Nothing:
		return d.talk(c, req)
	default:
		return Reply{}, &refusal.Error{Cause: cmp.Or(req.Why, fmt.Sprintf("%q is not a verb", req.Verb))}
	}
}

// View returns a run as askers see it.
func (d Desk) View(r run.Run) ask.View { return ask.NewView(r, d.Place(r), d.Held()) }

func (d Desk) views(runs []run.Run) []ask.View {
	views := make([]ask.View, len(runs))
	for i, r := range runs {
		views[i] = d.View(r)
	}
	return views
}

// about returns the reply that says something of one run.
func (d Desk) about(r run.Run, format string, args ...any) Reply {
	return Reply{Text: r.ID + " " + fmt.Sprintf(format, args...), Runs: []ask.View{d.View(r)}}
}
