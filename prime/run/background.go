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

// AtWork reports whether a poll found the driver, a specialist or an awaited command at work.
func (r *Run) AtWork(o Snapshot) bool { return r.Driver().Background.atWork(r.State, o) }

func (b Background) atWork(state State, o Snapshot) bool {
	// A driver that waits for a person, or whose turn has failed, waits for no command.
	mayWait := o.Presence == Live && state != Waiting && o.Transcript.LastError == ""
	return o.busy() || mayWait && b.Awaits(o.Session.Commands)
}

// absorbBackground notes which commands run, and which have been left.
func (s *driverStep) absorbBackground(o Snapshot, p progress) {
	b := &s.Background
	// A command can write run.json too, so it takes a tool call to show that the driver did.
	if p.advanced && o.Transcript.ToolCalls > b.ToolCalls {
		b.leave()
	}
	// One turn can last for many phases, so the commands are also noted at the start of each.
	atPhaseStart := p.newPhase && o.Session.Commands != nil
	if o.Presence != Live || o.Session.Busy && !atPhaseStart {
		return
	}
	b.Running = o.Session.Commands
	b.ToolCalls = o.Transcript.ToolCalls
	if o.Session.Busy {
		return
	}
	asksPerson := s.Profile.Mode == profiles.Gated && strings.HasSuffix(o.Transcript.LastText, "?")
	silent := o.Transcript.Messages == s.before.Session().Transcript.Messages && !p.advanced
	graceIsOver := p.pending && silent && s.Vitals.Quiet >= s.rules.Grace
	if asksPerson || p.concluded || graceIsOver {
		b.leave()
	}
}
