package wording

import (
	"fmt"
	"slices"
	"strings"

	"feature-factory/prime/desk"
	"feature-factory/prime/supervisor"
)

// DiffHeading words what a run's diff is of, and what it leaves out.
func (v View) DiffHeading(w desk.Work) string {
	var what string
	switch w.Source {
	case supervisor.FromSandbox:
		what = "its sandbox against " + v.Base
	case supervisor.FromCommits:
		what = "the commits in its sandbox against " + v.Base
	case supervisor.FromBranch:
		what = v.Branch + " in the checkout against " + v.Base
	case supervisor.FromClone:
		what = "its clone against the pull request's head"
	case supervisor.FromCheck:
		what = "its change to the pull request, as it was checked"
	}
	if w.Path != "" {
		what = inline(w.Path, 200) + " in " + what
	}
	parts := []string{v.ID + " diff: " + what}
	switch {
	case w.Patch != "" || w.Cut:
	case w.Source == supervisor.FromBranch:
		parts = append(parts, fmt.Sprintf("%s has all of it by now. See %s", v.Base, v.PRURL))
	default:
		parts = append(parts, "Nothing has changed.")
	}
	if len(w.Uncommitted) > 0 {
		parts = append(parts, "The patch ends with edits that are not committed, and so will not be pushed: "+few(inlineAll(w.Uncommitted, 60)))
	}
	if len(w.Unmerged) > 0 {
		parts = append(parts, "Slices not merged into it yet: "+few(inlineAll(w.Unmerged, 60)))
	}
	if len(w.Revised) > 0 {
		parts = append(parts, "This may lack what its revisions have pushed since. For that: "+v.door.diffs(w.Revised))
	}
	if w.Revising != "" {
		parts = append(parts, "A revision works on it now: "+v.door.command("diff "+w.Revising))
	}
	return strings.Join(parts, "\n")
}

// diffs spells the commands that show the last few of some revisions.
func (d Door) diffs(ids []string) string {
	const shown = 8
	var commands []string
	for _, id := range ids[max(len(ids)-shown, 0):] {
		commands = append(commands, d.command("diff "+id))
	}
	if len(ids) > shown {
		commands = append(commands, fmt.Sprintf("and %d earlier ones", len(ids)-shown))
	}
	return strings.Join(commands, ", ")
}

// DiffCut says how to get more of a patch that is cut.
func (v View) DiffCut(w desk.Work) string {
	switch {
	case w.Path == "" || strings.Contains(w.Stat, "\n"):
		return "The patch is cut. For one file: " + v.commandTo("diff") + " PATH"
	case v.door != Shell:
		return "The patch is cut. For more, in a shell: " + Shell.command("diff "+v.ID+" PATH")
	default:
		return "The patch is cut. Read the rest with git."
	}
}

// Diff words a run's work with as much of its patch as the door has room for, and
// returns that part of the work, safe to show.
func (v View) Diff(w desk.Work) (string, desk.Work) {
	room, parts := v.door.room(), []string{v.DiffHeading(w)}
	w.Path, w.Stat, w.Patch, w.Unmerged = verbatim(w.Path), Plain(w.Stat), v.door.Code(w.Patch), inlineAll(w.Unmerged, 120)
	if w.Uncommitted = inlineAll(w.Uncommitted, 200); w.Stat != "" {
		parts = append(parts, quote(briefStat(w.Stat, room/3)))
	}
	room -= len(strings.Join(parts, "\n")) + len(v.DiffCut(w)) + len("\nPatch:\n\n")
	fitting := 0
	for line := range strings.Lines(w.Patch) {
		if room -= len("> ") + len(line); room < 0 {
			break
		}
		fitting += len(line)
	}
	if w = w.Head(fitting); w.Patch != "" {
		parts = append(parts, "Patch:", quote(w.Patch))
	}
	if w.Cut {
		parts = append(parts, v.DiffCut(w))
	}
	return strings.Join(parts, "\n"), w
}

// briefStat drops a stat's padding, which a phone would wrap, and then its last files. The line of sums stays.
func briefStat(stat string, limit int) string {
	rows := strings.Split(stat, "\n")
	if most := limit / len("> \n"); len(rows) > most { // more could not fit however short
		rows = slices.Delete(rows, most, len(rows)-1)
	}
	rows = inlineAll(rows, minLine)
	for len(rows) > 2 && len(quote(strings.Join(rows, "\n"))) > limit {
		rows = slices.Replace(rows, len(rows)-3, len(rows)-1, "…")
	}
	return strings.Join(rows, "\n")
}
