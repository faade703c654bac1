package ask

import (
	"cmp"
	"slices"
	"strings"

	"feature-factory/prime/desk"
)

var (
	// beforeRun may stand between a verb and its run, as in "status of the run #42".
	beforeRun = list("of, for, on, the, run, issue, ticket", gates, please)
	// afterRun adds nothing to a command, and afterReading nothing to one that only reads.
	afterRun     = list("it, this, that, the, my, run, runs", closings)
	afterReading = list("all, me, update", afterRun)
	everything   = list("all, everything")
	wholeQueue   = list("the queue, queue, the factory, all runs", everything)

	// A time follows these, and may follow those.
	sinceWords = list("since, --since, —since")
	spanWords  = list("for, of, from, the, last, past", sinceWords)

	// changingVerbs open a ticket's title, and articles follow most other verbs that do.
	changingVerbs = list("remove, delete, drop, hide, rename, change, move, replace, update, disable, use")
	articles      = list("the, a, an")
	prepositions  = list("for, over, during, before, through, in, on, at")

	// vagueTimes are meant for times, though the desk cannot read them.
	vagueTimes = list(`overnight, night, tonight, morning, afternoon, evening, noon, midnight, hour, day, week, weekend, month, this, today, yesterday,
		monday, tuesday, wednesday, thursday, friday, saturday, sunday`, spanWords)

	gates = list("story, brief, pre_pr, pre-pr, pre pr, pr, push, review")

	// hedges put a condition or a delay on the command that they follow.
	hedges = list("if, unless, when, once, after, until, as soon as, only, but, except, not yet, not now, for now, later, tomorrow, tonight, maybe, wait, never mind, actually")
)

// An order is a message that opens with a verb, taken apart.
type order struct {
	desk.Row
	plain   bool   // the verb is spelled right, with no quote, strike or other mark before it
	slipped bool   // the verb is one letter from what was typed
	run     string // as in [desk.Command.Run]; "" if the message names none
	all     bool
	gate    string
	rest    string // what follows the verb and its run
}

// readControl reads a message that opens with a verb other than run. Unless the
// command is the whole message, the reading is a Talk that says which was meant.
func readControl(body, about string) (desk.Command, bool) {
	s := cutOpening(unwrapEmphasis(body))
	o, ok := cutVerb(s)
	if !ok || startsOption(s) && nearestOption(o.Name) != nil { // "--urgent #42" is a request
		return desk.Command{}, false
	}
	if o.Verb == desk.Pause {
		return o.readPause(body, about), true
	}
	o.cutRun(about != "")
	name, _ := nextName(beforeRun.skip(o.rest))
	if _, mistyped := cutFold(name, "ff-"); mistyped && o.plain && o.run == "" && o.Run != desk.NoRun {
		return refusef("%q is not a run's id, which is ff- and eight hex digits. Send list to see the runs", name), true
	}

	c := desk.Command{Verb: o.Verb, Run: o.run, All: o.all, Gate: o.gate}
	if !o.all && o.Run != desk.NoRun {
		c.Run = cmp.Or(o.run, about)
	}
	text, whole := o.operand(about != "")
	if o.Takes == desk.Filtering && !whole {
		var err error
		if c.Filter, whole, err = readFilters(o.rest); err != nil && o.plain {
			return refusef("%v", err), true
		}
	}
	c.Text = text
	unnamed := c.Run == "" && !c.All && o.Run.Required()
	switch {
	case !o.plain || !whole || unnamed && o.isAnswer(), o.Everyday && o.isDoubtful(c):
		return o.inexact(body, c), true
	case unnamed:
		return refusef("%s needs one run. Send `%s`; list shows the runs", o.Name, o.Usage()), true
	case c.All && o.Verb == desk.Stop:
		return refusef("stop takes one run at a time. To end all that you may control, and keep their work, send `cancel all`"), true
	case c.All && !o.Run.TakesAll():
		return refusef("%s takes one run at a time. Send `%s`", o.Name, o.Usage()), true
	case c.Text == "" && o.Takes.Required():
		return refusef("%s has no text. Send `%s`", o.Name, o.Usage()), true
	}
	return c, true
}

// cutVerb finds the verb that s opens with, or nearly does.
func cutVerb(s string) (o order, ok bool) {
	start := strings.TrimLeftFunc(s, outsideWords)
	word, rest := nextWord(start)
	word = strings.ToLower(word)
	find := func(match func(desk.Row) bool) bool {
		for _, row := range desk.Verbs {
			if row.Name != "" && row.Verb != desk.Start && match(row) {
				o.Row, o.rest = row, rest
				return true
			}
		}
		return false
	}
	if find(func(row desk.Row) bool { return row.Name == word || slices.Contains(row.Aliases, word) }) {
		lead := s[:len(s)-len(start)]
		o.plain = lead == "" || lead == "/" || o.Verb == desk.Help && strings.Trim(lead, "-") == ""
		return o, true
	}
	// A near miss is often just another word, so nothing but a run may follow it.
	name, after := nextName(rest)
	if _, named := asRun(name); !named && !everything.opens(name) {
		after = rest
	}
	o.slipped = (desk.IsID(name) || closings.fill(after)) && find(func(row desk.Row) bool { return oneSlip(word, row.Name) })
	return o, o.slipped
}

// cutRun reads the run that follows the verb, if one does, and any gate beside it.
func (o *order) cutRun(reply bool) {
	if o.Run == desk.NoRun {
		return
	}
	s := o.rest
	if _, labelled := cutSeparator(s); !labelled || !reply { // in a reply, a colon goes on with the text
		s = beforeRun.skip(trimCalm(s))
	}
	name, rest := nextName(s)
	_, labelled := cutSeparator(rest)
	alone := labelled || afterRun.fill(rest)
	costly := o.Everyday && o.Right != desk.MayRead
	if costly && isNumber(name) {
		alone = labelled || closings.fill(rest) // "Retry 3 runs"
	}
	switch name, ok := asRun(name); {
	case ok && (alone || !reply && !costly || !isNumber(name)): // "steer 3 columns, not 4", "Retry 3 times"
		o.run = name
	case everything.opens(name) && o.Run != desk.OptionalRun && (alone || o.Run == desk.RunOrAll):
		o.all = true
	default:
		s, rest = "", o.rest
	}
	if o.Takes == desk.Gate {
		before := o.rest[:len(o.rest)-len(s)]
		o.gate = cmp.Or(gateIn(before), gateIn(rest))
	}
	o.rest = rest
}

// operand returns the verb's text, and reports whether that is all that follows its run.
func (o *order) operand(reply bool) (text string, whole bool) {
	text, labelled := cutSeparator(o.rest)
	if !labelled {
		text = trimBlank(strings.TrimLeft(text, ",.;"))
	}
	switch {
	case o.Right == desk.MayRead && afterReading.fill(strings.ReplaceAll(o.rest, "?", "")), afterRun.fill(o.rest):
		return "", true
	case o.Takes == desk.Gate:
		return "", approval{run: o.run, gate: o.gate}.fills(o.rest)
	case o.Takes == desk.Reason:
		_, colon := cutFold(trimStart(o.rest), ":", "：")
		return text, colon && IsReason(text)
	case o.Takes.IsText():
		// With no run before it, the text may as well be the rest of a sentence.
		introduced := labelled || o.run != "" || reply && !o.isAnswer()
		return text, introduced && (o.Takes.Required() || !isHedged(text))
	case o.Takes == desk.Path:
		if !labelled {
			text = o.rest // with the dot that may begin it
		}
		path, rest := nextValue(strings.TrimPrefix(text, ","))
		return unquoted(strings.TrimRight(path, ",.!?")), closings.fill(rest)
	case o.Takes == desk.Since:
		moment, rest := nextValue(strings.TrimRight(spanWords.skip(text), "?"))
		moment, rest = extend(moment, rest, desk.IsTime)
		moment = bareValue(strings.TrimRight(moment, "!"))
		exact := desk.IsTime(moment) && closings.fill(rest) || sinceWords.opens(text)
		if after := vagueTimes.skip(text); !exact && after != text && closings.fill(strings.TrimRight(after, "?")) {
			return bareValue(trimBlank(text[:len(text)-len(after)])), true
		}
		// What was surely meant for a time is left for the desk to refuse. "Digest emails" was not.
		return moment, closings.fill(rest) && (desk.IsTime(moment) || isNumber(moment) || sinceWords.opens(text))
	}
	return "", false
}

// isDoubtful reports whether c, which has an everyday verb and names no run itself, may be no command.
// That is so of "Retry: add a backoff", and of a plain "retry" in reply to a driver's question.
func (o *order) isDoubtful(c desk.Command) bool {
	if o.run != "" || o.all || o.Run == desk.NoRun {
		return false
	}
	if c.Run == "" {
		return c.Text != ""
	}
	_, labelled := cutSeparator(o.rest)
	return o.Right != desk.MayRead && (!labelled || c.Text == "")
}

// readPause reads what follows "pause". It stops everyone's work, so whatever may mean less than that does nothing.
func (o *order) readPause(body, about string) desk.Command {
	name, after := nextName(beforeRun.skip(o.rest))
	if _, named := asRun(name); named && o.plain && (desk.IsID(name) || afterRun.fill(after)) {
		return refusef("only the whole queue pauses, so nothing was done. For that, send `pause`; to end one run, `cancel %s`", name)
	}
	rest := wholeQueue.skip(o.rest)
	whole := rest != trimStart(o.rest)
	before, reason, labelled := strings.Cut(o.rest, ":")
	reason = trimBlank(reason)
	switch ordered := (buildingVerbs.opens(reason) || !whole && mayOrder(reason)) && !reporting.occur(reason); {
	case !o.plain:
	case closings.fill(rest) && (whole || about == ""):
		return desk.Command{Verb: desk.Pause}
	case labelled && wholeQueue.skip(before) == "" && reason != "" && IsReason(reason) && !ordered && !strings.Contains(reason, "\n"):
		return desk.Command{Verb: desk.Pause, Text: reason}
	}
	return o.inexact(body, desk.Command{Verb: desk.Pause})
}

// mayOrder reports whether words open as an order to change the product could.
func mayOrder(words string) bool {
	first, rest := nextWord(words)
	return changingVerbs.opens(words) || articles.opens(rest) && !prepositions.opens(words) && !isPast(first) && !strings.HasSuffix(first, "ing")
}

// isAnswer reports whether the verb answers a gate. Without its run it is no
// mistake, since it may be meant for the gate that is open.
func (o *order) isAnswer() bool { return o.Right == desk.MayDecide || o.Verb == desk.Stop }

// inexact returns the reading of a message that is nearly the command c.
func (o *order) inexact(body string, c desk.Command) desk.Command {
	near := talk(desk.Inexact, "")
	// Many a request opens as a command does, as "Cancel 3 pending orders at once", or is one letter from one, as "stats".
	more := strings.ContainsFunc(afterRun.skip(trimCalm(o.rest)), inWord)
	if more && !desk.IsID(o.run) || o.slipped && o.run == "" && !o.all {
		if near = Doubt(body, near.Finding); near.Verb != desk.Talk {
			return near
		}
	}
	near.Finding.Meant, near.Run, near.All, near.Gate = c.Verb, c.Run, c.All, c.Gate
	return near
}

// isHedged reports whether the text after a command takes it back in part.
func isHedged(text string) bool {
	reaction := strings.Contains(text, "👎") || strings.HasSuffix(text, ":") // as ":-1:" ends
	return hedges.opens(text) || asks(text) || reaction
}

// IsReason reports whether the words after the run of a cancel only say why:
// they name no other run, and neither set a condition nor put it off.
func IsReason(words string) bool {
	name, _ := nextName(joiners.skip(words))
	_, another := asRun(name)
	return !another && !isHedged(words)
}

// gateIn returns the first gate that s names, as the factory spells it.
func gateIn(s string) string {
	for field := range strings.FieldsSeq(openingLine(s)) {
		if rest, ok := gates.cut(field); ok {
			return gateNamed(field[:len(field)-len(rest)])
		}
	}
	return ""
}

func gateNamed(name string) string {
	if name = strings.ToLower(trimBlank(name)); strings.HasPrefix(name, "pr") {
		return "pre_pr"
	}
	return name
}
