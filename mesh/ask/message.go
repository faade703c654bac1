package ask

import (
	"cmp"
	"strings"

	"feature-factory/prime/desk"
	"feature-factory/prime/factory"
	"feature-factory/prime/redact"
	"feature-factory/prime/run"
)

// A Message is a message that has been read.
type Message struct {
	// Reading is what the message means by itself, as a reply to nothing.
	Reading

	Raw       string // Raw is the message as it was sent.
	Job       Job    // Job is zero unless the message is a repowire job.
	Addressed bool   // Addressed says that the message began with @name.

	body string // body is the message without its envelopes.
	name string // name is that of the peer to which it was sent.
}

// A Job identifies one attempt at a repowire job.
type Job struct{ ID, Attempt string }

// Read reads a message that was sent to the peer called name.
func Read(text, name string) Message {
	m := unwrap(text, name)
	m.Reading = m.About("")
	return m
}

// About returns what the message means as a reply to a message about the run runID.
// Its commands may leave the run out, and its prose is never sure to be a request.
func (m Message) About(runID string) Reading {
	if m.TooLong() {
		return tooLong(m.Raw)
	}
	r := readBody(m.body, m.name, runID)
	if m.Job != (Job{}) {
		r = r.Unattended()
	}
	if !r.IsRemark() || runID == "" {
		return r
	}
	namesItsOwn := r.Remark.All || desk.IsID(r.Remark.Run) || r.Remark.Kind == Inexact && r.Remark.Run != ""
	if !namesItsOwn {
		r.Remark.Run = runID
	}
	return r
}

// TooLong reports whether the message is refused for its length alone.
func (m Message) TooLong() bool { return len(m.Raw) > run.MaxText }

// SaysRun reports whether the message begins with "run:", and so can only be a request.
func (m Message) SaysRun() bool {
	_, ok := cutFold(openings.skip(m.body), "run:")
	return ok
}

// StartsFromProse reports whether the message starts work only because it is worded like a
// request. It names no ticket, has neither "run:" nor an option, and is not a job.
func (m Message) StartsFromProse() bool {
	if m.Command.Verb != desk.Start || m.Command.References != nil || m.Job != (Job{}) {
		return false
	}
	_, explicit := cutExplicitRequest(m.body)
	return !explicit
}

// AsPending returns the message as a pending remark, for a door that has cause to doubt its reading.
func (m Message) AsPending(kind RemarkKind) Reading { return pending(m.body, kind) }

// ReadRequest reads the request of a caller who has already said "start", with the options o.
// The reading is a [desk.Start] command or a refusal.
func ReadRequest(text string, o run.Options) Reading {
	if len(text) > run.MaxText {
		return tooLong(text)
	}
	r := reader{options: o, explicit: true}
	text, _ = cutFold(trimBlank(redact.URLs(text)), "run:")
	reading, _ := r.read(text)
	return reading
}

// ReadTemplate is [ReadRequest] for a request with gaps, which fill fills with
// other people's text. Only the options that begin the template count.
func ReadTemplate(template string, o run.Options, fill func(string) string) Reading {
	r := reader{options: o, explicit: true}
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

// Title returns the title that the run of a pending message would get.
func Title(text string) string { return pending(text, Unsure).Remark.Title }

// pending returns the reading of body as a message that starts only on the word "run".
func pending(body string, kind RemarkKind) Reading {
	request := ReadRequest(body, run.Options{})
	if !request.IsCommand() {
		return request // The word could only meet the same refusal.
	}
	// A ticket's run has the ticket for its title, whatever words follow it.
	var tickets []string
	for _, ref := range request.Command.References {
		tickets = append(tickets, ref.Text)
	}
	title := cmp.Or(strings.Join(tickets, ", "), factory.Title(request.Command.Text))
	return Reading{Remark: Remark{Kind: kind, Run: mentionedRun(body), Text: body, Title: title}}
}

// readBody reads a message without its envelopes. about is the run that it replies about, or "".
func readBody(body, name, about string) Reading {
	if isEcho(body, name) {
		// A person may address us as "name:", which is also how our listings begin.
		// No listing goes on as a request does.
		if rest, ok := cutFold(body, name+":", program+":"); ok && isSure(rest) {
			return pending(trimBlank(rest), Unsure)
		}
		return remark(Echo, mentionedRun(body))
	}
	if word, ok := readRunWord(body); ok {
		return word
	}
	control, isControl := readControl(body, about)
	if control.Command.Verb != "" || control.Remark.Run != "" {
		return control
	}
	if refused, ok := refuseCommandWithOptions(body); ok {
		return refused
	}
	if isControl && !control.IsRemark() {
		return control
	}
	if request, ok := cutExplicitRequest(body); ok {
		return ReadRequest(request, run.Options{})
	}

	r := reader{reply: about != ""}
	request, sure := r.read(body)
	switch {
	case sure:
		return request
	case isControl:
		return control
	case isPleasantry(body):
		return remark(Thanks, "")
	case nods.fill(body):
		return remark(Nod, "")
	default:
		return pending(body, Unsure)
	}
}

var (
	// nods agree to something without saying what. A nod is never pending, since it
	// would take the place of the message that it agrees to.
	nods = list("do it, go, go on, go for it, continue, start, start it, build it, sure, y, no, rnu, urn",
		approvals, openings, closings)
	afterRunWord = list("it, that, this", closings)
)

// readRunWord reads the word "run", and any options after it. "run:" counts as the
// word only if options, and nothing else, follow.
func readRunWord(body string) (reading Reading, ok bool) {
	rest, ok := phrases{"run"}.cut(cutOpening(unwrapEmphasis(body)))
	options, colon := strings.CutPrefix(rest, ":")
	if !ok || colon && !startsOption(options) {
		return Reading{}, false
	}
	var r reader
	rest, err := r.cutOptions(afterRunWord.skip(trimNeutral(rest)))
	switch {
	case colon && (err != nil || r.literal || !closings.fill(rest)):
		return Reading{}, false
	case err != nil:
		return refusef("%v", err), true
	case r.options.Label != "": // That is a whole request, and so is about no pending message.
		return Reading{}, false
	case closings.fill(rest):
		return Reading{Remark: Remark{Kind: RunWord, Options: r.options}}, true
	case strings.ContainsFunc(rest, inWord):
		return Reading{}, false
	default: // Only marks follow, as in "run?".
		return remark(Nod, ""), true
	}
}

// cutExplicitRequest returns the request in a message that says "run:" or begins with
// options, after any politeness. Without its colon, "run" may be the first word of an idea.
func cutExplicitRequest(body string) (request string, ok bool) {
	s := openings.skip(body)
	if _, ok := cutFold(s, "run:"); ok {
		return s, true
	}
	s, _ = cutFold(s, "run ")
	return s, startsOption(s)
}

func tooLong(text string) Reading {
	return refusef("the text has %d bytes, and the limit is %d. Put the detail in a file or a ticket, and name that",
		len(text), run.MaxText)
}
