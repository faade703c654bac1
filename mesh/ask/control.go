package ask

import (
	"cmp"
	"slices"
	"strings"
)

// A control is a verb that acts on runs, with what it takes.
type control struct {
	verb      Verb
	spellings []string
	usage     string
}

var controls = []control{
	{Status, []string{"status"}, "status [RUN]"},
	{List, []string{"list", "ls"}, "list"},
	{Result, []string{"result", "results"}, "result RUN"},
	{Help, []string{"help", "h", "usage", "commands"}, "help"},
	{Cancel, []string{"cancel", "abort"}, "cancel RUN|all"},
	{Steer, []string{"steer"}, "steer RUN <text>"},
	{Resume, []string{"resume"}, "resume RUN|all [<text>]"},
	{Approve, []string{"approve"}, "approve RUN [GATE]"},
	{Changes, []string{"changes"}, "changes RUN <text>"},
	{Stop, []string{"stop"}, "stop RUN"},
}

// An order is a control's verb with the words around it.
type order struct {
	control
	asked bool   // it began "can you", so a question mark is politeness
	run   string // as in [Command.Run]
	all   bool
	last  term   // the verb, or the run after it
	rest  string // what follows last
	gate  string // named before the run
}

// readControl reads s as a command. A control's verb can also open an idea, as
// in "Cancel unpaid orders", so it counts only before a run or before no subject.
func readControl(s, about string) (Command, bool) {
	s, intro := skipTerms(s, courtesy)
	t, rest := nextTerm(s)
	if t.is(notice) && strings.HasPrefix(t.key, "status_") && onlyTerms(rest, courtesy) {
		t.key = "status"
	}
	i := slices.IndexFunc(controls, func(c control) bool { return slices.Contains(c.spellings, t.key) })
	exact := i >= 0
	if !exact {
		i = slices.IndexFunc(controls, func(c control) bool { return t.kind == 0 && oneSlip(t.key, string(c.verb)) })
	}
	if i < 0 {
		return Command{}, false
	}
	o := order{control: controls[i], asked: intro&entreaty != 0, last: t, rest: rest}
	o.cutRun(about != "")
	switch {
	case !exact && o.run == "" && !o.all && !onlyTerms(rest, courtesy):
		return Command{}, false
	case !exact:
		return Command{Verb: Nothing, Run: o.run, Why: "this looks like a slip for `" + o.spelling(o.run) + "`"}, true
	case o.run == "" && !o.all && !o.standsAlone(about != ""):
		return Command{}, false
	}
	return o.command(about), true
}

// cutRun reads the RUN that follows the verb, if one does.
func (o *order) cutRun(reply bool) {
	takesText := o.verb == Steer || o.verb == Changes || o.verb == Resume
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
		o.all = alone || t.pauses() || o.verb == Resume && next.is(article|person)
		if !o.all {
			return
		}
		if alone {
			rest = ""
		}
	case isNumber(t.text): // a count, unless a new clause or nothing to count follows
		clause := t.pauses() || next.is(making|article|person|negation|politeness)
		if o.verb == Cancel || o.verb == Stop {
			clause = clause || !isCounted(rest)
		}
		if !alone && (reply || !clause || o.verb == Status) {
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
	if o.all && o.verb == Cancel {
		runName = "all"
	}
	if runName == "" {
		return o.usage
	}
	return strings.NewReplacer("RUN|all", runName, "RUN", runName).Replace(o.usage)
}

// standsAlone reports whether a verb with no run after it is still a command.
func (o *order) standsAlone(reply bool) bool {
	next, _ := nextTerm(o.rest)
	switch {
	case onlyTerms(o.rest, courtesy|pointer|article|gateName), next.is(garbledID):
		return true
	case o.verb == Status || o.verb == List || o.verb == Result || o.verb == Help:
		return onlyTerms(o.rest, courtesy|pointer|article|state|person)
	case o.verb == Steer || o.verb == Resume:
		return reply || o.last.pauses() || next.is(making|negation)
	case o.verb == Changes:
		return o.last.pauses()
	}
	for t := range termsOf(o.rest) { // "cancel that, I was wrong"
		if o.last.pauses() || !t.is(pointer|article|gateName) || t.pauses() {
			return o.last.pauses() || t.is(pointer|article|gateName)
		}
	}
	return false
}

func (o *order) command(about string) Command {
	c := Command{Verb: o.verb, Run: o.run, All: o.all && (o.verb == Cancel || o.verb == Resume)}
	if !o.all {
		c.Run = cmp.Or(o.run, about)
	}
	unsure := func(why string) Command { return Command{Verb: Nothing, Run: c.Run, Why: why} }
	next, _ := nextTerm(o.rest)
	switch {
	case o.verb == Help, o.verb == List && o.run == "":
		return Command{Verb: o.verb}
	case o.run == "" && next.is(garbledID):
		return refusef("%q is not a run's id, which is ff- and eight hex digits. Send list to see the runs", next.text)
	case o.verb == Status, o.verb == List:
		return Command{Verb: Status, Run: c.Run}
	case c.Run == "" && !o.all && o.verb == Stop:
		return unsure("this names no run: to end one, send `cancel RUN`")
	case c.Run == "" && !o.all && (o.verb == Approve || o.verb == Changes):
		return unsure("this answers a gate, but names no run: send `" + o.usage + "`")
	case o.all && o.verb == Stop:
		return refusef("stop takes one run. Send `cancel all` to end every run")
	case c.Run == "" && !c.All:
		return refusef("%s needs one run. Send `%s`; list shows the runs", o.verb, o.usage)
	case o.verb == Result:
		return c
	case o.last.asks() && !o.asked:
		return unsure("this is a question: to go ahead, send `" + o.spelling(c.Run) + "`")
	}

	switch o.verb {
	case Approve:
		a := readApproval(o.rest, c.Run, cmp.Or(o.gate, gateIn(o.rest)), term{kind: assent | verdict, mark: o.last.mark}, o.asked)
		if a.Decision == "" {
			return unsure("this is not a plain approval: send `approve RUN` alone, or `changes RUN <text>`")
		}
		if c.Verb, c.Text = Verb(a.Decision), a.Text; c.Verb == Approve {
			c.Gate = cmp.Or(o.gate, gateIn(o.rest))
		}
	case Cancel, Stop:
		if others, _ := skipTerms(o.rest, joiner); o.run != "" && startsRun(others) {
			return refusef("%s takes one run at a time. Send `%s` for each", o.verb, o.usage)
		}
		if !endsRun(o.last, o.rest) {
			return unsure("it is unclear whether to end the run now, so it goes on. To end it, send `" + o.spelling(c.Run) + "`")
		}
	default:
		if !onlyTerms(o.rest, politeness|thanks|pointer|article) {
			c.Text = trimBlank(o.rest)
		} else if o.verb != Resume {
			return refusef("%s has no text. Send `%s`", o.verb, o.usage)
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
