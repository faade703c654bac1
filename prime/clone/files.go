package clone

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"feature-factory/prime/util/clip"
)

// A File is one file's part of a diff. Its counts are git's, however little of its patch is kept.
type File struct {
	Path        string `json:"path"`
	RenamedFrom string `json:"renamed_from,omitempty"`
	Added       int    `json:"added"`
	Removed     int    `json:"removed"`
	Binary      bool   `json:"binary,omitempty"`

	Uncommitted bool `json:"uncommitted,omitempty"` // these edits are not among the commits that the diff is of
	Cut         bool `json:"cut,omitempty"`         // Patch is only the start, or is left out, for lack of room
	Redacted    bool `json:"redacted,omitempty"`    // a secret is hidden in Patch
	Withheld    bool `json:"withheld,omitempty"`    // Patch is left out, since it may hold a secret that could not be hidden

	Patch string `json:"-"` // whole lines, from "diff --git" on
}

// Files are the files of a diff, in git's order.
type Files []File

// Totals sum up a diff.
type Totals struct {
	Files   int `json:"files"`
	Added   int `json:"added"`
	Removed int `json:"removed"`
}

// String formats the totals as git does.
func (t Totals) String() string {
	text := counted(t.Files, "file") + " changed"
	if t.Added > 0 {
		text += ", " + counted(t.Added, "insertion") + "(+)"
	}
	if t.Removed > 0 {
		text += ", " + counted(t.Removed, "deletion") + "(-)"
	}
	return text
}

// ParseTotals reads what [Totals.String] or git's --shortstat has printed.
func ParseTotals(text string) Totals {
	var t Totals
	for part := range strings.SplitSeq(text, ",") {
		number, noun, _ := strings.Cut(strings.TrimSpace(part), " ")
		n, _ := strconv.Atoi(number) // What is not a number counts as zero.
		switch {
		case strings.HasPrefix(noun, "file"):
			t.Files = n
		case strings.HasPrefix(noun, "insertion"):
			t.Added = n
		case strings.HasPrefix(noun, "deletion"):
			t.Removed = n
		}
	}
	return t
}

func counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Totals sums up the files, without those that are Uncommitted.
func (files Files) Totals() Totals {
	var t Totals
	for _, f := range files {
		if !f.Uncommitted {
			t.Files++
			t.Added += f.Added
			t.Removed += f.Removed
		}
	}
	return t
}

// Paths returns the paths of the files that satisfy wanted.
func (files Files) Paths(wanted func(File) bool) []string {
	var paths []string
	for _, f := range files {
		if wanted(f) {
			paths = append(paths, f.Path)
		}
	}
	return paths
}

// Cut returns the paths of the files that are Cut.
func (files Files) Cut() []string {
	return files.Paths(func(f File) bool { return f.Cut })
}

// Patch joins what is kept of the files' patches.
func (files Files) Patch() string {
	var patch strings.Builder
	for _, f := range files {
		patch.WriteString(f.Patch)
	}
	return patch.String()
}

// leastShare is the fewest bytes of a long patch that are worth showing.
const leastShare = 1000

// Fit returns all the files, with patches that together have at most limit bytes. Each
// line counts for lineCost more, for a caller that quotes it. The longest are cut first.
func (files Files) Fit(limit, lineCost int) Files {
	sizes := make([]int, len(files))
	for i, f := range files {
		sizes[i] = len(f.Patch) + lineCost*strings.Count(f.Patch, "\n")
		if f.Cut && f.Patch != "" { // Only its start is left, but it must still count as a long file.
			sizes[i] = math.MaxInt
		}
	}
	fitted := slices.Clone(files)
	for i, share := range clip.Shares(sizes, limit, leastShare) {
		if share < sizes[i] {
			fitted[i].cutTo(share, lineCost)
		}
	}
	return fitted
}

// cutTo keeps as many whole lines of the patch as fit. A header alone is not kept.
func (f *File) cutTo(limit, lineCost int) {
	end := 0
	for line := range strings.Lines(f.Patch) {
		limit -= len(line) + lineCost
		if limit < 0 {
			break
		}
		end += len(line)
	}
	if end == len(f.Patch) {
		return
	}
	f.Cut = true
	f.Patch = strings.Clone(f.Patch[:end])
	if !strings.Contains(f.Patch, hunkStart) {
		f.Patch = ""
	}
}

// A Collector gathers any number of files in bounded memory.
type Collector struct {
	Limit int // bytes of all patches together

	files Files
	size  int
}

// Add takes the next file.
func (c *Collector) Add(f File) {
	c.files = append(c.files, f)
	c.size += len(f.Patch)
	if c.size > c.Limit+8*fileLimit {
		c.files = c.Files()
		c.size = c.Limit
	}
}

// Files returns every file that was added, fitted to the limit.
func (c *Collector) Files() Files { return c.files.Fit(c.Limit, 0) }

// These are the parts of a [File.Row].
const (
	renameMark = " => "
	countsMark = " | "
	binaryNote = " (binary)"
	cutNote    = " (cut)"
)

// Row formats the file as one line of a list, such as " api/orders.go | +12 -3".
func (f File) Row() string {
	row := " "
	if f.RenamedFrom != "" {
		row += quoteName(f.RenamedFrom) + renameMark
	}
	row += fmt.Sprintf("%s%s+%d -%d", quoteName(f.Path), countsMark, f.Added, f.Removed)
	if f.Binary {
		row += binaryNote
	}
	if f.Uncommitted {
		row += " (not committed)"
	}
	if f.Withheld {
		row += " (not shown)"
	}
	if f.Cut {
		row += cutNote
	}
	return row
}

// quoteName quotes a path that could pass for another part of a row, or for another row.
func quoteName(path string) string {
	unprintable := strings.ContainsFunc(path, func(r rune) bool { return !strconv.IsPrint(r) }) || !utf8.ValidString(path)
	if unprintable || strings.HasPrefix(path, `"`) || strings.Contains(path, "|") || strings.Contains(path, "=>") {
		return strconv.Quote(path)
	}
	return path
}

// Rows returns a line for each file.
func (files Files) Rows() []string {
	rows := make([]string, len(files))
	for i, f := range files {
		rows[i] = f.Row()
	}
	return rows
}
