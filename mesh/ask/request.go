package ask

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"feature-factory/prime/desk"
	"feature-factory/prime/factory"
	"feature-factory/prime/run"
)

// maxReferences is as many runs as the queue holds.
const maxReferences = 1000

// A request is the state of reading what may start a run.
type request struct {
	options run.Options
	forced  bool // the sender said "run:"
	reply   bool // it answers a message about a run
	literal bool // "--" has ended the options
}

func (r *request) read(s string) desk.Command {
	s, err := r.cutOptions(s)
	if err != nil {
		return refusef("%v", err)
	}
	c := desk.Command{Verb: desk.Start, Options: r.options, Text: s}
	trial := *r
	refs, words, err := trial.cutReferences(s)
	switch {
	case len(refs) > 0 && err != nil:
		return refusef("%v", err)
	case len(refs) > 0:
		*r = trial
		c.Options, c.References, c.Text = r.options, refs, words
	case s == "" && (r.forced || r.options != run.Options{}):
		return refusef("there is no request. Add a ticket or a feature idea after any options")
	case r.forced:
	case r.reply:
		return desk.Command{Verb: desk.Talk, Run: mentionedID(s), Why: "this replies to a run's message, and is no command"}
	default:
		if why := whyNoWork(s); why != "" {
			return desk.Command{Verb: desk.Talk, Run: mentionedRun(s), Why: why}
		}
	}
	if field, found := strayOption(c.Text); found && !r.literal {
		return refusef("%q comes after the text, where it would have no effect. Put options first, or put it in backticks if it is text", field)
	}
	return c
}

// cutOptions applies the options that s starts with.
func (r *request) cutOptions(s string) (rest string, err error) {
	for err == nil && !r.literal && startsOption(s) {
		if field, rest := nextField(s); field == "--" {
			s, r.literal = rest, true
		} else {
			s, err = cutOption(s, &r.options)
		}
	}
	return trimBlank(s), err
}

// cutReferences reads s as an order to work on tickets, and returns them and the
// words that follow. It returns none if s only mentions a ticket.
func (r *request) cutReferences(s string) (refs []factory.Reference, words string, err error) {
	s, intro := skipTerms(skipThanks(s), courtesy|taking|tracker|article|heading)
	if intro&notice != 0 {
		return nil, "", nil
	}
	if intro&taking != 0 {
		s, err = r.cutOptions(s)
	}
	list := s
	var last term
	annotated := false
	for {
		t, ref, rest, ok := nextReference(s)
		if !ok {
			break
		}
		last, s = t, rest
		if !slices.ContainsFunc(refs, func(seen factory.Reference) bool { return sameTicket(seen, ref) }) {
			refs = append(refs, ref)
		}
		if len(refs) > maxReferences {
			return refs, "", fmt.Errorf("there are more than %d tickets. Send them in several asks", maxReferences)
		}
		if startsOption(s) && !r.literal {
			last.mark += ","
			if s, err = r.cutOptions(s); err != nil {
				return refs, "", err
			}
		} else if rest, ok := cutTitle(s, list); ok {
			s, annotated = rest, true
		}
	}
	if len(refs) > 0 && (last.is(ticket) || intro&tracker != 0) && isGoAhead(s) {
		return refs, "", nil
	}
	if len(refs) == 0 || !r.ordersTickets(intro, last, s) && !annotated {
		return nil, "", nil
	}
	if annotated {
		return refs, trimBlank(list), err // every run gets the whole list, so no title is lost
	}
	if rest, _ := skipTerms(s, politeness|filler); startsOption(rest) {
		s, err = r.cutOptions(rest)
	}
	if onlyTerms(s, courtesy|tracker) {
		s = ""
	}
	return refs, trimBlank(s), err
}

// ordersTickets reports whether references that end with last, between words of
// the kinds intro and the text rest, are an order and not talk or part of an idea.
func (r *request) ordersTickets(intro kind, last term, rest string) bool {
	ordered := intro&taking != 0
	bare := isNumber(last.text) && intro&tracker == 0
	next, _ := nextTerm(rest)
	switch {
	case last.asks() && !r.forced && intro&entreaty == 0:
		return false
	case onlyTerms(rest, politeness|filler) || (ordered || last.ends()) && onlyTerms(rest, courtesy|tracker):
		return ordered || r.forced || intro&thanks == 0 && (!bare || !r.reply)
	case bare: // "404 page", "Fix 500 on checkout"
		return ordered && last.pauses() || next.is(contrast)
	case r.forced:
		return last.pauses() || next.is(making|grammar|contrast) || !isKey(last.text)
	case hasTerm(rest, restraint) || mentionedID(rest) != "" || next.is(copula|state|fault) && !last.ends():
		return false
	case ordered: // but "Fix X-509 parsing" is an idea
		return last.pauses() || next.is(making|grammar|contrast) || !isKey(last.text)
	}
	return next.is(contrast) && !hasTerm(rest, person|state) || (last.pauses() || next.is(making)) && whyNoWork(rest) == ""
}

// isGoAhead reports whether s, which follows references, calls them ready and
// orders them built. "Ship it" is said of a pull request, so the verb must be one of making.
func isGoAhead(s string) bool {
	s, _ = skipTerms(s, copula)
	ready, s := nextTerm(s)
	s, _ = skipTerms(s, courtesy)
	verb, s := nextTerm(s)
	return ready.key == "ready" && verb.is(taking) && verb.is(making) && !verb.pauses() && onlyTerms(s, politeness|pointer) && !hasQuestion(s)
}

// nextReference returns the reference that s starts with, after any joining
// words or list marker.
func nextReference(s string) (t term, ref factory.Reference, rest string, ok bool) {
	s, _ = skipTerms(s, joiner|tracker)
	if startsOption(s) {
		return t, ref, s, false
	}
	t, rest = nextTerm(s)
	if isNumber(t.text) && (t.mark == "." || t.mark == ")") { // "1. #42"
		if item, after := nextTerm(rest); item.is(ticket) {
			t, rest = item, after
		}
	}
	if !t.is(ticket) && !isNumber(t.text) {
		return t, ref, s, false
	}
	if strings.HasPrefix(t.mark, "|") { // Slack's <URL|label>
		_, rest, _ = strings.Cut(rest, ">")
	} else if strings.HasPrefix(t.mark, "](") { // Markdown's [label](URL)
		if target, after := nextTerm(rest); target.is(ticket) {
			t, rest = target, after
		}
	}
	ref, ok = factory.ParseReference(t.text)
	return t, ref, rest, ok
}

// cutTitle removes the title after a reference in a list, if another reference
// follows: "#1 (search) and #2", or one bullet for each.
func cutTitle(s, list string) (rest string, ok bool) {
	end := "\n"
	if strings.HasPrefix(trimBlank(s), "(") {
		end = ")"
	} else if marker, _ := nextField(list); strings.Trim(marker, "-*•.)0123456789") != "" {
		return s, false
	}
	title, rest, _ := strings.Cut(s, end)
	next, _, _, ok := nextReference(rest)
	return rest, ok && next.is(ticket) && !onlyTerms(title, joiner) && !hasTerm(title, state|copula)
}

// skipThanks removes opening sentences of thanks that have no subject matter.
func skipThanks(s string) string {
	t, rest := nextTerm(s)
	if !t.is(thanks) {
		return s
	}
	for !t.ends() {
		if t, rest = nextTerm(rest); t.key == "" || t.is(ticket) || t.matters() {
			return s
		}
	}
	return rest
}

func sameTicket(a, b factory.Reference) bool {
	return a.ID == b.ID && cmp.Or(a.Repo, b.Repo) == cmp.Or(b.Repo, a.Repo)
}
