package ask

import (
	"cmp"
	"fmt"
	"strings"

	"feature-factory/prime/desk"
	"feature-factory/prime/factory"
	"feature-factory/prime/redact"
	"feature-factory/prime/run"
)

// A Job identifies one attempt at a repowire job.
type Job struct{ ID, Attempt string }

// Read reads a message sent to the peer called name.
func Read(text, name string) desk.Command { return ReadAbout(text, name, "") }

// ReadAbout reads a reply to a message about the run runID. Its commands may
// leave the run out, and its prose is never sure to be a request.
func ReadAbout(text, name, runID string) desk.Command {
	if len(text) > run.MaxText {
		return tooLong(text)
	}
	e := Unwrap(text, name)
	c := readBody(e.Body, name, runID)
	if e.Job != (Job{}) {
		c = Unattended(c)
	}
	if c.Verb == desk.Talk && runID != "" && !c.All && !desk.IsID(c.Run) && (c.Run == "" || c.Finding.Kind != desk.Inexact) {
		c.Run = runID
	}
	return c
}

// ReadRequest reads the request of a caller that has already said "start", with
// the options o. It returns a Start or a Garbled.
func ReadRequest(text string, o run.Options) desk.Command {
	if len(text) > run.MaxText {
		return tooLong(text)
	}
	r := reader{options: o, explicit: true}
	text, _ = cutFold(trimBlank(redact.URLs(text)), "run:")
	c, _ := r.read(text)
	return c
}

// ReadTemplate is ReadRequest for a request with gaps, which fill fills with
// other people's text. Only the options that begin the template count.
func ReadTemplate(template string, o run.Options, fill func(string) string) desk.Command {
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

// Unattended amends the reading of a message that nobody is there to confirm.
// What would be kept starts, unless it is meant for runs that exist.
func Unattended(c desk.Command) desk.Command {
	switch {
	case !c.Keeps():
		return c
	case desk.IsID(c.Run), c.Finding.Kind == desk.Inexact && (c.Run != "" || c.All):
		c.Text, c.Finding.Title = "", ""
		return c
	}
	return ReadRequest(c.Text, run.Options{})
}

// SaysRun reports whether a message begins "run:", and so can be nothing but a request.
func SaysRun(text, name string) bool {
	_, ok := cutFold(openings.skip(Unwrap(text, name).Body), "run:")
	return ok
}

// Doubt returns the reading of body as a message that starts only on its sender's word.
func Doubt(body string, found desk.Finding) desk.Command {
	would := ReadRequest(body, run.Options{})
	if would.Verb != desk.Start {
		return would // the word could only meet the same refusal
	}
	var tickets []string // a ticket's run has the ticket for its title, whatever words follow
	for _, ref := range would.References {
		tickets = append(tickets, ref.Text)
	}
	found.Title = cmp.Or(strings.Join(tickets, ", "), factory.Title(would.Text))
	return desk.Command{Verb: desk.Talk, Run: mentionedRun(body), Text: body, Finding: found}
}

func readBody(body, name, about string) desk.Command {
	if isEcho(body, name) {
		// A person may call us as our lists begin, but none of those goes on as a request does.
		if rest, ok := cutFold(body, name+":", program+":"); ok && isSure(rest) {
			return Doubt(trimBlank(rest), desk.Finding{Kind: desk.Unsure})
		}
		return talk(desk.Echo, mentionedRun(body))
	}
	if c, ok := readWord(body); ok {
		return c
	}
	control, isControl := readControl(body, about)
	if isControl && (control.Verb != desk.Talk || control.Run != "") {
		return control
	}
	if s, ok := cutLaunch(body); ok {
		return ReadRequest(s, run.Options{})
	}
	r := reader{reply: about != ""}
	switch c, sure := r.read(body); {
	case sure:
		return c
	case isControl:
		return control
	case isPleasantry(body):
		return talk(desk.Thanks, "")
	case nods.fill(body):
		return talk(desk.Nod, "")
	}
	return Doubt(body, desk.Finding{Kind: desk.Unsure})
}

// nods agree to something, without saying what. They are never kept, since they
// would take the place of the message that they agree to.
var nods = list("do it, go, go on, go for it, continue, start, start it, build it, sure, y, no, rnu, urn", approvals, openings, closings)

var afterWord = list("it, that, this", closings)

// readWord reads the word "run", and any options after it. With a colon it is
// the word only if options, and nothing else, follow.
func readWord(body string) (desk.Command, bool) {
	rest, ok := phrases{"run"}.cut(cutOpening(unwrapEmphasis(body)))
	options, colon := strings.CutPrefix(rest, ":")
	if !ok || colon && !startsOption(options) {
		return desk.Command{}, false
	}
	var r reader
	rest, err := r.cutOptions(afterWord.skip(trimCalm(rest)))
	switch {
	case colon && (err != nil || r.literal || !closings.fill(rest)):
		return desk.Command{}, false
	case err != nil:
		return refusef("%v", err), true
	case closings.fill(rest):
		c := talk(desk.RunWord, "")
		c.Options = r.options
		return c, true
	}
	return talk(desk.Nod, ""), !strings.ContainsFunc(rest, inWord) // as "run?" is
}

// cutLaunch returns the request in a message that says "run:" or begins with
// options, after any politeness. Without its colon, "run" may open an idea.
func cutLaunch(body string) (request string, ok bool) {
	s := openings.skip(body)
	if _, ok := cutFold(s, "run:"); ok {
		return s, true
	}
	s, _ = cutFold(s, "run ")
	return s, startsOption(s)
}

func talk(kind desk.FindingKind, about string) desk.Command {
	return desk.Command{Verb: desk.Talk, Run: about, Finding: desk.Finding{Kind: kind}}
}

func tooLong(text string) desk.Command {
	return refusef("the text has %d bytes, and the limit is %d. Put the detail in a file or a ticket, and name that", len(text), run.MaxText)
}

func refusef(format string, args ...any) desk.Command {
	return desk.Command{Verb: desk.Garbled, Why: fmt.Sprintf(format, args...) + "."}
}
