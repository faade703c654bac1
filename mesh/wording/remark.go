package wording

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"feature-factory/mesh/ask"
	"feature-factory/prime/desk"
	"feature-factory/prime/run"
)

// Answer words the answer to a message, given the reply that [ask.Reading.Submit] got for it.
func (d Door) Answer(r ask.Reading, reply desk.Reply) string {
	if !r.IsRemark() {
		return d.Reply(r.Command, reply)
	}
	return withOutage(reply, d.remark(r.Remark, reply))
}

// Unanswered is [Failure] for the error that [ask.Reading.Submit] returned for a message.
func Unanswered(r ask.Reading, err error) string {
	if r.IsRemark() { // It may have been meant as a request.
		return Failure(desk.Start, err)
	}
	return Failure(r.Command.Verb, err)
}

// remark words why a message did nothing, and what to send instead. The status
// in reply follows wherever it may be what the sender was after.
func (d Door) remark(r ask.Remark, reply desk.Reply) string {
	const opening = "nothing started: "
	status := d.reply(desk.Command{Verb: desk.Status}, reply)
	if r.Guessed && !reply.Listing { // The run's full status would spell out how to approve it.
		status = d.View(reply.Runs[0]).Line()
	}
	var statusOfRun string // This stays empty unless the message is about one run.
	if !reply.Listing {
		statusOfRun = status
	}

	title := inline(r.Title, 200)
	window := fmt.Sprintf("%.0f minutes", ask.PendingFor.Minutes())
	var offer string
	if r.Pending() {
		offer = fmt.Sprintf(" To build \"%s\", send the one word `run` within %s.", title, window)
	}
	if r.Displaces {
		offer += " It takes the place of your last kept message."
	}
	kept := "this may not be a request, so it is kept." + offer

	var why string
	switch r.Kind {
	case ask.Thanks:
		return opening + "noted. No answer is needed."
	case ask.Echo:
		why = "this reads as a factory's own message, and needs no answer. A request would begin with `run:`."
		status = statusOfRun
	case ask.Inexact:
		why = "a command counts only as the whole message. " + exactForm(r, reply) + offer
		if r.Pending() && reply.Listing { // It names no run, so it is more likely a request.
			why = kept + " A command counts only as the whole message. " + exactForm(r, reply)
		}
		status = statusOfRun
	case ask.NoSuchRun:
		why = fmt.Sprintf("there is no run %q; `list` shows the runs.%s", inline(r.Run, 100), offer)
	case ask.Nod:
		why = "this does not say what it agrees to. " +
			"The word `run` starts your last kept message, and `approve RUN` answers a gate."
	case ask.RunWord:
		why = "no message of yours is kept for `run` to start. Send `run: <request>`."
	case ask.Lapsed:
		why = fmt.Sprintf("\"%s\" was kept over %s ago. ", title, window) +
			"Send it again after `run:`, or send `run` with reply_to set to its ask."
	case ask.Repeated:
		why = fmt.Sprintf("\"%s\" has been started already.", title)
	case ask.Contested:
		why = fmt.Sprintf("`run` may be meant for a driver's question. To answer that, send `steer %s run`. ", r.Run) +
			fmt.Sprintf("To build \"%s\", send it again after `run:`.", title)
	default:
		why = kept + howToPassOn(reply) + " A request that begins with `run:` starts at once."
	}
	return lines(opening+why, status)
}

// exactForm says what to send for the command that a message nearly was.
func exactForm(r ask.Remark, reply desk.Reply) string {
	row, _ := r.Meant.Row()
	name := cmp.Or(inline(r.Run, 200), "RUN")
	if r.All && row.Run.TakesAll() {
		name = "all"
	}
	if row.Verb == desk.Stop && r.Run == "" { // No gate is open for it, so the way to stop a run is cancel.
		row, _ = desk.Cancel.Row()
	}
	command := row.Name
	if row.Run != desk.NoRun && (r.Run != "" || row.Run != desk.OptionalRun) {
		command += " " + name
	}

	switch {
	case row.Verb == desk.Pause:
		return "Nothing was paused. To start nothing new, for anyone, send `pause all`, or `pause: <reason>`."
	case row.Everyday && row.Takes == desk.Text:
		return fmt.Sprintf("Send `%s: <text>`.", command)
	case row.Takes == desk.Filtering:
		return "Send `list`, with any filters, such as `--since 8h`."
	case row.Takes == desk.Reason && reply.Listing:
		return fmt.Sprintf("To end work under way, send `%s`, or `%[1]s: <reason>`.", command)
	case row.Takes == desk.Reason && reply.Runs[0].State == run.Ended:
		return "The run has ended already."
	case row.Takes == desk.Reason:
		return fmt.Sprintf("The run goes on; to end it, send `%s`, or `%[1]s: <reason>`.", command)
	case row.Takes == desk.Gate:
		return fmt.Sprintf("Nothing was decided; send `%s`, or `changes %s <text>`.", strings.TrimSpace(command+" "+r.Gate), name)
	case row.Takes == desk.OptionalText:
		return fmt.Sprintf("Send `%s`, or `%[1]s: <text>`.", command)
	default:
		return fmt.Sprintf("Send `%s`.", strings.TrimSpace(command+" "+string(row.Takes)))
	}
}

// howToPassOn says how to give the words to a run's driver instead. It returns "" if no run in reply has a driver.
func howToPassOn(reply desk.Reply) string {
	hasDriver := func(v desk.View) bool {
		return v.State != run.Ended && v.State != run.Finishing && v.State != run.Following
	}
	if !slices.ContainsFunc(reply.Runs, hasDriver) {
		return ""
	}
	verb := desk.Steer
	name := "RUN"
	v := reply.Runs[0]
	if !reply.Listing {
		name = v.ID
		if v.State == run.Waiting && v.Wait.Gate != "" {
			verb = desk.Changes
		}
	}
	return fmt.Sprintf(" If it is meant for work under way, send `%s %s <text>`.", verb, name)
}
