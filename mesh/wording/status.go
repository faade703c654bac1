package wording

import (
	"cmp"
	"fmt"
	"strings"

	"feature-factory/prime/queue"
	"feature-factory/prime/run"
)

// Started words the beginning of a run.
func (v View) Started() string { return v.ID + " started: " + v.description() + v.LeftOut() }

// LeftOut ends a line with the commits that the user has not pushed, since the user may expect the run to build on them.
func (v View) LeftOut() string {
	switch v.Unpushed {
	case 0:
		return ""
	case 1:
		return fmt.Sprintf("; 1 commit of the local %s is not on origin, and is not included", v.Base)
	default:
		return fmt.Sprintf("; %d commits of the local %s are not on origin, and are not included", v.Unpushed, v.Base)
	}
}

// Joined tells a second asker of the same work what it will get.
func (v View) Joined() string {
	return fmt.Sprintf("%s joined: the same work is already %s for %s, %s; you will get its result",
		v.ID, v.State, v.Asker, v.caps())
}

// description words what the run is for, and the options under which it works.
func (v View) description() string {
	text := fmt.Sprintf("%s, from %s, %s%s, %s", v.subject(), v.from(), v.Mode, v.goal(), v.caps())
	if v.Revision != nil {
		text = fmt.Sprintf("%s, a revision of %s, %s", v.subject(), v.Parent, v.caps())
	}
	if v.Resumed {
		return text + " (resumed)"
	}
	return text + unlessEmpty(" (retries %s)", v.RetryOf)
}

func (v View) caps() string {
	if v.Budget.Cost > 0 {
		return fmt.Sprintf("up to %s and %s", Span(v.Budget.Time()), Dollars(v.Budget.Cost))
	}
	return fmt.Sprintf("up to %s, with no cap on cost", Span(v.Budget.Time()))
}

// Working words one change in a run at work.
func (v View) Working(what string) string {
	word := run.Working
	if v.State == run.Queued {
		word = run.Queued
	} else if v.Pull != nil {
		word = run.Following
	}
	return fmt.Sprintf("%s %s: %s (%s, %s)", v.ID, word, inline(what, 900), Span(v.Total.Time()), ShortCost(v.Total.Spend()))
}

// SpendWithRevisions returns what the run has spent, with the revisions that it has started
// itself. It is not for a list, where those have rows of their own.
func (v View) SpendWithRevisions() queue.Spend {
	if v.Pull == nil {
		return v.Total.Spend()
	}
	return v.Total.Spend().Plus(queue.Spend{Cost: v.Pull.Cost, Unpriced: v.Pull.Unpriced})
}

// Stuck reports whether the run is queued, and waits for a person to mend something.
func (v View) Stuck() bool {
	return v.WhyQueued == queue.Held || v.WhyQueued == queue.Setup || v.WhyQueued == queue.Base
}

// Line words where a run stands, in one line.
func (v View) Line() string {
	if v.AwaitsCancel() {
		return fmt.Sprintf("%s %s: %s", v.ID, v.State, v.CancelRequested())
	}
	switch v.State {
	case run.Queued:
		return fmt.Sprintf("%s queued: place %d; %s; %s", v.ID, v.Place, v.QueuedFor(), v.description())
	case run.Starting:
		return v.ID + " starting: " + v.description()
	case run.Waiting:
		if v.Wait.Gate == "" {
			return v.ID + " waiting: the driver has a question."
		}
		return fmt.Sprintf("%s waiting: approve the %s?", v.ID, v.Wait.Gate)
	case run.Following:
		return v.Working(v.PRURL + ", " + v.PullState())
	case run.Finishing:
		if v.Unwatched {
			return fmt.Sprintf("%s finishing: it has ended as %s%s (%s), which the service has yet to record and tell",
				v.ID, v.Ending, unlessEmpty(", %s", v.PRURL), ShortCost(v.Total.Spend()))
		}
		if v.Ending == run.Cancelled || v.Ending == run.OutOfBudget {
			return fmt.Sprintf("%s finishing: it is ending as %s, and its result follows", v.ID, v.Ending)
		}
		return v.ID + " finishing: its result follows"
	case run.Ended:
		if v.Outcome == run.Completed {
			return v.ID + " completed: " + v.PRURL
		}
		return fmt.Sprintf("%s %s: %s", v.ID, v.Outcome, inline(v.Reason, 1500))
	default:
		return v.Working(cmp.Or(v.Detail, "setting up"))
	}
}

// QueuedFor words why a queued run waits.
func (v View) QueuedFor() string {
	var why string
	switch v.WhyQueued {
	case queue.Held:
		why = "held: " + strings.TrimSuffix(v.Held, ".")
	case queue.NoService:
		why = "waits for the service, which is down"
	case queue.Paused:
		why = "the queue is paused until `resume all`"
	case queue.DailyCap:
		why = "the daily cap is reached"
		if v.Returning {
			why = "suspended at the daily cap"
		}
	case queue.After:
		why = v.waitsFor() + unlessEmpty(": %s", v.PreflightFailure)
	case queue.Base, queue.Setup:
		why = strings.TrimSuffix(v.PreflightFailure, ".")
	case queue.Ticket:
		why = "its ticket is being read"
	case queue.Blocked:
		why = "its issue is blocked by " + few(v.BlockedBy)
	case queue.Revising:
		why = "waits for another revision of its pull request"
	case queue.Unclaimed:
		why = cmp.Or(strings.TrimSuffix(v.PreflightFailure, "."), "waits for a machine to take it")
	case queue.NoShare:
		why = "waits for its machine to get a share of the daily cap"
	default:
		why = "waits for a slot"
	}
	if v.Urgent {
		return "urgent, " + why
	}
	return why
}

// waitsFor words what a run needs of those that it comes after.
func (v View) waitsFor() string {
	switch {
	case !v.Stacks:
		return "waits for the merge of " + v.awaited()
	case len(v.Awaits) > 1:
		return "waits for the merge of all but one of " + v.awaited()
	default:
		return "waits to be stacked on " + v.awaited()
	}
}

// awaited names the runs whose merges a run waits for.
func (v View) awaited() string {
	var names []string
	for _, a := range v.Awaits {
		names = append(names, a.ID+unlessEmpty(` "%s"`, a.Title)+unlessEmpty(" in %s", a.Repo)+unlessEmpty(" (%s)", a.PRURL))
	}
	return few(names)
}

// Relief words what lets runs go on from the daily cap, or returns "" if it is not reached.
func Relief(r queue.Relief) string {
	var raised []string
	if r.Cap > 0 {
		raised = append(raised, fmt.Sprintf("max_daily_cost is raised to %.2f or more", r.Cap))
	}
	if r.TokenCap > 0 {
		raised = append(raised, fmt.Sprintf("max_daily_tokens is raised to %d or more", r.TokenCap))
	}
	if len(raised) == 0 {
		return ""
	}
	return fmt.Sprintf("Runs go on when a tenth of the cap is free: by themselves at %s, or now if %s",
		r.At.Format("Mon 15:04 MST"), strings.Join(raised, " and "))
}

// Status words all that an asker needs to know of a run now.
func (v View) Status() string { return lines(v.outage(), v.status(), v.MachineNote()) }

func (v View) status() string {
	if v.AwaitsCancel() { // Its gate, or its place in the queue, no longer matters.
		return lines(v.Line(), v.subject())
	}
	switch v.State {
	case run.Waiting:
		return lines(v.Question(), unlessEmpty("It is %s.", v.Unconfined()), v.refusals())
	case run.Ended:
		return v.Result("")
	case run.Queued:
		if (v.Stuck() || v.WhyQueued == queue.Unclaimed) && v.PreflightFailure != "" {
			// No resume is offered: the run is checked again within a minute, and a resume would accept a changed login.
			return lines(v.Line(), "It waits at no cost, and starts by itself once that is mended.")
		}
		if v.Stuck() {
			return lines(v.Line(), "It starts by itself once that is mended. To try it now: "+v.commandTo("resume"))
		}
		if v.WhyQueued == queue.Blocked {
			return lines(v.Line(), "To start it all the same, ask for it again with: --after none "+v.ID)
		}
		if v.WhyQueued == queue.After {
			return lines(v.Line(), "To start it without that merge, ask for it again with: --after none "+v.ID)
		}
		return lines(v.Line(), Relief(v.Relief))
	case run.Working:
		return lines(v.Line(), v.description()+unlessEmpty("; %s", v.Unconfined()), v.refusals())
	case run.Following:
		return lines(v.Line(), strings.Join(v.PullFacts()[1:], "; "), v.stackNote(), v.description(), v.Repair())
	case run.Finishing:
		return lines(v.Line(), unlessEmpty("It is on %s.", v.Machine))
	default:
		return v.Line()
	}
}

// Question words what a waiting run asks of a person.
func (v View) Question() string { return v.question(v.howToAnswer()) }

// ChoiceQuestion is [View.Question] for a gate that comes with options, where a
// reply can only be one of them.
func (v View) ChoiceQuestion() string {
	return v.question("Choose an option. Request changes then asks you which. In a new message: " + v.Answers()[1])
}

func (v View) question(howToAnswer string) string {
	w := v.Wait
	if w.Gate == "" {
		return lines(v.Line(), v.subject(), block(w.Words, 2000), howToAnswer)
	}
	var summary, words, files, diff string
	if w.Words != "" {
		words = "The driver adds:\n" + block(w.Words, 1700)
	}
	if w.Summary != "" { // The summary gives way to the driver's words, since the artifact can be read elsewhere.
		summary = block(w.Summary, min(1900, 2800-len(words)))
	}
	if len(w.Artifacts) > 0 {
		files = inline(fmt.Sprintf("Artifacts: %s (in %s)", strings.Join(w.Artifacts, ", "), v.OnMachine(w.Dir)), 700)
	}
	if showsDiff(w.Gate) {
		diff = "To read the change: " + v.commandTo("diff")
	}
	return lines(v.Line(), v.subject(), summary, words, files, diff, howToAnswer)
}

// showsDiff reports whether a gate is judged by the run's diff.
func showsDiff(gate string) bool { return gate == "pre_pr" || gate == run.PushGate }

func (v View) howToAnswer() string {
	switch w := v.Wait; {
	case v.door == Shell:
		return "To answer:\n  " + strings.Join(v.Answers(), "\n  ")
	case v.door == MCP && w.Gate == "":
		return "Answer with steer_run, or end the run with cancel_run."
	case v.door == MCP:
		return fmt.Sprintf("Decide approve, changes or stop. With answer_gate, pass gate %s and seq %d.", w.Gate, w.Seq)
	case w.Gate == "":
		return "Reply with your answer, or send: " + strings.Join(v.Answers(), " | ")
	default:
		return "Reply approve, changes: <what>, or stop. In a new message: " + v.Answers()[0]
	}
}

// Answers returns the commands that answer a waiting run, the usual one first.
func (v View) Answers() []string {
	if v.Wait.Gate == "" {
		return []string{v.commandTo("steer") + " <answer>", v.commandTo("cancel")}
	}
	approve := v.commandTo("approve") + " " + v.Wait.Gate + unlessEmpty(" %.7s", v.Wait.Commit)
	return []string{approve, v.commandTo("changes") + " <what>", v.commandTo("stop")}
}

// heading begins a message that is about the factory as a whole.
func heading(text string) string { return program + ": " + text }

// listing words runs a line each, and says how many more there are.
func listing(title string, views []View, more int) string {
	all := []string{title}
	size := len(title)
	var unshown []View
	for i, v := range views {
		line := inline(v.Line(), 200+len(v.awaited()))
		if v.State != run.Queued && v.State != run.Starting || v.AwaitsCancel() {
			line += fmt.Sprintf(` · "%s" in %s`, inline(v.Title, 50), v.where())
		}
		size += len(line) + 1
		if size > maxMessage-100 {
			unshown = views[i:]
			more += len(unshown)
			break
		}
		all = append(all, line)
	}
	if more > 0 {
		all = append(all, fmt.Sprintf("…and %d more; ask for one with: status RUN", more))
	}
	if len(unshown) == 0 || unshown[0].door != MCP {
		return lines(all...)
	}
	// Some MCP clients show a model nothing but the text, so it names every run. It has no limit there.
	var others []string
	for _, v := range unshown {
		others = append(others, fmt.Sprintf("%s (%s)", v.ID, v.FactoryID))
	}
	return lines(all...) + "\nThe others: " + strings.Join(others, ", ")
}

// cappedSpend words the day's spend against the cap that it has reached.
func cappedSpend(load queue.Load) string {
	if load.Relief.Cap == 0 {
		return fmt.Sprintf("%s of %s tokens with no price", Count(load.DayUnpriced), Count(load.DayTokenCap))
	}
	return Dollars(load.DayCost) + " of " + Dollars(load.DayCap)
}

// Load words how busy the factory is, in a few words.
func Load(load queue.Load) string {
	text := fmt.Sprintf("%d of %d slots busy", load.Busy, load.Slots)
	if load.Slots == 0 {
		text = fmt.Sprintf("%d at work", load.Busy)
	}
	if load.Down != "" && Outage(load) == "" { // Otherwise the view has begun with that news.
		text += ", and the service is not running"
	}
	if load.Waiting > 0 {
		text += fmt.Sprintf(", %d waiting for a person", load.Waiting)
	}
	if load.Following > 0 {
		text += fmt.Sprintf(", %s followed", plural(load.Following, "pull request"))
	}
	if load.Queued > 0 {
		text += fmt.Sprintf(", %d queued", load.Queued)
	}
	if load.Stuck > 0 {
		text += fmt.Sprintf(", %d of which cannot start until something is mended", load.Stuck)
	}
	if load.Paused != "" {
		text += fmt.Sprintf(", paused until `resume all` (%s)", inline(load.Paused, 300))
	}
	if load.PoolDown != "" {
		text += ", " + briefCutOff(load)
	}
	if load.Capped {
		text += fmt.Sprintf(", stopped by the daily cap (%s in 24 h). %s", cappedSpend(load), Relief(load.Relief))
	}
	return text
}
