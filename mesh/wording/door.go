// Package wording puts a reply, a status or a result into words, for every door
// that shows text. It is pure.
//
// It guarantees that a message about a run starts with the run's id and one word,
// that a message for the mesh has under 4,000 bytes, and that other people's text
// stays quoted: bounded, free of control characters, and unable to pass for a frame
// of the mesh or for a line of ours.
package wording

import (
	"fmt"
	"math"
	"slices"

	"feature-factory/prime/desk"
)

// program is the command's name. It also begins the messages that are about no
// run, whatever the peer is called, so that another copy of this program knows them for ours.
const program = "feature-factory"

// A Door is who the words are for. It decides how the next step is spelled.
type Door int

// The doors.
const (
	Mesh Door = iota
	Shell
	MCP
)

// command spells a command so that the door's user can send it as it stands.
func (d Door) command(text string) string {
	if d == Shell {
		return program + " " + text
	}
	return text
}

// room returns how many bytes a long reply may have.
func (d Door) room() int {
	switch d {
	case Mesh:
		return maxMessage
	case MCP:
		return 40_000 // A client has to carry all of it in its model's context.
	default:
		return math.MaxInt
	}
}

// A View is a run whose text is safe to show.
type View struct {
	desk.View
	door Door
}

// commandTo spells the command that applies a verb to this run.
func (v View) commandTo(verb string) string { return v.door.command(verb + " " + v.ID) }

// subject words what the run is for, and where.
func (v View) subject() string { return fmt.Sprintf(`"%s" in %s`, v.Title, v.where()) }

// View makes a run safe to show.
func (d Door) View(v desk.View) View {
	v.FactoryID = inline(v.FactoryID, 300)
	v.PRURL = inline(v.PRURL, 500)
	v.Title = inline(v.Title, 200)
	v.Ticket = inline(v.Ticket, 300)
	v.Base = inline(v.Base, 200)
	v.Branch = inline(v.Branch, 200)
	v.Asker = inline(v.Asker, 80)
	v.Machine = inline(v.Machine, maxName)
	v.Reviewer = inline(v.Reviewer, 80)
	v.Detail = inline(v.Detail, 300)
	v.Held = inline(v.Held, 900)
	v.PreflightFailure = inline(v.PreflightFailure, 900)
	v.Verdict = inline(v.Verdict, 40)
	v.Fixes = inlineAll(v.Fixes, 300)
	v.BlockedBy = inlineAll(v.BlockedBy, 150)
	v.Reason = Plain(v.Reason)
	v.Sandbox = verbatim(v.Sandbox)
	v.Remedy = verbatim(v.Remedy)

	// What follows is shared with the caller's view, so it is copied before it is changed.
	v.Slices = slices.Clone(v.Slices)
	for i, s := range v.Slices {
		v.Slices[i].ID = inline(s.ID, 120)
		v.Slices[i].Status = inline(s.Status, 20)
	}
	v.Awaits = slices.Clone(v.Awaits)
	for i, a := range v.Awaits {
		v.Awaits[i].Title = inline(a.Title, 50)
		v.Awaits[i].Repo = inline(a.Repo, 60)
		v.Awaits[i].PRURL = inline(a.PRURL, 200)
	}
	v.Refusals = slices.Clone(v.Refusals)
	for i, r := range v.Refusals {
		v.Refusals[i].What = inline(r.What, 240)
		v.Refusals[i].Setting = inline(r.Setting, 240)
	}
	if v.Pull != nil {
		v.Pull = safePull(*v.Pull)
	}
	if v.Stack != nil {
		v.Stack = safeStack(*v.Stack)
	}
	if v.Broken != nil {
		v.Broken = safeBroken(*v.Broken)
	}
	if v.Revision != nil {
		v.Revision = safeRevision(*v.Revision)
	}
	if v.Wait != nil {
		v.Wait = new(*v.Wait)
		v.Wait.Summary = Plain(v.Wait.Summary)
		v.Wait.Words = Plain(v.Wait.Words)
	}
	return View{v, d}
}

// Views is [Door.View] for several runs. The result is never nil.
func (d Door) Views(runs []desk.View) []View {
	views := make([]View, len(runs))
	for i, v := range runs {
		views[i] = d.View(v)
	}
	return views
}
