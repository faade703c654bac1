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
	// afterRun adds nothing to a command, and afterReading nothing to one that only reads.
	afterRun     = list("it, this, that, the, my, run, runs", closings)
	afterReading = list("all, me, update", afterRun)
	everything   = list("all, everything")
	wholeQueue   = list("the queue, queue, the factory, all runs", everything)

	// A time must follow one of sinceWords, and may follow any other of spanWords.
	sinceWords = list("since, --since, —since")
	spanWords  = list("for, of, from, the, last, past", sinceWords)

	// changingVerbs open a ticket's title, and articles follow most other verbs that do.
	changingVerbs = list("remove, delete, drop, hide, rename, change, move, replace, update, disable, use")
	articles      = list("the, a, an")
	prepositions  = list("for, over, during, before, through, in, on, at")

	// vagueTimes are meant for times, though the desk cannot read them.
	vagueTimes = list(`overnight, night, tonight, morning, afternoon, evening, noon, midnight, hour, day, week, weekend, month, this, today, yesterday,
		monday, tuesday, wednesday, thursday, friday, saturday, sunday`, spanWords)

	gates        = list("story, brief, pre_pr, pre-pr, pre pr, pr, push, review")
	beforeCommit = list("at, commit")

	// hedges put a condition or a delay on the command that they follow.
	hedges = list("if, unless, when, once, after, until, as soon as, only, but, except, not yet, not now, for now, later, tomorrow, tonight, maybe, wait, never mind, actually")
)

// A draft is a message that opens with a verb, taken apart but not yet known to be a command.
type draft struct {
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
	d, ok := cutVerb(s)
	if !ok || startsOption(s) && nearestOption(d.Name) != nil { // "--urgent #42" is a request
		return desk.Command{}, false
	}
	if d.Verb == desk.Pause {
		return d.readPause(body, about), true
	}
	d.cutRun(about != "")
	name, _ := nextName(beforeRun.skip(d.rest))
	if _, mistyped := cutFold(name, "ff-"); mistyped && d.plain && d.run == "" && d.Run != desk.NoRun {
		return refusef("%q is not a run's id, which is ff- and eight hex digits. Send list to see the runs", name), true
	}

	c := desk.Command{Verb: d.Verb, Run: d.run, All: d.all, Gate: d.gate}
	if !d.all && d.Run != desk.NoRun {
		c.Run = cmp.Or(d.run, about)
	}
	text, whole := d.operand(about != "")
	if d.Takes == desk.Filtering && !whole {
		var err error
		if c.Filter, whole, err = readFilters(d.rest); err != nil && d.plain {
			return refusef("%v", err), true
		}
	}
	c.Text = text
	unnamed := c.Run == "" && !c.All && d.Run.Required()
	switch {
	case !d.plain || !whole || unnamed && d.isAnswer(), d.Everyday && d.isDoubtful(c):
		return d.inexact(body, c), true
	case unnamed:
		return refusef("%s needs one run. Send `%s`; list shows the runs", d.Name, d.Usage()), true
	case c.All && d.Verb == desk.Stop:
		return refusef("stop takes one run at a time. To end all that you may control, and keep their work, send `cancel all`"), true
	case c.All && !d.Run.TakesAll():
		return refusef("%s takes one run at a time. Send `%s`", d.Name, d.Usage()), true
	case c.Text == "" && d.Takes.Required():
		return refusef("%s has no text. Send `%s`", d.Name, d.Usage()), true
	case d.Takes.IsText():
		return d.withText(c), true
	}
	return c, true
}

// withText returns c, which has a text for a driver, unless that opens with a second run.
func (d *draft) withText(c desk.Command) desk.Command {
	if _, labelled := cutSeparator(d.rest); labelled {
		c.Text = desk.Literal(c.Text)
	} else if err := desk.CheckOneRun(d.Verb, d.run, c.Text); err != nil {
		return desk.Command{Verb: desk.Garbled, Why: err.Error()}
	}
	return c
}

// listsRuns reports whether name and rest, which follow a verb with a text, are several runs and no prose.
// "Retry 502, 503 and 504 responses" is a request.
func (d *draft) listsRuns(name, rest string) bool {
	if !d.Takes.IsText() || desk.CheckOneRun(d.Verb, name, rest) == nil {
		return false
	}
	if end := strings.IndexAny(rest, `:"'“`); end >= 0 {
		rest = rest[:end]
	}
	return d.Takes.Required() || !strings.ContainsFunc(strings.ReplaceAll(rest, "and", ""), unicode.IsLetter)
}

// cutVerb finds the verb that s opens with, or nearly does.
func cutVerb(s string) (d draft, ok bool) {
	start := strings.TrimLeftFunc(s, outsideWords)
	word, rest := nextWord(start)
	word = strings.ToLower(word)
	find := func(match func(desk.Row) bool) bool {
		i := slices.IndexFunc(desk.Verbs, func(row desk.Row) bool { return row.Name != "" && row.Verb != desk.Start && match(row) })
		if i >= 0 {
			d.Row, d.rest = desk.Verbs[i], rest
		}
		return i >= 0
	}
	if find(func(row desk.Row) bool { return row.Name == word || slices.Contains(row.Aliases, word) }) {
		lead := s[:len(s)-len(start)]
		d.plain = lead == "" || lead == "/" || d.Verb == desk.Help && strings.Trim(lead, "-") == ""
		return d, true
	}
	// A near miss is often just another word, so nothing but a run may follow it.
	name, after := nextName(rest)
	if _, named := asRun(name); !named && !everything.opens(name) {
		after = rest
	}
	d.slipped = (desk.IsID(name) || closings.fill(after)) && find(func(row desk.Row) bool { return oneSlip(word, row.Name) })
	return d, d.slipped
}

// cutRun reads the run that follows the verb, if one does, and any gate beside it.
func (d *draft) cutRun(reply bool) {
	if d.Run == desk.NoRun {
		return
	}
	s := d.rest
	if _, labelled := cutSeparator(s); !labelled || !reply { // in a reply, a colon goes on with the text
		s = beforeRun.skip(trimCalm(s))
	}
	name, rest := nextName(s)
	_, labelled := cutSeparator(rest)
	alone := labelled || afterRun.fill(rest)
	costly := d.Everyday && d.Right != desk.MayRead
	if costly && isNumber(name) {
		alone = labelled || closings.fill(rest) // "Retry 3 runs"
	}
	switch name, ok := asRun(name); {
	case ok && (alone || !reply && !costly || !isNumber(name)): // "steer 3 columns, not 4", "Retry 3 times"
		d.run = name
	case ok && d.listsRuns(name, rest):
		d.run = name
	case everything.opens(name) && d.Run != desk.OptionalRun && (alone || d.Run == desk.RunOrAll):
		d.all = true
	default:
		s, rest = "", d.rest
	}
	if d.Takes == desk.Gate {
		before := d.rest[:len(d.rest)-len(s)]
		d.gate = cmp.Or(gateIn(before), gateIn(rest))
	}
	d.rest = rest
}

// operand returns the verb's text, and reports whether that is all that follows its run.
func (d *draft) operand(reply bool) (text string, whole bool) {
	text, labelled := cutSeparator(d.rest)
	if !labelled {
		text = trimBlank(strings.TrimLeft(text, ",.;"))
	}
	switch {
	case d.Right == desk.MayRead && afterReading.fill(strings.ReplaceAll(d.rest, "?", "")), afterRun.fill(d.rest):
		return "", true
	case d.Takes == desk.Gate:
		of := approval{run: d.run, gate: d.gate}
		commit, rest := cutCommit(of.skip(d.rest))
		return commit, of.skip(rest) == ""
	case d.Takes == desk.Reason:
		_, colon := cutFold(trimStart(d.rest), ":", "：")
		return text, colon && IsReason(text)
	case d.Takes.IsText():
		// With no run before it, the text may as well be the rest of a sentence.
		introduced := labelled || d.run != "" || reply && !d.isAnswer()
		return text, introduced && (d.Takes.Required() || !isHedged(text))
	case d.Takes == desk.Path:
		if !labelled {
			text = d.rest // with the dot that may begin it
		}
		path, rest := nextValue(strings.TrimPrefix(text, ","))
		return unquoted(strings.TrimRight(path, ",.!?")), closings.fill(rest)
	case d.Takes == desk.Since:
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

// readPause reads what follows "pause". It stops everyone's work, so whatever may mean less than that does nothing.
func (d *draft) readPause(body, about string) desk.Command {
	name, after := nextName(beforeRun.skip(d.rest))
	if _, named := asRun(name); named && d.plain && (desk.IsID(name) || afterRun.fill(after)) {
		return refusef("only the whole queue pauses, so nothing was done. For that, send `pause`; to end one run, `cancel %s`", name)
	}
	rest := wholeQueue.skip(d.rest)
	whole := rest != trimStart(d.rest)
	before, reason, labelled := strings.Cut(d.rest, ":")
	reason = trimBlank(reason)
	switch ordered := (buildingVerbs.opens(reason) || !whole && mayOrder(reason)) && !reporting.occur(reason); {
	case !d.plain:
	case closings.fill(rest) && (whole || about == ""):
		return desk.Command{Verb: desk.Pause}
	case labelled && wholeQueue.skip(before) == "" && reason != "" && IsReason(reason) && !ordered && !strings.Contains(reason, "\n"):
		return desk.Command{Verb: desk.Pause, Text: reason}
	}
	return d.inexact(body, desk.Command{Verb: desk.Pause})
}

// mayOrder reports whether words open as an order to change the product could.
func mayOrder(words string) bool {
	first, rest := nextWord(words)
	return changingVerbs.opens(words) || articles.opens(rest) && !prepositions.opens(words) && !isPast(first) && !strings.HasSuffix(first, "ing")
}

// isAnswer reports whether the verb answers a gate. Without its run it is no
// mistake, since it may be meant for the gate that is open.
func (d *draft) isAnswer() bool { return d.Right == desk.MayDecide || d.Verb == desk.Stop }

// inexact returns the reading of a message that is nearly the command c.
func (d *draft) inexact(body string, c desk.Command) desk.Command {
	near := talk(desk.Inexact, "")
	// Many a request opens as a command does, as "Cancel 3 pending orders at once", or is one letter from one, as "stats".
	more := strings.ContainsFunc(afterRun.skip(trimCalm(d.rest)), inWord)
	if more && !desk.IsID(d.run) || d.slipped && d.run == "" && !d.all {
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

// cutCommit removes the id of a commit from the start of s, if one is there.
func cutCommit(s string) (commit, rest string) {
	commit, rest = nextName(beforeCommit.skip(s))
	if !run.IsCommit(commit) {
		return "", s
	}
	return commit, rest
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

// gateNamed returns the factory's name for one of gates. All that begin "pr" mean pre_pr.
func gateNamed(name string) string {
	if name = strings.ToLower(trimBlank(name)); strings.HasPrefix(name, "pr") {
		return "pre_pr"
	}
	return name
}
