package ask

import (
	"feature-factory/prime/desk"
	"feature-factory/prime/run"
)

// A reader reads what may be a request, and collects its options on the way.
type reader struct {
	options  run.Options
	explicit bool // The sender has said that it is a request.
	reply    bool // It replies to a message about a run.
	literal  bool // "--" has ended the options.
}

// read returns the start that s asks for, or its refusal, and whether s is sure to be a request.
func (r *reader) read(s string) (reading Reading, sure bool) {
	s, err := r.cutOptions(s)
	if err != nil {
		return refusef("%v", err), true
	}
	if err := desk.CheckSearch(s); err != nil {
		return Reading{Refusal: err.Error()}, true
	}
	if r.options.Label != "" && closings.fill(s) {
		return Reading{Command: desk.Command{Verb: desk.Start, Options: r.options}}, true
	}
	if isRange(s) {
		return refusef("%q is a range, and ranges are not read. Name each ticket, as in: 60 61 62", s), r.explicit
	}

	// Options among the tickets count only if the tickets turn out to be the work, so a copy collects them.
	trial := *r
	t, err := trial.cutTickets(s)
	if len(t.refs) > 0 && err != nil {
		return refusef("%v", err), true
	}
	if words := t.unheeded(r.explicit); words != "" {
		return refusef("each ticket gets a run of its own, which knows nothing of the others, so %q would not be heeded. "+
			"Send one ask for each ticket, and order them with --after RUN or --urgent", words), r.explicit
	}

	start := desk.Command{Verb: desk.Start, Options: r.options, Text: s}
	switch {
	case len(t.refs) > 0 && t.areTheSubject(r.explicit):
		sure = trial.options != r.options || t.areRequested(s, r.reply)
		*r = trial
		start = desk.Command{Verb: desk.Start, Options: r.options, References: t.refs, Text: t.text}
	case s == "" && r.explicit:
		return refusef("there is no request. Add a ticket or a feature idea after any options"), true
	default:
		sure = !r.reply && isSure(s)
	}
	if field, found := strayOption(start.Text); found && !r.literal {
		return refusef("%q comes after the text, where it would have no effect. "+
			"Put options first, or put it in backticks if it is text", field), sure
	}
	return Reading{Command: start}, sure
}

// cutOptions applies the options that s starts with.
func (r *reader) cutOptions(s string) (rest string, err error) {
	for err == nil && !r.literal && startsOption(s) {
		field, after := nextField(s)
		if field == "--" {
			r.literal = true
			s = after
		} else {
			s, err = cutOption(s, &r.options)
		}
	}
	return trimBlank(s), err
}
