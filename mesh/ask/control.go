package ask

import (
	"cmp"
	"slices"
	"strings"

	"feature-factory/prime/desk"
)

// An order is a control's verb with the words around it.
type order struct {
	desk.Row
	asked bool   // it began "can you", so a question mark is politeness
	run   string // as in [desk.Command.Run]
	all   bool
	last  term   // the verb, or the run after it
	rest  string // what follows last
	gate  string // named before the run
}

// isControl reports whether a verb is read here. A request is not, since it needs no verb.
func isControl(row desk.Row) bool { return row.Name != "" && row.Takes != desk.Request }

// usage leaves the reason out, which nobody needs to be told to give.
func (o *order) usage() string { return strings.TrimSuffix(o.Usage(), " "+string(desk.Reason)) }

// readControl reads s as a command. A control's verb can also open an idea, as
// in "Cancel unpaid orders", so it counts only before a run or before no subject.
func readControl(s, about string) (desk.Command, bool) {
	s, intro := skipTerms(s, courtesy)
	t, rest := nextTerm(s)
	if t.is(notice) && strings.HasPrefix(t.key, "status_") && onlyTerms(rest, courtesy) {
		t.key = "status"
	}
	i := slices.IndexFunc(desk.Verbs, func(row desk.Row) bool {
		return isControl(row) && (row.Name == t.key || slices.Contains(row.Aliases, t.key))
	})
	exact := i >= 0
	if !exact {
		i = slices.IndexFunc(desk.Verbs, func(row desk.Row) bool { return isControl(row) && t.kind == 0 && oneSlip(t.key, row.Name) })
	}
	if i < 0 {
		return desk.Command{}, false
	}
	o := order{Row: desk.Verbs[i], asked: intro&entreaty != 0, last: t, rest: rest}
	o.cutRun(about != "")
	switch {
	case !exact && o.run == "" && !o.all && !onlyTerms(rest, courtesy):
		return desk.Command{}, false
	case !exact:
		return desk.Command{Verb: desk.Talk, Run: o.run, Why: "this looks like a slip for `" + o.spelling(o.run) + "`"}, true
	case o.run == "" && !o.all && !o.standsAlone(about != ""):
		return desk.Command{}, false
	}
	return o.command(about), true
}

// cutRun reads the RUN that follows the verb, if one does.
func (o *order) cutRun(reply bool) {
	takesText := o.Takes == desk.Text || o.Takes == desk.OptionalText
	if reply && takesText && o.last.labels() {
		return
	}
	s, intro := skipTerms(o.rest, pointer|tracker|article|gateName|politeness)
	gate := gateIn(o.rest[:len(o.rest)-len(s)])
	t, rest := nextTerm(s)
	next, _ := nextTerm(rest)
	alone := onlyTerms(rest, courtesy|pointer|gateName)
	switch {
	case t.is(meshID), t.is(ticket) && (!reply || alone || intro == 0):
		o.run = t.runName()
	case t.key == "all" || t.key == "everything":
		o.all = alone || t.pauses() || o.Verb == desk.Resume && next.is(article|person)
		if !o.all {
			return
		}
		if alone {
			rest = ""
		}
	case isNumber(t.text): // a count, unless a new clause or nothing to count follows
		clause := t.pauses() || next.is(making|article|person|negation|politeness)
		if o.Takes == desk.Reason {
			clause = clause || !isCounted(rest)
		}
		if !alone && (reply || !clause || o.Verb == desk.Status) {
			return
		}
		o.run = t.text
	default:
		return
	}
	o.last, o.rest, o.gate = t, rest, gate
}

// isCounted reports whether s opens with things that a number could count, as in "pending orders".
func isCounted(s string) bool {
	for range 3 {
		var t term
		if t, s = nextTerm(s); t.is(condition|pronoun|fault) && !t.is(state) {
			break
		}
		if strings.HasSuffix(t.key, "s") && !strings.HasSuffix(t.key, "ss") && (t.matters() || t.is(smallTalk)) {
			return true
		}
	}
	return false
}

// spelling returns the order's plain form for one run, ready to be sent.
func (o *order) spelling(runName string) string {
	if o.all && o.Verb == desk.Cancel {
		runName = "all"
	}
	if runName == "" {
		return o.usage()
	}
	return strings.NewReplacer("RUN|all", runName, "RUN", runName).Replace(o.usage())
}

// standsAlone reports whether a verb with no run after it is still a command.
func (o *order) standsAlone(reply bool) bool {
	next, _ := nextTerm(o.rest)
	switch {
	case onlyTerms(o.rest, courtesy|pointer|article|gateName), next.is(garbledID):
		return true
	case o.Right == desk.MayRead:
		return onlyTerms(o.rest, courtesy|pointer|article|state|person)
	case o.Verb == desk.Steer || o.Verb == desk.Resume:
		return reply || o.last.pauses() || next.is(making|negation)
	case o.Verb == desk.Changes:
		return o.last.pauses()
	}
	for t := range termsOf(o.rest) { // "cancel that, I was wrong"
		if o.last.pauses() || !t.is(pointer|article|gateName) || t.pauses() {
			return o.last.pauses() || t.is(pointer|article|gateName)
		}
	}
	return false
}

func (o *order) command(about string) desk.Command {
	c := desk.Command{Verb: o.Verb, Run: o.run, All: o.all && o.Run == desk.RunOrAll}
	if !o.all {
		c.Run = cmp.Or(o.run, about)
	}
	unsure := func(why string) desk.Command { return desk.Command{Verb: desk.Talk, Run: c.Run, Why: why} }
	next, _ := nextTerm(o.rest)
	switch {
	case o.Verb == desk.Help, o.Verb == desk.List && o.run == "":
		return desk.Command{Verb: o.Verb}
	case o.run == "" && next.is(garbledID):
		return refusef("%q is not a run's id, which is ff- and eight hex digits. Send list to see the runs", next.text)
	case o.Verb == desk.Status, o.Verb == desk.List:
		return desk.Command{Verb: desk.Status, Run: c.Run}
	case c.Run == "" && !o.all && o.Verb == desk.Stop:
		return unsure("this names no run: to end one, send `cancel RUN`")
	case c.Run == "" && !o.all && (o.Verb == desk.Approve || o.Verb == desk.Changes):
		return unsure("this answers a gate, but names no run: send `" + o.usage() + "`")
	case o.all && o.Verb == desk.Stop:
		return refusef("stop takes one run. Send `cancel all` to end every run")
	case c.Run == "" && !c.All && o.Run != desk.NoRun:
		return refusef("%s needs one run. Send `%s`; list shows the runs", o.Verb, o.usage())
	case o.Right == desk.MayRead:
		return c
	case o.last.asks() && !o.asked:
		return unsure("this is a question: to go ahead, send `" + o.spelling(c.Run) + "`")
	}

	switch o.Takes {
	case desk.Gate:
		a := readApproval(o.rest, c.Run, cmp.Or(o.gate, gateIn(o.rest)), term{kind: assent | ruling, mark: o.last.mark}, o.asked)
		if a.Decision == "" {
			return unsure("this is not a plain approval: send `approve RUN` alone, or `changes RUN <text>`")
		}
		if c.Verb, c.Text = desk.Verb(a.Decision), a.Text; c.Verb == desk.Approve {
			c.Gate = cmp.Or(o.gate, gateIn(o.rest))
		}
	case desk.Reason:
		if others, _ := skipTerms(o.rest, joiner); o.run != "" && startsRun(others) {
			return refusef("%s takes one run at a time. Send `%s` for each", o.Verb, o.usage())
		}
		if !endsRun(o.last, o.rest) {
			return unsure("it is unclear whether to end the run now, so it goes on. To end it, send `" + o.spelling(c.Run) + "`")
		}
	default:
		if !onlyTerms(o.rest, politeness|thanks|pointer|article) {
			c.Text = trimBlank(o.rest)
		} else if o.Takes == desk.Text {
			return refusef("%s has no text. Send `%s`", o.Verb, o.usage())
		}
	}
	return c
}

func startsRun(s string) bool {
	t, _ := nextTerm(s)
	return t.is(meshID|ticket) || isNumber(t.text) && t.pauses()
}

// endsRun reports whether rest, which follows last in a cancel or a stop, is at
// most a reason: no condition, no second thought and no other object.
func endsRun(last term, rest string) bool {
	named := last.is(meshID|ticket) || isNumber(last.text)
	if next, _ := nextTerm(rest); named && !last.pauses() && next.is(excuse) {
		// With no comma to set it off, it must be a reason from end to end.
		return !hasTerm(rest, product|condition|contrast|delay|retraction) && !hasQuestion(rest)
	}
	for s := rest; !last.pauses(); {
		if last, s = nextTerm(s); last.is(person | reason | joiner) {
			break
		}
		if last.key == "" || !last.is(courtesy|pointer|article) {
			return last.key == ""
		}
	}
	retracted := hasTerm(rest, retraction)
	rest, _ = skipTerms(rest, courtesy|pointer)
	next, _ := nextTerm(rest)
	return !retracted && !next.is(condition|contrast|delay) && (!last.asks() || rest == "")
}

// gateIn returns the first gate that s names, as the factory spells it.
func gateIn(s string) string {
	gate := firstOfKind(s, gateName).key
	if strings.HasPrefix(gate, "p") {
		return "pre_pr"
	}
	return gate
}
