package wording

import (
	"fmt"
	"slices"
	"strings"

	"feature-factory/prime/desk"
	"feature-factory/prime/util/clip"
)

// Notes words what an ask has done that its runs' status would not show, a line each. It is "" for nothing.
func Notes(admissions []desk.Admission) string {
	var notes []string
	if slices.ContainsFunc(admissions, func(a desk.Admission) bool { return a.Shared }) {
		notes = append(notes, "The words with the tickets go to each run's driver.")
	}
	for _, a := range admissions {
		if len(a.Dependants) > 0 {
			notes = append(notes, fmt.Sprintf("Queued again, to come after %s: %s", a.Run, few(a.Dependants)))
		}
		if a.Unstacked {
			const format = "--stack has no effect while %s comes after no other run. Name one with --after, or ask for several tickets."
			notes = append(notes, fmt.Sprintf(format, a.Run))
		}
		if what := changed(a.Changed); what != "" {
			notes = append(notes, a.Run+" changed: "+what)
		}
	}
	return clip.Head(strings.Join(notes, "\n"), 600)
}

// Noted returns a message with its [Notes].
func (d Door) Noted(message, notes string) string {
	if d == MCP { // MCP has no limit on length, and its batch names every run.
		return strings.TrimSpace(message + "\n" + notes)
	}
	return lines(message, notes)
}

func changed(c desk.Amendment) string {
	var all []string
	add := func(applies bool, what string) {
		if applies {
			all = append(all, what)
		}
	}
	add(len(c.After) > 0, "it now waits for the merge of "+strings.Join(c.After, ", ")+" (--after none undoes that)")
	add(c.Freed, "it no longer waits for a merge")
	add(c.Stacked, "it is now stacked on the run that it comes after")
	add(c.Lowered, "its caps are now lower")
	add(c.Urgent, "it is now urgent")
	add(c.Follow.Until != "", "it now goes on until "+string(c.Follow.Until))
	add(c.Follow.Reviewer != "", "its reviewer is now "+inline(c.Follow.Reviewer, 64))
	return strings.Join(all, "; ")
}
