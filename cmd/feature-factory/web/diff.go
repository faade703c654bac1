package web

import (
	"context"
	"fmt"
	"strings"

	godiff "github.com/sourcegraph/go-diff/diff"

	"feature-factory/cmd/feature-factory/control"
	"feature-factory/mesh/wording"
	"feature-factory/prime/desk"
	"feature-factory/prime/util/clip"
)

// How much of a diff a page has. The rest is a link away.
const (
	maxFiles     = 300
	maxLines     = 3000
	maxFileLines = 400    // among other files
	maxLoneLines = 10_000 // of the only file
	maxLineBytes = 2000
)

// A diff is a run's work, laid out by file.
type diff struct {
	desk.Work
	Run, Title string
	Heading    string // what it is of, and what it leaves out
	Problem    string // why it, or the rest of it, cannot be shown

	Files          []file
	Added, Removed int
}

// A file is one file's part of a diff.
type file struct {
	Path           string
	Notes          []string // that it is new, renamed, binary or of another mode
	Added, Removed int
	Lines          []line
	Omitted        int  // lines after those
	Clipped        bool // one of its lines is cut
}

// A line is a line of code, or the head of a hunk.
type line struct {
	Kind     string // "add", "del", "hunk", or "" for context
	Old, New int32  // its numbers; 0 on a side that lacks it
	Text     string
}

func readDiff(ctx context.Context, c *control.Client, run, path string) (*diff, error) {
	reply, err := c.Do(ctx, desk.Command{Verb: desk.Diff, Run: run, Text: path})
	if err != nil {
		return nil, err
	}
	v, d := wording.Shell.View(reply.Runs[0]), layOut(*reply.Work)
	d.Run, d.Title, d.Heading = v.ID, v.Title, strings.TrimPrefix(v.DiffHeading(*reply.Work), v.ID+" diff: ")
	return d, nil
}

func layOut(w desk.Work) *diff {
	d := &diff{Work: w}
	files, err := godiff.ParseMultiFileDiffOptions([]byte(w.Patch), godiff.ParseOptions{KeepCR: true})
	if err != nil {
		d.Problem = "it cannot be laid out by file: " + err.Error()
	}
	room, each := maxLines, maxFileLines
	if len(files) == 1 {
		room, each = maxLoneLines, maxLoneLines
	}
	for i, parsed := range files {
		f := newFile(parsed, min(room, each))
		d.Added, d.Removed, room = d.Added+f.Added, d.Removed+f.Removed, room-len(f.Lines)
		if i < maxFiles {
			d.Files = append(d.Files, f)
		} else {
			d.Cut = true
		}
	}
	return d
}

func newFile(parsed *godiff.FileDiff, room int) file {
	f := file{Path: strings.TrimPrefix(parsed.NewName, "b/")}
	if parsed.NewName == "/dev/null" {
		f.Path = strings.TrimPrefix(parsed.OrigName, "a/")
	}
	for _, header := range parsed.Extended {
		switch word, _, _ := strings.Cut(header, " "); {
		case word == "Binary":
			f.Notes = append(f.Notes, "binary")
		case word != "diff" && word != "index" && word != "similarity" && !strings.HasPrefix(header, "rename to "):
			f.Notes = append(f.Notes, strings.TrimSuffix(header, " file mode 100644"))
		}
	}
	add := func(l line) {
		if len(f.Lines) >= room {
			f.Omitted++
			return
		}
		l.Text, f.Clipped = wording.Shell.Code(clip.Head(l.Text, maxLineBytes)), f.Clipped || len(l.Text) > maxLineBytes
		f.Lines = append(f.Lines, l)
	}
	for _, h := range parsed.Hunks {
		before, after := h.OrigStartLine, h.NewStartLine
		add(line{Kind: "hunk", Text: fmt.Sprintf("@@ -%d,%d +%d,%d @@ %s", before, h.OrigLines, after, h.NewLines, h.Section)})
		for text := range strings.Lines(string(h.Body)) {
			switch code := strings.TrimRight(text[1:], "\r\n"); text[0] {
			case '+':
				add(line{Kind: "add", New: after, Text: code})
				after, f.Added = after+1, f.Added+1
			case '-':
				add(line{Kind: "del", Old: before, Text: code})
				before, f.Removed = before+1, f.Removed+1
			default:
				add(line{Old: before, New: after, Text: code})
				before, after = before+1, after+1
			}
		}
	}
	return f
}
