package wording

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"feature-factory/prime/desk"
	"feature-factory/prime/run"
)

// talk words why a message did nothing, and what would. The status that the desk
// gave follows wherever it may be what the sender was after.
func (d Door) talk(c desk.Command, reply desk.Reply) string {
	const opening = "nothing started: "
	status := d.Reply(desk.Command{Verb: desk.Status}, reply)
	if c.Finding.Guessed && !reply.Listing { // its full status would spell out how to approve it
		status = d.View(reply.Runs[0]).Line()
	}
	var named string // the status of the one run that the message is about
	if !reply.Listing {
		named = status
	}
	title, window := inline(c.Finding.Title, 200), fmt.Sprintf("%.0f minutes", desk.KeptFor.Minutes())
	var offer string
	if c.Keeps() {
		offer = fmt.Sprintf(" To build \"%s\", send the one word `run` within %s.", title, window)
	}
	if c.Finding.Displaces {
		offer += " It takes the place of your last kept message."
	}
	kept := "this may not be a request, so it is kept." + offer

	var why string
	switch c.Finding.Kind {
	case desk.Thanks:
		return opening + "noted. No answer is needed."
	case desk.Echo:
		return lines(opening+"this reads as a factory's own message, and needs no answer. A request would begin with `run:`.", named)
	case desk.Inexact:
		why, status = "a command counts only as the whole message. "+exactForm(c, reply)+offer, named
		if c.Keeps() && reply.Listing { // it names no run, so it is more likely a request
			why = kept + " A command counts only as the whole message. " + exactForm(c, reply)
		}
	case desk.NoSuchRun:
		why = fmt.Sprintf("there is no run %q; `list` shows the runs.%s", inline(c.Run, 100), offer)
	case desk.Nod:
		why = "this does not say what it agrees to. The word `run` starts your last kept message, and `approve RUN` answers a gate."
	case desk.RunWord:
		why = "no message of yours is kept for `run` to start. Send `run: <request>`."
	case desk.Lapsed:
		why = fmt.Sprintf("\"%s\" was kept over %s ago. Send it again after `run:`, or send `run` with reply_to set to its ask.", title, window)
	case desk.Repeated:
		why = fmt.Sprintf("\"%s\" has been started already.", title)
	case desk.Contested:
		why = fmt.Sprintf("`run` may be meant for a driver's question. To answer that, send `steer %s run`. To build \"%s\", send it again after `run:`.", c.Run, title)
	default:
		why = kept + passOn(reply) + " A request that begins with `run:` starts at once."
	}
	return lines(opening+why, status)
}

// exactForm says what to send for the command that a message nearly was.
func exactForm(c desk.Command, reply desk.Reply) string {
	row, _ := c.Finding.Meant.Row()
	name := cmp.Or(inline(c.Run, 200), "RUN")
	if c.All && row.Run.TakesAll() {
		name = "all"
	}
	if row.Verb == desk.Stop && c.Run == "" { // it is at no gate
		row, _ = desk.Cancel.Row()
	}
	command := row.Name
	if row.Run != desk.NoRun && (c.Run != "" || row.Run != desk.OptionalRun) {
		command += " " + name
	}
	switch {
	case row.Verb == desk.Pause:
		return "Nothing was paused. To start nothing new, for anyone, send `pause all`, or `pause: <reason>`."
	case row.Everyday && row.Takes == desk.Text:
		return fmt.Sprintf("Send `%s: <text>`.", command)
	}
	switch row.Takes {
	case desk.Filtering:
		return "Send `list`, with any filters, such as `--since 8h`."
	case desk.Reason:
		lead := "The run goes on; to end it"
		if reply.Listing {
			lead = "To end work under way"
		} else if reply.Runs[0].State == run.Ended {
			return "The run has ended already."
		}
		return fmt.Sprintf("%s, send `%s`, or `%[2]s: <reason>`.", lead, command)
	case desk.Gate:
		return fmt.Sprintf("Nothing was decided; send `%s`, or `changes %s <text>`.", strings.TrimSpace(command+" "+c.Gate), name)
	case desk.OptionalText:
		return fmt.Sprintf("Send `%s`, or `%[1]s: <text>`.", command)
	default:
		return fmt.Sprintf("Send `%s`.", strings.TrimSpace(command+" "+string(row.Takes)))
	}
}

// passOn says how to give words to a live run instead, or returns "" if reply shows none.
func passOn(reply desk.Reply) string {
	if !slices.ContainsFunc(reply.Runs, func(v desk.View) bool {
		return v.State != run.Ended && v.State != run.Finishing && v.State != run.Following
	}) {
		return ""
	}
	verb, name := desk.Steer, "RUN"
	if v := reply.Runs[0]; !reply.Listing {
		if name = v.ID; v.State == run.Waiting && v.Wait.Gate != "" {
			verb = desk.Changes
		}
	}
	return fmt.Sprintf(" If it is meant for work under way, send `%s %s <text>`.", verb, name)
}
