package ask

import (
	"strings"
	"unicode"

	"feature-factory/prime/util/clip"
)

// These lists, with those of title.go and overheard.go, are all that judges prose.
// A request that they miss starts on one word, while a remark that they let through costs a run.
// So a verb belongs here only if reviews, reports and chat seldom open with it.
var (
	buildingVerbs = list(`add, implement, create, introduce, support, allow, enable, provide, expose, export, import, display,
		integrate, extend, improve, refactor, redesign, develop, deprecate`, broadVerbs)
	// broadVerbs open remarks as readily, so they need more words after them.
	broadVerbs = list("build, fix, make, show, generate")

	labels   = list("feature, feature request, feature proposal, new feature, feat, fr, enhancement, proposal, epic, user story")
	stories  = list("as a, as an")
	wishes   = list("i want, i'd like, i would like, i need")
	criteria = list("acceptance criteria, acceptance, definition of done, done when")

	// ownWork names what a request is not about: a run, git, a pull request, the queue or this program.
	ownWork = list(`run, runs, queue, slot, slots, budget, spend, cap, the timeout, gate, gated, factory, approver, reviewer,
		reviewers, review, repo, pr, prs, pull request, branch, commit, commits, merge, rebase, ci, the build, ticket, tickets,
		issue, issues, release`)
	// pointing words need a conversation, or a diff, to mean anything.
	pointing = list(`it, this, these, those, them, here, there, above, below, line, too, also, as well, instead, same, again,
		me, you, your, i, we, us, our, my`)
	// nits are the objects of review comments and of chores.
	nits = list(`comment, comments, docstring, note, todo, newline, space, spaces, whitespace, typo, indentation, a test, sure,
		sense, summary, overview, feedback, meeting`)
	// reporting words make a statement of what opens as an instruction, as in "Export fails on Safari".
	reporting = list(`is, are, was, were, has, does, doesn't, not, fails, failed, failing, failure, broken, crashes, works,
		looks, done, complete`)
	// clauses open a part of an instruction in which reporting words are normal, as in "Show a badge when stock is low".
	clauses = []string{" when ", " if ", " that ", " which ", " so "}
	// asides label a review comment or a report, in the place where a request has its scope.
	asides = list(`nit, nitpick, minor, optional, suggestion, question, thought, note, todo, re, reminder, remaining, next,
		plan, error, warning`, news)
	// postponing words put the work off, wherever they stand.
	postponing = list(`don't start, do not start, not yet, don't build, do not build, do not implement, don't implement,
		do not write code, no code, no action, never mind`)

	// news words say how a ticket stands.
	news = list(`done, complete, completed, finished, fixed, merged, shipped, landed, deployed, closed, resolved, implemented,
		ready, blocked, duplicate, in progress, starting, working, fyi, lgtm, thanks, i, we, me, you, my`)
	// statements begin a statement about the ticket that they follow.
	statements = list(`status update, is, are, was, were, has, have, had, can, will, would, should, may, might, did, does,
		isn't, won't, still, just, now, already, also, not, no, to, in, on, at, from, for, of, or, vs`)
	// acknowledgements beside a lone ticket show that it is an answer to something.
	acknowledgements = list("ok, okay, yes", thanks)
	// continuations carry an instruction on past its ticket.
	continuations = list("but, and, with, without, using")
)

// isSure reports whether prose is a request beyond doubt. It is if it carries a
// label, is a user story, a brief or a plain title, or opens with an instruction to build;
// and if it is about the product, not about the work on it.
func isSure(s string) bool {
	title := strings.TrimLeft(openingLine(openings.skip(s)), "#* ")
	switch {
	case ownWork.occur(title), mentionedRun(title) != "", isPostponed(s), isAnswer(s), goesAhead(s):
		return false
	case isLabelled(title), stories.opens(title) && wishes.occur(title):
		return true
	case asks(title) && !politeQuestions.occur(openingLine(s)):
		return false
	}
	return isBrief(s) && !news.occur(title) || isInstruction(openingSentence(cutScope(title))) || isPlainTitle(title)
}

func isPostponed(s string) bool { return postponing.occur(headOf(s)) || postponing.occur(tailOf(s)) }

// isLabelled reports whether a title opens as "Feature: ...", "[Feature] ..." or "feat(ui): ..." does.
func isLabelled(title string) bool {
	rest, ok := labels.cut(strings.TrimPrefix(title, "["))
	if strings.HasPrefix(rest, "(") {
		_, rest, _ = strings.Cut(rest, ")")
	}
	rest, marked := cutFold(strings.TrimLeft(rest, "* "), ":", "]")
	return ok && marked && strings.ContainsFunc(rest, inWord) && !news.occur(rest)
}

// cutScope removes the part of the product that a title opens with, as in "CLI: ..." or "[Checkout] ...".
func cutScope(title string) string {
	i := strings.IndexAny(title, ":]")
	if i < 0 {
		return title
	}
	scope := strings.TrimPrefix(title[:i], "[")
	isSentence := len(strings.Fields(scope)) > 2 || isPast(scope) || buildingVerbs.opens(scope)
	if isSentence || strings.Contains(scope, "@") || asides.occur(scope) || isChoice(scope) {
		return title
	}
	return strings.TrimLeft(title[i:], "]: ")
}

// isBrief reports whether a line of s is the heading of acceptance criteria, none of which is ticked off.
func isBrief(s string) bool {
	head := clip.Prefix(s, 4*headSize)
	for line := range strings.Lines(head) {
		if rest, ok := criteria.cut(strings.TrimLeft(line, "#*_ ")); ok {
			if _, heading := cutSeparator(strings.TrimLeft(rest, "*_")); heading {
				return !strings.Contains(head, "[x]") && !strings.ContainsAny(head, "✅✓✔")
			}
		}
	}
	return false
}

// isInstruction reports whether a sentence is a building verb and an object that stands by itself.
func isInstruction(sentence string) bool {
	const minBroadObject = 4 // A broad verb needs so many words after it.
	object, ok := buildingVerbs.cut(sentence)
	words := strings.Fields(object)
	switch {
	case !ok || len(words) == 0 || !isBlank(firstRune(object)) || closings.fill(object):
		return false
	case broadVerbs.opens(sentence) && (len(words) < minBroadObject || isPast(words[0])):
		return false
	}
	return standsAlone(object) && !choosing.fill(object)
}

// standsAlone reports whether what follows a verb can be built without the conversation, and states nothing.
func standsAlone(object string) bool {
	main := object
	for _, clause := range clauses {
		main, _, _ = strings.Cut(main, clause)
	}
	return !pointing.occur(object) && !nits.occur(object) && !reporting.occur(main) && !strings.HasSuffix(trimBlank(object), ":")
}

// areRequested reports whether a message surely asks for its tickets to be built,
// and does not just talk of them. In a reply, a bare number may be anything.
func (t tickets) areRequested(message string, reply bool) bool {
	if isAnswer(message) || t.mayBeChoices() {
		return false
	}
	if t.rest == "" {
		numberInReply := reply && isNumber(t.last)
		acknowledges := len(t.refs) == 1 && acknowledgements.occur(headOf(message))
		return t.intro != "" || !numberInReply && !acknowledges
	}
	words := trimNeutral(t.rest)
	title := openingLine(words)
	switch {
	case !strings.ContainsFunc(words, inWord), asks(title), isPostponed(words), hedges.opens(words) && !contrasts.opens(words):
		return false
	case mentionedRun(title) != "": // That may be another ticket to build, which must not be dropped.
		return false
	case t.titled:
		return !isNews(strings.TrimPrefix(title, "("))
	case taking.occur(t.intro) && (continuations.opens(words) || t.setOff() && !statements.opens(words)):
		return true
	case isNews(title):
		return false
	}
	first, _ := nextWord(title)
	capital := unicode.IsUpper(firstRune(first))
	if isKey(t.last) && capital { // A key is followed by its title, whatever that is about.
		return !ownWork.opens(title)
	}
	// A number is as often a pull request's or a build's, and "needs" or "looks" opens a remark on it.
	if ownWork.occur(title) || strings.HasSuffix(first, "s") && !strings.HasSuffix(first, "ss") {
		return false
	}
	isTitle := capital && title != first && !strings.HasPrefix(t.rest, ".")
	return isKey(t.last) || contrasts.opens(title) || buildingVerbs.opens(title) || isTitle
}

// isNews reports whether the words after a ticket say how it stands, and not what it is.
func isNews(words string) bool {
	first, rest := nextWord(words)
	labelled := strings.HasPrefix(rest, ":") && !unicode.IsUpper(firstRune(first)) // It opens as "update: ..." does.
	return isPast(first) || labelled || statements.opens(words) || news.occur(words) && !buildingVerbs.opens(words)
}

func isPast(word string) bool {
	word = strings.ToLower(strings.TrimRight(word, ",.:;!"))
	return strings.HasSuffix(word, "ed") && !strings.HasSuffix(word, "eed")
}
