package ask

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"feature-factory/prime/factory"
)

// maxReferences is as many runs as the queue holds.
const maxReferences = 1000

var (
	taking   = list("implement, build, fix, do, take, handle, tackle, work on, pick up, queue, start, run, claim")
	trackers = list("issue, issues, ticket, tickets, task")

	beforeTickets = list("first, next, then, also, now, new, the, this, these, following", taking, trackers)
	joiners       = list("and, &, first, then, next, after that, before, followed by, finally, last", trackers)
	afterTickets  = list(`first, next, last, in that order, in order, when you can, when you have time, when you have a slot,
		when you have a moment`, closings)
)

// tickets are the references that a message opens with, and the words around them.
type tickets struct {
	refs    []factory.Reference
	intro   string // intro is what comes before them, politeness aside.
	last    string // last is the last of them, as it was written.
	options bool   // An option stands beside one of them.
	titled  bool   // They are a list with titles.
	titles  string // titles has all of the titles but the last.
	rest    string // rest is what follows the last reference, from its punctuation on.
	text    string // text is what each of their runs is told.
}

// cutTickets reads the references that s opens with, and applies the options among them.
func (r *reader) cutTickets(s string) (t tickets, err error) {
	opening := cutOpening(skipThanks(greetings.skip(s)))
	whole := beforeTickets.skip(opening)
	t.intro = headOf(opening[:len(opening)-len(whole)])
	if taking.occur(t.intro) {
		whole, err = r.cutOptions(whole)
	}
	s = whole
	for err == nil {
		ref, rest, ok := nextTicket(s, len(t.refs) > 0)
		if !ok {
			break
		}
		t.last = ref.Text
		s = rest
		if !slices.ContainsFunc(t.refs, func(seen factory.Reference) bool { return sameTicket(seen, ref) }) {
			t.refs = append(t.refs, ref)
		}
		if len(t.refs) > maxReferences {
			return t, fmt.Errorf("there are more than %d tickets. Send them in several asks", maxReferences)
		}
		if next := afterTickets.skip(trimNeutral(s)); startsOption(next) && !r.literal {
			t.options = true
			s, err = r.cutOptions(next)
		} else if rest, ok := cutTitle(s, whole); ok {
			t.titled = true
			t.titles = headOf(t.titles + s[:len(s)-len(rest)])
			s = rest
		}
	}
	t.rest = s
	switch {
	case t.titled:
		t.text = trimBlank(whole) // Every run gets the whole list, so no title is lost.
	case afterTickets.fill(s):
		t.rest = ""
	case startsOption(s):
		t.text = trimBlank(s)
	default:
		t.text = trimBlank(trimNeutral(s))
	}
	return t, err
}

// areTheSubject reports whether the references are what is to be built, and not
// the first words of an idea, as they are in "404 page" and "Fix 500 on checkout".
func (t tickets) areTheSubject(explicit bool) bool {
	switch {
	case t.rest == "" || t.options || trackers.occur(t.intro):
		return true
	case isNumber(t.last):
		return contrasts.opens(t.text) || t.intro != "" && t.setOff()
	case isKey(t.last) && t.last != strings.ToUpper(t.last): // It may be a word, as in "python-3 support".
		return t.setOff() || explicit && buildingVerbs.opens(t.text)
	}
	return true
}

// setOff reports whether punctuation separates the last reference from the words after it.
func (t tickets) setOff() bool {
	_, labelled := cutSeparator(t.rest)
	return labelled || trimNeutral(t.rest) != trimStart(t.rest)
}

// nextTicket returns the reference that s starts with, after any list marker.
// One that follows another may also come after joining words.
func nextTicket(s string, follows bool) (ref factory.Reference, rest string, ok bool) {
	if follows {
		s = joiners.skip(trimNeutral(s))
	}
	marker, item := nextField(s)
	if name, _ := nextName(item); isListMarker(marker) && !isNumber(name) {
		if ref, rest, ok := nextTicket(trackers.skip(item), false); ok {
			return ref, rest, true
		}
	}
	name, rest := nextName(s)
	ref, ok = asTicket(name)
	if follows && isNumber(name) { // It is a count, as in "#42: 3 columns", unless the list goes on or ends.
		next, _ := nextName(joiners.skip(trimNeutral(rest)))
		_, more := asTicket(next)
		ok = ok && (more || afterTickets.fill(rest) || startsOption(rest))
	}
	return ref, rest, ok
}

func isListMarker(field string) bool {
	return slices.Contains([]string{"-", "*", "•"}, field) || !isNumber(field) && isNumber(strings.TrimRight(field, ".)"))
}

// cutTitle removes the title after a reference in a list, if another reference
// follows: "#1 (search) and #2", or a line for each. whole is the list from its start.
func cutTitle(s, whole string) (rest string, ok bool) {
	end := "\n"
	if strings.HasPrefix(trimStart(s), "(") {
		end = ")"
	}
	title, rest, _ := strings.Cut(s, end)
	next, _, ok := nextTicket(rest, true)
	marker, _ := nextField(whole)
	listed := end == ")" || isListMarker(marker) || isKey(marker) && isKey(next.Text)
	if !ok || !listed || isNumber(next.Text) {
		return rest, false
	}
	return rest, !joiners.fill(title) && !isNews(strings.TrimPrefix(trimNeutral(title), "("))
}

func sameTicket(a, b factory.Reference) bool {
	return a.ID == b.ID && cmp.Or(a.Repo, b.Repo) == cmp.Or(b.Repo, a.Repo)
}
