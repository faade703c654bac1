package web

import (
	"context"
	"fmt"
	"strings"

	godiff "github.com/sourcegraph/go-diff/diff"

	"feature-factory/cmd/feature-factory/control"
	"feature-factory/mesh/wording"
	"feature-factory/prime/clone"
	"feature-factory/prime/desk"
	"feature-factory/prime/util/clip"
)

// These limit how much of a diff a page has. Every file is listed, and the rest of its lines are a link away.
const (
	maxLines     = 3000   // This is for all files together.
	maxFileLines = 400    // This is for one file among others.
	maxLoneLines = 10_000 // This is for the only file of a page.
	leastLines   = 20     // Fewer lines of a long file are not worth showing.
	maxLineBytes = 2000
)

// A diff is a run's work, laid out by file.
type diff struct {
	desk.Work
	Run, Title string
	Heading    string // This says what the diff is of, its totals, and what it leaves out.
	Problem    string // If set, this says why it cannot be shown.

	Files          []file
	Added, Removed int // These are git's totals, which count the lines that are not shown too.
	Shortened      int // This many of the files are not shown whole.
}

// A file is one file's part of a diff.
type file struct {
	Path           string
	Notes          []string // These say that it is new, renamed, binary, of another mode or not committed.
	Added, Removed int
	Lines          []line
	Omitted        int    // The reply had this many more lines.
	Clipped        bool   // One of its lines is cut.
	Cut            bool   // The reply had only the start of its patch, or none.
	Problem        string // If set, this says why its lines cannot be laid out.
}

// Shortened reports whether the page has less than the whole of the file's changes, for lack of room.
func (f file) Shortened() bool { return f.Omitted > 0 || f.Clipped || f.Cut || f.Problem != "" }

// A line is a line of code, or the head of a hunk.
type line struct {
	Kind     string // It is "add", "del" or "hunk", or empty for context.
	Old, New int32  // These are its line numbers, with 0 on a side that lacks it.
	Text     string
}

func readDiff(ctx context.Context, c *control.Client, run, path string) (*diff, error) {
	reply, err := c.Do(ctx, desk.Command{Verb: desk.Diff, Run: run, Text: path})
	if err != nil {
		return nil, err
	}
	v := wording.Shell.View(reply.Runs[0])
	d := layOut(*reply.Work)
	d.Run = v.ID
	d.Title = v.Title
	// The heading names the driver's files, so it has no links. The template has those to the revisions.
	own := *reply.Work
	own.Revised = nil
	own.Revising = ""
	d.Heading = strings.TrimPrefix(v.DiffHeading(own), v.ID+" diff: ")
	return d, nil
}

// layOut parses each file's patch, and shares the page's lines out among the files.
func layOut(w desk.Work) *diff {
	d := &diff{Work: w, Added: w.Totals.Added, Removed: w.Totals.Removed}
	room, most := maxLines, maxFileLines
	if len(w.Files) == 1 {
		room = maxLoneLines
		most = maxLoneLines
	}
	var wanted []int
	for _, changed := range w.Changes() {
		f := newFile(changed)
		d.Files = append(d.Files, f)
		wanted = append(wanted, min(len(f.Lines), most))
	}
	for i, share := range clip.Shares(wanted, room, leastLines) {
		f := &d.Files[i]
		f.keep(share)
		if f.Shortened() {
			d.Shortened++
		}
	}
	return d
}

// keep leaves the file its first n lines, and makes them safe to show.
func (f *file) keep(n int) {
	f.Omitted = len(f.Lines) - n
	f.Lines = f.Lines[:n]
	for i, l := range f.Lines {
		f.Clipped = f.Clipped || len(l.Text) > maxLineBytes
		f.Lines[i].Text = wording.Shell.Code(clip.Head(l.Text, maxLineBytes))
	}
}

func newFile(changed clone.File) file {
	f := file{Path: changed.Path, Added: changed.Added, Removed: changed.Removed, Cut: changed.Cut}
	parts, err := godiff.ParseMultiFileDiffOptions([]byte(changed.Patch), godiff.ParseOptions{KeepCR: true})
	if err != nil {
		f.Problem = err.Error()
	}
	for _, part := range parts { // A file that becomes a link has two parts.
		for _, header := range part.Extended {
			if word, _, _ := strings.Cut(header, " "); word == "new" || word == "old" || word == "deleted" {
				f.Notes = append(f.Notes, strings.TrimSuffix(header, " file mode 100644"))
			}
		}
		for _, h := range part.Hunks {
			f.Lines = append(f.Lines, linesOf(h)...)
		}
	}
	f.Notes = append(f.Notes, notesOn(changed)...)
	return f
}

// notesOn returns what is to be said of a file even if none of its patch is there.
func notesOn(f clone.File) []string {
	var notes []string
	if f.RenamedFrom != "" {
		notes = append(notes, "rename from "+f.RenamedFrom)
	}
	if f.Binary {
		notes = append(notes, "binary")
	}
	if f.Uncommitted {
		notes = append(notes, "not committed")
	}
	if f.Redacted {
		notes = append(notes, "holds a secret")
	}
	if f.Withheld {
		notes = append(notes, "not shown")
	}
	return notes
}

func linesOf(h *godiff.Hunk) []line {
	before, after := h.OrigStartLine, h.NewStartLine
	head := fmt.Sprintf("@@ -%d,%d +%d,%d @@ %s", before, h.OrigLines, after, h.NewLines, h.Section)
	lines := []line{{Kind: "hunk", Text: head}}
	for text := range strings.Lines(string(h.Body)) {
		code := strings.TrimRight(text[1:], "\r\n")
		switch text[0] {
		case '+':
			lines = append(lines, line{Kind: "add", New: after, Text: code})
			after++
		case '-':
			lines = append(lines, line{Kind: "del", Old: before, Text: code})
			before++
		default:
			lines = append(lines, line{Old: before, New: after, Text: code})
			before++
			after++
		}
	}
	return lines
}
