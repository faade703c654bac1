package wording

import (
	"cmp"
	"fmt"
	"strings"

	"feature-factory/prime/admission"
	"feature-factory/prime/desk"
	"feature-factory/prime/queue"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
)

// Reply words what a command came to.
func (d Door) Reply(c desk.Command, reply desk.Reply) string {
	return withOutage(reply, d.reply(c, reply))
}

// withOutage begins the text of a listing with the fact that the service is down, if it is.
func withOutage(reply desk.Reply, text string) string {
	if outage := Outage(reply.Load); outage != "" && reply.Listing {
		return outage + "\n" + text
	}
	return text
}

func (d Door) reply(c desk.Command, reply desk.Reply) string {
	views := d.Views(reply.Runs)
	switch {
	case c.Verb == desk.Help:
		return helpFor(reply)
	case reply.Machines != nil:
		return d.machinesReply(c, reply)
	case c.Verb == desk.Pause:
		return heading("nothing new starts, and runs at work go on. " + Load(reply.Load))
	case reply.Work != nil:
		text, _ := views[0].Diff(*reply.Work)
		return text
	case reply.Summary != nil:
		return d.ShortDigest(*reply.Summary, func() string { return strings.TrimSpace(Shell.command("digest " + c.Text)) })
	case reply.Stats != nil:
		return d.stats(c, reply)
	case reply.Disk != nil:
		return d.cleaned(*reply.Disk, views)
	case c.Filter != (desk.Filter{}):
		return matches(reply, views)
	case reply.Listing && len(views) == 0:
		return "no runs yet. " + heading(Load(reply.Load))
	case reply.Listing:
		return listing(heading(Load(reply.Load)), views, reply.More)
	case c.Verb == desk.Cancel && (c.All || len(views) > 1):
		return listing(heading(cancelling(views)), views, 0)
	case c.Verb == desk.Resume && c.All:
		return d.resumedAll(reply.Load, views)
	case len(reply.Admissions) > 1:
		return d.Noted(Batch(views, Problems(reply.Admissions)), Notes(reply.Admissions))
	}

	v := views[0]
	switch c.Verb {
	case desk.Start, desk.Revise, desk.Retry:
		return d.Noted(v.admitted(reply.Admissions[0].How), Notes(reply.Admissions))
	case desk.Steer:
		return v.steered()
	case desk.Resume:
		if len(reply.Admissions) > 0 && reply.Admissions[0].How == admission.Joined { // The run had not ended.
			return v.Line()
		}
		return d.Noted(v.resumed(), Notes(reply.Admissions))
	case desk.Cancel, desk.Approve, desk.Changes, desk.Stop:
		return v.answered(c.Verb)
	default:
		return v.Status()
	}
}

// resumedAll words what `resume all` has done. views has the runs that it resumed.
func (d Door) resumedAll(load queue.Load, views []View) string {
	switch {
	case load.Paused != "" || load.Capped || load.Stuck > 0:
		return listing(heading("the queue is still not moving: "+Load(load)), views, 0)
	case len(views) == 0:
		const format = "the queue is moving again, with %s still queued. No ended run was resumed; for one that was cancelled: %s"
		return heading(fmt.Sprintf(format, plural(load.Queued, "run"), d.command("resume RUN")))
	default:
		return listing(heading("the queue is moving again"), views, 0)
	}
}

// matches words a filtered listing.
func matches(reply desk.Reply, views []View) string {
	if len(reply.Runs) == 0 {
		return "no runs match. " + heading(Load(reply.Load))
	}
	title := fmt.Sprint(len(reply.Runs)+reply.More, " matching")
	if reply.Older {
		title += ", and older ones that --before shows"
	}
	return listing(heading(title+"; "+Load(reply.Load)), views, reply.More)
}

func (v View) admitted(how admission.How) string {
	switch how {
	case admission.Joined:
		return v.Joined()
	case admission.Existing:
		return v.Status() + DoneBefore
	default:
		return v.Status()
	}
}

func (v View) steered() string {
	switch v.State {
	case run.Waiting:
		return fmt.Sprintf("%s steered: the driver gets your words once its %s gate is answered. ", v.ID, v.Wait.Gate) +
			"To have what the gate shows changed: " + v.commandTo("changes") + " <what>"
	case run.Queued:
		return v.ID + " steered: the driver gets your words when the run has a slot"
	default:
		return v.ID + " steered: the driver gets your words at its next turn"
	}
}

func (v View) resumed() string {
	text := v.ID + " resumed: it has a new budget, and its result will follow"
	if v.State == run.Queued {
		text += "\n" + v.Line()
	}
	return text
}

// answered words a cancel or a decision at a gate.
func (v View) answered(verb desk.Verb) string {
	gate := v.LastGate
	if v.Wait != nil { // A repeated answer may find the run at its next gate.
		gate = "last"
	}
	ending := cmp.Or(v.Ending, v.Outcome)
	switch {
	case v.AwaitsCancel():
		return lines(v.Line(), v.MachineNote())
	case ending == run.Cancelled:
		return v.ID + " cancelling: it is being stopped, and its work so far is kept"
	case ending != "":
		return fmt.Sprintf("%s finishing: it was already ending, as %s", v.ID, ending)
	case v.Pull != nil:
		return fmt.Sprintf("%s reviewed: %s %s", v.ID, v.Reviewer, v.review())
	case verb == desk.Approve:
		return fmt.Sprintf("%s approved: the %s gate", v.ID, gate)
	case verb == desk.Changes:
		return fmt.Sprintf("%s reworking: the %s gate will be asked again", v.ID, gate)
	default:
		return fmt.Sprintf("%s stopping: at the %s gate", v.ID, gate)
	}
}

// Failure words why a command was not followed. A fault is told apart from a
// refusal, so that nobody looks for a mistake in what they sent.
func Failure(verb desk.Verb, err error) string {
	if refusal.Is(err) {
		return refused(err.Error())
	}
	return faulted(verb, err.Error())
}

// maxCause is how many bytes of the cause of a refusal or a fault are shown.
const maxCause = 2000

func refused(cause string) string { return "refused: " + inline(cause, maxCause) }

func faulted(verb desk.Verb, cause string) string {
	if verb.Awaited() {
		return "nothing started: the factory has a fault, and the request is not to blame: " + inline(cause, maxCause)
	}
	return "error: the factory has a fault: " + inline(cause, maxCause)
}

// Problem words why one reference of a batch has no run, or returns "" if it has one.
func Problem(a desk.Admission) string {
	switch {
	case a.Run != "":
		return ""
	case a.Fault:
		return a.Reference + " " + faulted(desk.Start, a.Problem)
	default:
		return a.Reference + " " + refused(a.Problem)
	}
}

// Problems words why some references of a batch have no run.
func Problems(admissions []desk.Admission) (problems []string) {
	for _, a := range admissions {
		if a.Run == "" {
			problems = append(problems, Problem(a))
		}
	}
	return problems
}
