package ask

import (
	"fmt"
	"strings"

	"feature-factory/prime/factory"
	"feature-factory/prime/redact"
	"feature-factory/prime/run"
)

// A Verb is what a message asks of the factory.
type Verb string

// The verbs. Nothing and Refused come with [Command.Why].
const (
	Start   Verb = "start"
	Status  Verb = "status"
	List    Verb = "list"
	Result  Verb = "result"
	Help    Verb = "help"
	Cancel  Verb = "cancel"
	Steer   Verb = "steer"
	Resume  Verb = "resume"
	Approve Verb = "approve"
	Changes Verb = "changes"
	Stop    Verb = "stop"
	Nothing Verb = "nothing" // talk, which asks for no work
	Refused Verb = "refused" // a command or a request that cannot be followed as written
)

// A Command is the reading of one message.
type Command struct {
	Verb       Verb
	Options    run.Options         // of a Start
	References []factory.Reference // of a Start: distinct and in order; none for an idea

	// Text is the idea of a Start, or the words after its references; or the
	// text of a Steer, a Resume or a Changes.
	Text string

	// Run is a run id, an ask id, a ticket or a factory id, or "" if none was
	// named. With Nothing it is what the message talks about.
	Run string

	All       bool   // cancel all, resume all
	Gate      string // the gate that an Approve names, if any: one of [factory.Gates]
	Why       string // why nothing starts, or a refusal's cause and fix
	Job       Job    // from the message's job wrapper
	Addressed bool   // the message began with @name
}

// A Job identifies one attempt at a repowire job.
type Job struct{ ID, Attempt string }

// Read reads a message sent to the peer called name.
func Read(text, name string) Command { return ReadAbout(text, name, "") }

// ReadAbout reads a reply to a message about the run runID. Its commands may
// leave the run out, and only "run:" or a reference starts work.
func ReadAbout(text, name, runID string) Command {
	e := unwrap(text, name)
	c := tooLong(text)
	if len(text) <= run.MaxText {
		c = readBody(e.body, name, runID)
	}
	if c.Verb == Nothing && c.Run == "" {
		c.Run = runID
	}
	c.Job, c.Addressed = e.job, e.addressed
	return c
}

// ReadRequest reads the request of a caller that has already said "start", with
// the options o. It returns a Start or a Refused.
func ReadRequest(text string, o run.Options) Command {
	if len(text) > run.MaxText {
		return tooLong(text)
	}
	r := request{options: o, forced: true}
	text, _ = cutFold(trimBlank(redact.URLs(text)), "run:")
	return r.read(text)
}

// ReadTemplate is ReadRequest for a request with gaps, which fill fills with
// other people's text. Only the options that begin the template count.
func ReadTemplate(template string, o run.Options, fill func(string) string) Command {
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

func readBody(body, name, about string) Command {
	if isEcho(body, name) {
		return Command{Verb: Nothing, Run: mentionedRun(body), Why: "this reads as a factory's own message"}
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

func tooLong(text string) Command {
	return refusef("the text has %d bytes, and the limit is %d. Put the detail in a file or a ticket, and name that", len(text), run.MaxText)
}

func refusef(format string, args ...any) Command {
	return Command{Verb: Refused, Why: fmt.Sprintf(format, args...) + "."}
}

// Reads reports whether the verb changes nothing.
func (v Verb) Reads() bool { return v == Status || v == List || v == Result || v == Help }
