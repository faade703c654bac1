package wording

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"feature-factory/prime/clone"
	"feature-factory/prime/desk"
	"feature-factory/prime/util/shell"
	"feature-factory/prime/workspace"
)

// DiffHeading words what a run's diff is of, its totals, and what it leaves out for other reasons than room.
func (v View) DiffHeading(w desk.Work) string {
	var what string
	switch w.Source {
	case workspace.FromSandbox:
		what = "its sandbox against " + v.Base
	case workspace.FromCommits:
		what = "the commits in its sandbox against " + v.Base
	case workspace.FromBranch:
		what = v.Branch + " in its checkout against " + v.Base
	case workspace.FromClone:
		what = "its clone against the pull request's head"
	case workspace.FromCheck:
		what = "its change to the pull request, as it was checked"
	}
	if w.Path != "" {
		what = inline(w.Path, 200) + " in " + what
	}
	if w.Commit != "" {
		what += fmt.Sprintf(", at commit %.7s", w.Commit)
	}
	parts := []string{v.ID + " diff: " + what}
	switch {
	case w.Totals.Files > 0:
		parts = append(parts, w.Totals.String())
	case len(w.Uncommitted) > 0:
		parts = append(parts, "No change is committed.")
	case w.Source == workspace.FromBranch:
		parts = append(parts, fmt.Sprintf("%s has all of it by now. See %s", v.Base, v.PRURL))
	default:
		parts = append(parts, "Nothing has changed.")
	}
	files := w.Changes()
	if withheld := files.Paths(func(f clone.File) bool { return f.Withheld }); len(withheld) > 0 {
		const note = "The changes to %s are not shown, since they may hold a secret whose value is no longer known. %s"
		parts = append(parts, fmt.Sprintf(note, plural(len(withheld), "file"), v.whereToRead()))
	}
	if redacted := files.Paths(func(f clone.File) bool { return f.Redacted }); len(redacted) > 0 {
		parts = append(parts, "A secret is shown as [redacted], but the files themselves hold it: "+fewPaths(redacted))
	}
	if len(w.Uncommitted) > 0 {
		const note = "The patch ends with edits that are not committed, and so will not be pushed: "
		parts = append(parts, note+fewPaths(w.Uncommitted))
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

// whereToRead says where all of a run's work can be read as it is.
func (v View) whereToRead() string {
	switch {
	case v.Sandbox != "":
		return "Read them with git, in " + v.OnMachine(inline(v.Sandbox, 300))
	case v.PRURL != "":
		return "See " + v.PRURL
	default:
		return "Read them with git."
	}
}

// maxPath is how many bytes of a path are shown within a sentence.
const maxPath = 60

func fewPaths(paths []string) string { return few(inlineAll(paths, maxPath)) }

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

// DiffCut says what a patch that is cut lacks, and how to get more. It goes above the list and the patch.
func (v View) DiffCut(w desk.Work) string {
	cut := w.Changes().Cut()
	text := "The patch is cut."
	if len(cut) > 0 {
		text = fmt.Sprintf("The patch is cut: it lacks some or all of %s (%s).", plural(len(cut), "file"), fewPaths(cut))
	}
	if w.Unlisted > 0 {
		text += fmt.Sprintf(" Only its start was stored, so the list lacks %s too.", plural(w.Unlisted, "file"))
	}
	switch {
	case w.Path == "" || len(w.Files) > 1:
		return text + " For one file or folder: " + v.commandTo("diff") + " PATH"
	case v.door != Shell:
		return text + " For more, in a shell: " + Shell.command("diff "+v.ID+" PATH")
	default:
		return text + " Read the rest with git."
	}
}

// Patch returns a run's patch for a file of its own. One that lacks anything begins
// with the totals, what it lacks, and the list of files, which git passes over.
func (v View) Patch(w desk.Work) string {
	if !w.Cut && !slices.ContainsFunc(w.Files, func(f desk.WorkFile) bool { return f.Withheld }) {
		return w.Patch
	}
	parts := []string{v.DiffHeading(w)}
	if w.Cut {
		parts = append(parts, v.DiffCut(w))
	}
	return strings.Join(append(parts, w.Stat, "", w.Patch), "\n")
}

// quoteCost is what [quote] adds to each line.
const quoteCost = len("> ")

// Diff words a run's work with as much of its patch as the door has room for, and returns that part of the work,
// safe to show. The totals are always whole. So is the list of files, unless it is longer than a message on the mesh.
func (v View) Diff(w desk.Work) (string, desk.Work) {
	files := w.Changes()
	for i := range files {
		files[i].Patch = v.door.Code(files[i].Patch)
	}
	heading := v.DiffHeading(w)
	room := v.door.room() - len(heading) - len("\n\nPatch:\n")
	listed := len(files)
	if uncut := v.door.fileList(files); w.Cut || len(uncut)+len(quote(files.Patch())) > room {
		listed, room = v.makeRoom(w, files, room)
		files = files.Fit(room, quoteCost)
	}
	w = w.With(files)

	parts := []string{heading}
	if w.Cut {
		parts = append(parts, v.DiffCut(w))
	}
	if listed < len(files) {
		parts = append(parts, v.listCut(w, len(files)-listed))
	}
	if listed > 0 {
		parts = append(parts, v.door.fileList(files[:listed]))
	}
	if w.Patch != "" {
		parts = append(parts, "Patch:", quote(w.Patch))
	}

	w.Path = verbatim(w.Path)
	w.Stat = v.door.Code(w.Stat)
	w.Uncommitted = inlineAll(w.Uncommitted, math.MaxInt)
	w.Unmerged = inlineAll(w.Unmerged, 120)
	return strings.Join(parts, "\n"), w
}

// makeRoom returns how many of the files a message that is cut can list, and how much of room that leaves for the patch.
func (v View) makeRoom(w desk.Work, files clone.Files, room int) (listed, left int) {
	// Which files are cut depends on the room, so it is reckoned as if all were, and the longest paths were named.
	allCut := slices.Clone(files)
	for i := range allCut {
		allCut[i].Cut = true
	}
	longestFirst := slices.Clone(allCut)
	slices.SortFunc(longestFirst, func(a, b clone.File) int { return len(b.Path) - len(a.Path) })
	room -= len(v.DiffCut(w.With(longestFirst))) + 1

	list := len(v.door.fileList(allCut))
	switch {
	case v.door != Mesh: // There is no hard limit, so a long list does not take the patch's place.
		return len(files), max(room-list, room/2)
	case list <= room:
		return len(files), room - list
	}
	room -= len(v.listCut(w, len(files))) + 1
	used := 0
	for listed < len(files) {
		row := len(v.door.fileList(allCut[listed:listed+1])) + 1
		if used+row > room/2 {
			break
		}
		used += row
		listed++
	}
	return listed, room - used
}

// listCut says how many files a message leaves out of its list, and where the whole list is.
func (v View) listCut(w desk.Work, omitted int) string {
	command := "diff " + v.ID
	if w.Path != "" {
		command += " " + shell.Quote(inline(w.Path, 200))
	}
	return fmt.Sprintf("This list leaves out %d of the %d files. For the whole list, in a shell: %s",
		omitted, len(w.Files), Shell.command(command))
}

// fileList quotes a line for each file.
func (d Door) fileList(files clone.Files) string {
	rows := files.Rows()
	for i, row := range rows {
		rows[i] = strings.TrimPrefix(row, " ")
	}
	return quote(d.Code(strings.Join(rows, "\n")))
}
