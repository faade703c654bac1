package ask

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"feature-factory/prime/desk"
	"feature-factory/prime/run"
)

var (
	// beforeRun may stand between a verb and its run, as in "status of the run #42".
	beforeRun = list("of, for, on, the, run, issue, ticket", gates, please)
	// afterRun adds nothing to a command.
	afterRun   = list("it, this, that, the, my, run, runs", closings)
	everything = list("all, everything")
	wholeQueue = list("the queue, queue, the factory, all runs", everything)

	// changingVerbs often open a ticket's title. Most other verbs that open one are followed by an article.
	changingVerbs = list("remove, delete, drop, hide, rename, change, move, replace, update, disable, use")
	articles      = list("the, a, an")
	prepositions  = list("for, over, during, before, through, in, on, at")
)

// A draft is a message that opens with a verb. It has been taken apart, but is not yet known to be a command.
type draft struct {
	desk.Row
	about      string // about is the run that the message replies about, or "".
	plain      bool   // The verb is spelled right, with no quote or other mark before it.
	misspelled bool   // The verb is one letter away from what was typed.
	run        string // run is spelled as [desk.Command.Run] is, and is "" if the message names none.
	all        bool
	gate       string
	rest       string // rest is what follows the verb and its run.
}

func (d *draft) isReply() bool { return d.about != "" }

// readControl reads a message that opens with any verb but run, and reports whether it does.
// Unless the command is the whole message, the reading is an [Inexact] remark.
func readControl(body, about string) (reading Reading, ok bool) {
	s := cutOpening(unwrapEmphasis(body))
	if reading, ok := readPoolCommand(body, s); ok {
		return reading, true
	}
	d, ok := cutVerb(s)
	if !ok {
		return Reading{}, false
	}
	if startsOption(s) && nearestOption(d.Name) != nil { // "--urgent #42" is a request.
		return Reading{}, false
	}
	d.about = about
	if d.Verb == desk.Pause {
		return d.readPause(body), true
	}
	d.cutRun()
	return d.readCommand(body), true
}

// readCommand reads the operand of a draft whose verb and run are known, and judges the whole.
func (d *draft) readCommand(body string) Reading {
	name, _ := nextName(beforeRun.skip(d.rest))
	if _, mistyped := cutFold(name, "ff-"); mistyped && d.plain && d.run == "" && d.Run != desk.NoRun {
		return refusef("%q is not a run's id, which is ff- and eight hex digits. Send `list` to see the runs", name)
	}

	c := desk.Command{Verb: d.Verb, Run: d.run, All: d.all, Gate: d.gate}
	if !d.all && d.Run != desk.NoRun {
		c.Run = cmp.Or(d.run, d.about)
	}
	text, whole := d.operand()
	c.Text = text
	if d.Takes == desk.Filtering && !whole {
		var err error
		c.Filter, whole, err = readFilters(d.rest)
		if err != nil && d.plain {
			return refusef("%v", err)
		}
	}

	unnamed := c.Run == "" && !c.All && d.Run.Required()
	switch {
	case !d.plain, !whole, unnamed && d.isAnswer(), d.Everyday && d.isDoubtful(c):
		return d.inexact(body, c)
	case unnamed:
		return refusef("%s needs one run. Send `%s`; `list` shows the runs", d.Name, d.Usage())
	case c.All && d.Verb == desk.Stop:
		return refusef("stop takes one run at a time. To end all that you may control, and keep their work, send `cancel all`")
	case c.All && !d.Run.TakesAll():
		return refusef("%s takes one run at a time. Send `%s`", d.Name, d.Usage())
	case c.Text == "" && d.Takes.Required():
		return refusef("%s has no text. Send `%s`", d.Name, d.Usage())
	case d.Takes.IsText():
		return d.withText(c)
	default:
		return Reading{Command: c}
	}
}

// withText returns c, which has a text for a driver, or a refusal if that text opens with a second run.
func (d *draft) withText(c desk.Command) Reading {
	if _, labelled := cutSeparator(d.rest); labelled {
		c.Text = desk.Literal(c.Text)
		return Reading{Command: c}
	}
	if err := desk.CheckOneRun(d.Verb, d.run, c.Text); err != nil {
		return Reading{Refusal: err.Error()}
	}
	return Reading{Command: c}
}

// listsRuns reports whether name and rest, which follow a verb that takes a text, are several runs.
// They are not in "Retry 502, 503 and 504 responses", which is a request.
func (d *draft) listsRuns(name, rest string) bool {
	if !d.Takes.IsText() || desk.CheckOneRun(d.Verb, name, rest) == nil {
		return false
	}
	if end := strings.IndexAny(rest, `:"'“`); end >= 0 {
		rest = rest[:end]
	}
	return d.Takes.Required() || !strings.ContainsFunc(strings.ReplaceAll(rest, "and", ""), unicode.IsLetter)
}

// cutVerb finds the verb that s opens with, even if one of its letters is wrong.
func cutVerb(s string) (d draft, ok bool) {
	start := strings.TrimLeftFunc(s, outsideWords)
	word, rest := nextWord(start)
	word = strings.ToLower(word)
	row, ok := findVerb(func(row desk.Row) bool { return row.Name == word || slices.Contains(row.Aliases, word) })
	if ok {
		lead := s[:len(s)-len(start)]
		plain := lead == "" || lead == "/" || row.Verb == desk.Help && strings.Trim(lead, "-") == ""
		return draft{Row: row, rest: rest, plain: plain}, true
	}

	// A near miss is often just another word, so nothing but a run may follow it.
	name, after := nextName(rest)
	if _, named := asRun(name); !named && !everything.opens(name) {
		after = rest
	}
	if !desk.IsID(name) && !closings.fill(after) {
		return draft{}, false
	}
	row, ok = findVerb(func(row desk.Row) bool { return withinOneTypo(word, row.Name) })
	return draft{Row: row, rest: rest, misspelled: true}, ok
}

// findVerb returns the first verb that matches, leaving out run and a pool's verbs, which have grammars of their own.
func findVerb(match func(desk.Row) bool) (desk.Row, bool) {
	for _, row := range desk.Verbs {
		if row.Verb != desk.Start && !row.Pooled && match(row) {
			return row, true
		}
	}
	return desk.Row{}, false
}

// cutRun reads the run that follows the verb, if one does, and any gate beside it.
func (d *draft) cutRun() {
	if d.Run == desk.NoRun {
		return
	}
	s := d.rest
	if _, labelled := cutSeparator(s); !labelled || !d.isReply() { // In a reply, a colon introduces the text.
		s = beforeRun.skip(trimNeutral(s))
	}
	name, rest := nextName(s)
	_, labelled := cutSeparator(rest)
	alone := labelled || afterRun.fill(rest)
	costly := d.Everyday && d.Right != desk.MayRead
	if costly && isNumber(name) {
		alone = labelled || closings.fill(rest) // The 3 in "Retry 3 runs" is a count.
	}

	name, isRun := asRun(name)
	// A number is a count in "Retry 3 times", and in the reply "steer 3 columns, not 4".
	mayBeCount := isNumber(name) && !alone && (d.isReply() || costly)
	switch {
	case isRun && (!mayBeCount || d.listsRuns(name, rest)):
		d.run = name
	case everything.opens(name) && d.Run != desk.OptionalRun && (alone || d.Run == desk.RunOrAll):
		d.all = true
	default: // The message names no run, so all that follows the verb is its operand.
		s = ""
		rest = d.rest
	}
	if d.Takes == desk.Gate {
		before := d.rest[:len(d.rest)-len(s)]
		d.gate = cmp.Or(gateIn(before), gateIn(rest))
	}
	d.rest = rest
}

// isDoubtful reports whether c, whose verb is an everyday word, may not be a command at all. That
// is so of "Retry: add a backoff", and of a plain "retry" in reply to a driver's question.
func (d *draft) isDoubtful(c desk.Command) bool {
	if d.run != "" || d.all || d.Run == desk.NoRun {
		return false
	}
	if c.Run == "" {
		return c.Text != ""
	}
	_, labelled := cutSeparator(d.rest)
	return d.Right != desk.MayRead && (!labelled || c.Text == "")
}

// readPause reads what follows "pause". A pause stops everyone's queue, so a message
// that may mean anything less does nothing.
func (d *draft) readPause(body string) Reading {
	if !d.plain {
		return d.inexact(body, desk.Command{Verb: desk.Pause})
	}
	name, after := nextName(beforeRun.skip(d.rest))
	if _, named := asRun(name); named && (desk.IsID(name) || afterRun.fill(after)) {
		return refusef("only the whole queue pauses, so nothing was done. "+
			"For that, send `pause`; to end one run, `cancel %s`", name)
	}
	rest := wholeQueue.skip(d.rest)
	namesQueue := rest != trimStart(d.rest)
	if closings.fill(rest) && (namesQueue || !d.isReply()) {
		return Reading{Command: desk.Command{Verb: desk.Pause}}
	}

	before, reason, labelled := strings.Cut(d.rest, ":")
	reason = trimBlank(reason)
	hasReason := labelled && wholeQueue.skip(before) == "" && reason != "" && !strings.Contains(reason, "\n")
	// "Pause: add a resume button" is the title of a request.
	isTitle := (buildingVerbs.opens(reason) || !namesQueue && mayInstruct(reason)) && !reporting.occur(reason)
	if hasReason && IsReason(reason) && !isTitle {
		return Reading{Command: desk.Command{Verb: desk.Pause, Text: reason}}
	}
	return d.inexact(body, desk.Command{Verb: desk.Pause})
}

// mayInstruct reports whether words open as an instruction to change the product could.
func mayInstruct(words string) bool {
	if changingVerbs.opens(words) {
		return true
	}
	first, rest := nextWord(words)
	return articles.opens(rest) && !prepositions.opens(words) && !isPast(first) && !strings.HasSuffix(first, "ing")
}

// isAnswer reports whether the verb answers a gate. Such a verb without its run is not
// a mistake, since it may be meant for the gate that is open.
func (d *draft) isAnswer() bool { return d.Right == desk.MayDecide || d.Verb == desk.Stop }

// inexact returns the reading of a message that is nearly the command c.
func (d *draft) inexact(body string, c desk.Command) Reading {
	// Many a request opens as a command does, as "Cancel 3 pending orders at once",
	// or is one letter away from a command, as "lint". Such a message is left pending.
	goesOn := strings.ContainsFunc(afterRun.skip(trimNeutral(d.rest)), inWord) && !desk.IsID(d.run)
	otherWord := d.misspelled && d.run == "" && !d.all

	near := remark(Inexact, "")
	if goesOn || otherWord {
		near = pending(body, Inexact)
	}
	if !near.IsRemark() {
		return near
	}
	near.Remark.Meant = c.Verb
	near.Remark.Run = c.Run
	near.Remark.All = c.All
	near.Remark.Gate = c.Gate
	return near
}

// refuseCommandWithOptions refuses a message that is a whole command, but for a request's options before or after it.
// "--repo shop stats" would otherwise pay for a feature called "stats".
func refuseCommandWithOptions(body string) (refused Reading, ok bool) {
	var r reader
	text, err := r.cutOptions(openings.skip(body))
	if err != nil || r.literal {
		return Reading{}, false
	}
	option, optionFollows := strayOption(text)
	if optionFollows {
		text, _, _ = strings.Cut(text, option)
	} else if r.options == (run.Options{}) {
		return Reading{}, false
	}
	verb, ok := wholeCommand(trimBlank(text))
	if !ok || optionFollows && verb == desk.List { // Its filters are written as options, and have refusals of their own.
		return Reading{}, false
	}
	return refusef("%s is a command, and those options are for a request. Send `help` for the commands, "+
		"or begin with `run:` to have this built", verb), true
}

// wholeCommand returns the verb of a text that is a command, or would be one if it named a run.
func wholeCommand(text string) (verb desk.Verb, ok bool) {
	if d, ok := cutVerb(text); ok && d.plain && afterRun.fill(everything.skip(d.rest)) {
		return d.Verb, true
	}
	control, _ := readControl(text, "")
	return control.Command.Verb, control.Command.Verb != ""
}
