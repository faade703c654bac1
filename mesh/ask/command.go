package ask

import (
	"fmt"
	"strings"

	"feature-factory/prime/desk"
	"feature-factory/prime/redact"
	"feature-factory/prime/run"
)

// A Job identifies one attempt at a repowire job.
type Job struct{ ID, Attempt string }

// Read reads a message sent to the peer called name.
func Read(text, name string) desk.Command { return ReadAbout(text, name, "") }

// ReadAbout reads a reply to a message about the run runID. Its commands may
// leave the run out, and only "run:" or a reference starts work.
func ReadAbout(text, name, runID string) desk.Command {
	if len(text) > run.MaxText {
		return tooLong(text)
	}
	c := readBody(Unwrap(text, name).body, name, runID)
	if c.Verb == desk.Talk && c.Run == "" {
		c.Run = runID
	}
	return c
}

// ReadRequest reads the request of a caller that has already said "start", with
// the options o. It returns a Start or a Refused.
func ReadRequest(text string, o run.Options) desk.Command {
	if len(text) > run.MaxText {
		return tooLong(text)
	}
	r := request{options: o, forced: true}
	text, _ = cutFold(trimBlank(redact.URLs(text)), "run:")
	return r.read(text)
}

// ReadTemplate is ReadRequest for a request with gaps, which fill fills with
// other people's text. Only the options that begin the template count.
func ReadTemplate(template string, o run.Options, fill func(string) string) desk.Command {
	r := request{options: o, forced: true}
	template, _ = cutFold(trimBlank(template), "run:")
	template, err := r.cutOptions(template)
	if err != nil {
		return refusef("%v", err)
	}
	if field, found := strayOption(template); found && !r.literal {
		return refusef("%q comes after the text of the template, where it would have no effect. Put options first", field)
	}
	return ReadRequest("-- "+fill(template), r.options)
}

func readBody(body, name, about string) desk.Command {
	if isEcho(body, name) {
		return desk.Command{Verb: desk.Talk, Run: mentionedRun(body), Why: "this reads as a factory's own message"}
	}
	if c, ok := readControl(body, about); ok {
		return c
	}
	r := request{reply: about != ""}
	body, r.forced = cutLaunch(body)
	return r.read(body)
}

// cutLaunch removes the "run:" before a request, and any courtesies before that
// or before an option. Without its colon, "run" may be the first word of an idea.
func cutLaunch(body string) (rest string, forced bool) {
	for s := body; s != ""; {
		if startsOption(s) {
			return s, false
		}
		if rest, ok := cutFold(s, "run:"); ok {
			return rest, true
		}
		t, rest := nextTerm(s)
		rest = trimBlank(rest)
		if t.key == "run" {
			next, _ := nextTerm(rest)
			if strings.HasSuffix(t.mark, ":") || startsOption(rest) || next.is(making) {
				return rest, strings.HasSuffix(t.mark, ":")
			}
		}
		if !t.is(courtesy) {
			break
		}
		s = rest
	}
	return body, false
}

func tooLong(text string) desk.Command {
	return refusef("the text has %d bytes, and the limit is %d. Put the detail in a file or a ticket, and name that", len(text), run.MaxText)
}

func refusef(format string, args ...any) desk.Command {
	return desk.Command{Verb: desk.Garbled, Why: fmt.Sprintf(format, args...) + "."}
}
