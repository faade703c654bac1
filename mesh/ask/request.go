package ask

import (
	"feature-factory/prime/desk"
	"feature-factory/prime/run"
)

// A reader reads what may be a request, and collects its options on the way.
type reader struct {
	options  run.Options
	explicit bool // the sender has said that it is a request
	reply    bool // it answers a message about a run
	literal  bool // "--" has ended the options
}

// read returns the Start that s asks for, or its refusal, and whether that is sure to be meant.
func (r *reader) read(s string) (c desk.Command, sure bool) {
	s, err := r.cutOptions(s)
	if err != nil {
		return refusef("%v", err), true
	}
	c = desk.Command{Verb: desk.Start, Options: r.options, Text: s}
	if isRange(s) {
		return refusef("%q is a range, which is neither tickets nor an idea. Name each ticket, as in: 60 61 62", s), r.explicit
	}
	trial := *r
	switch t, err := trial.cutTickets(s); {
	case len(t.refs) > 0 && err != nil:
		return refusef("%v", err), true
	case t.unheeded(r.explicit) != "":
		return refusef("the words with several tickets go to every driver alike, so %q would not be heeded. "+
			"Send one ask for each ticket, with --after RUN or --urgent for its order", t.unheeded(r.explicit)), r.explicit
	case len(t.refs) > 0 && t.areTheSubject(r.explicit):
		sure = trial.options != r.options || t.areOrdered(s, r.reply)
		*r = trial
		c.Options, c.References, c.Text = r.options, t.refs, t.text
	case s == "" && r.explicit:
		return refusef("there is no request. Add a ticket or a feature idea after any options"), true
	default:
		sure = !r.reply && isSure(s)
	}
	if field, found := strayOption(c.Text); found && !r.literal {
		return refusef("%q comes after the text, where it would have no effect. Put options first, or put it in backticks if it is text", field), sure
	}
	return c, sure
}

// cutOptions applies the options that s starts with.
func (r *reader) cutOptions(s string) (rest string, err error) {
	for err == nil && !r.literal && startsOption(s) {
		if field, rest := nextField(s); field == "--" {
			s, r.literal = rest, true
		} else {
			s, err = cutOption(s, &r.options)
		}
	}
	return trimBlank(s), err
}
