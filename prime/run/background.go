package run

import (
	"slices"
	"strings"

	"feature-factory/profiles"
)

// Background holds the shell commands that the driver had running when it last ended
// its turn or began a phase. Prime wakes it when one ends, so a driver that waits for one is at work.
// But a server never ends, and Prime cannot tell one from a test. So a command counts
// only until the run has gone on without it.
//
// Invariant: a command that has been left is never waited for again.
type Background struct {
	Running   []string `json:"running,omitempty"`    // their ids
	Left      []string `json:"left,omitempty"`       // those of them that nobody waits for
	ToolCalls int      `json:"tool_calls,omitempty"` // the driver's, when Running was seen
}

// Awaits reports whether the driver may be waiting for any of these running commands.
func (b Background) Awaits(running []string) bool {
	return slices.ContainsFunc(running, func(id string) bool { return !slices.Contains(b.Left, id) })
}

// leave stops waiting for the commands that are running now.
func (b *Background) leave() { b.Left = b.Running }

// AtWork reports whether a look found the driver, a specialist or an awaited command at work.
// A turn that failed waits for nothing.
func (r *Run) AtWork(o Seen) bool {
	return o.busy() || o.Presence == Live && r.State != Waiting && o.Transcript.LastError == "" && r.Background.Awaits(o.Session.Commands)
}

// absorbBackground notes what runs, and what has been left. before is the run as it was before this look.
func (s *step) absorbBackground(before Run, o Seen) {
	b := &s.Background
	// A command can write run.json too, so it takes a tool call to show that the driver did.
	if s.advanced(before) && o.Transcript.ToolCalls > b.ToolCalls {
		b.leave()
	}
	// One turn can last for many phases, so the commands are also noted at the start of each.
	if o.Presence != Live || o.Session.Busy && (s.Factory.Phase == before.Factory.Phase || o.Session.Commands == nil) {
		return
	}
	b.Running, b.ToolCalls = o.Session.Commands, o.Transcript.ToolCalls
	if o.Session.Busy {
		return
	}
	if s.Terms.Mode == profiles.Gated && strings.HasSuffix(o.Transcript.LastText, "?") { // it waits for a person, whatever runs
		b.leave()
	}
	if s.Kind == KindRevision {
		if _, concluded := readConclusion(o.Transcript.LastText); concluded {
			b.leave()
		}
	}
	due := o.Gate.Gate != "" && !s.Wait.shows(o.Gate) || s.Binding.over(o)
	silent := o.Transcript.Messages == before.Session.Transcript.Messages && !s.advanced(before)
	if due && silent && s.Vitals.Quiet >= s.rules.Grace {
		b.leave()
	}
}
