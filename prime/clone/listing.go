package clone

import (
	"bufio"
	"context"
	"fmt"
	"strconv"
	"strings"
)

// A listing is a diff as one text, for a person to read and for git to apply. It has the
// totals, a note if it is cut, a row for every file, an empty line, and then the patch.

// listingLimit is how many bytes of the patch a revision's listing has.
const listingLimit = 1_000_000

// Listing returns the files as a listing, or "" if there are none.
func (files Files) Listing() string {
	if len(files) == 0 {
		return ""
	}
	lines := []string{files.Totals().String()}
	if cut := len(files.Cut()); cut > 0 {
		const note = "The patch is cut: it lacks some or all of %s, marked (cut) in this list."
		lines = append(lines, fmt.Sprintf(note, counted(cut, "file")))
	}
	lines = append(lines, files.Rows()...)
	return strings.Join(lines, "\n") + "\n\n" + files.Patch()
}

// listing returns the listing of what differs between two commits or trees.
func (g repo) listing(ctx context.Context, from, to string) (string, error) {
	collector := Collector{Limit: listingLimit}
	err := g.eachFile(ctx, collector.Add, from, to)
	return collector.Files().Listing(), err
}

// ParseListing reads a listing. It also reads a bare patch, which is what earlier releases stored in
// a run's folder. If such a patch was cut, the files after the cut are missing, and complete is false.
func ParseListing(text string) (files Files, complete bool) {
	var listed Files
	cutShort := false
	if strings.HasPrefix(text, fileStart) {
		text, _, cutShort = strings.Cut(text, "\n[The diff is cut here")
	} else {
		var head string
		head, text, _ = strings.Cut(text, "\n\n")
		for line := range strings.SplitSeq(head, "\n") {
			if row, ok := strings.CutPrefix(line, " "); ok {
				listed = append(listed, parseRow(row))
			}
		}
	}
	if cutShort {
		text = text[:strings.LastIndexByte(text, '\n')+1]
	}
	// A string cannot fail to be read.
	_ = attachPatches(listed, bufio.NewReader(strings.NewReader(text)), func(f File) { files = append(files, f) })
	if cutShort && len(files) > 0 {
		files[len(files)-1].Cut = true
	}
	return files, !cutShort
}

// parseRow reads a [File.Row] from its first name on.
func parseRow(row string) File {
	var f File
	f.Path, row = cutName(row)
	if renamed, ok := strings.CutPrefix(row, renameMark); ok {
		f.RenamedFrom = f.Path
		f.Path, row = cutName(renamed)
	}
	_, _ = fmt.Sscanf(strings.TrimPrefix(row, countsMark), "+%d -%d", &f.Added, &f.Removed) // A damaged row still names its file.
	f.Binary = strings.Contains(row, binaryNote)
	f.Cut = strings.Contains(row, cutNote)
	return f
}

// cutName splits off the path at the start of row.
func cutName(row string) (path, rest string) {
	if quoted, err := strconv.QuotedPrefix(row); err == nil && row[0] == '"' {
		return unquote(quoted), row[len(quoted):]
	}
	path, _, _ = strings.Cut(row, countsMark)
	path, _, _ = strings.Cut(path, renameMark)
	return path, row[len(path):]
}
