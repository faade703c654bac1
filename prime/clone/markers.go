package clone

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"feature-factory/prime/util/lazy"
)

// Some files are meant to have lines that look like conflict markers: a test's fixture, a guide to merging, a
// heading's underline. So only those count that a file has in excess of what the two sides of a merge gave it.

const usualMarkerSize = 7

// A marker is a line that begins as one of a conflict's does.
type marker struct {
	line int
	text string
}

// sign returns the run of like characters with which the marker begins.
func (m marker) sign() string {
	sign, _, _ := strings.Cut(m.text, " ")
	return sign
}

// isUnmistakable reports whether the marker has a label, as no rule or underline has.
func (m marker) isUnmistakable() bool {
	return m.text != m.sign() && (m.text[0] == '<' || m.text[0] == '>')
}

// markers returns the markers in each text file of a tree, by path.
func (g repo) markers(ctx context.Context, tree string) (map[string][]marker, error) {
	const pattern = "^((<{7,}|>{7,}|\\|{7,})( |\r?$)|={7,}\r?$)"
	listed, err := g.runUnbounded(ctx, "grep", "-z", "-n", "-I", "-E", "-e", pattern, tree, "--")
	if err != nil && !exitedWithOne(err) {
		return nil, err
	}
	found := map[string][]marker{}
	for listed != "" {
		// A match reads "TREE:PATH\0LINE\0TEXT\n".
		var path, number, text string
		path, listed, _ = strings.Cut(strings.TrimPrefix(listed, tree+":"), "\x00")
		number, listed, _ = strings.Cut(listed, "\x00")
		text, listed, _ = strings.Cut(listed, "\n")
		line, _ := strconv.Atoi(number) // Git always prints a number here.
		found[path] = append(found[path], marker{line, strings.TrimRight(text, " \r")})
	}
	return found, nil
}

// A markerBaseline has the markers, by path, of each tree that the session's head is compared with.
type markerBaseline struct {
	ours     map[string][]marker // the remote's branch
	theirs   map[string][]marker // the base, as far as it has been merged
	ancestor map[string][]marker // what those two share
	merged   map[string][]marker // what git makes of their merge by itself
}

// allowance returns how many markers with a sign a file may have, under any of its names.
func (c markerBaseline) allowance(sign string, names []string) int {
	most := func(tree map[string][]marker) (n int) {
		for _, name := range names {
			n = max(n, len(withSign(tree[name], sign)))
		}
		return n
	}
	ours, theirs := most(c.ours), most(c.theirs)
	return max(ours, theirs, ours+theirs-most(c.ancestor))
}

func withSign(markers []marker, sign string) []marker {
	return slices.DeleteFunc(slices.Clone(markers), func(m marker) bool { return m.sign() != sign })
}

// surplus returns a file's markers of each sign of which it has too many. names are its path, and any that it had before.
func (c markerBaseline) surplus(markers []marker, size int, names ...string) []marker {
	for _, tree := range []map[string][]marker{c.ours, c.theirs} {
		for _, others := range tree {
			if slices.Equal(markers, others) && slices.ContainsFunc(others, marker.isUnmistakable) { // The file is a copy.
				return nil
			}
		}
	}
	opening := strings.Repeat("<", usualMarkerSize)
	conflicted := len(withSign(c.merged[names[0]], opening)) > c.allowance(opening, names)
	var found []marker
	for _, char := range []string{"<", "|", "=", ">"} {
		sign := strings.Repeat(char, size)
		alike := withSign(markers, sign)
		if len(alike) > c.allowance(sign, names) && (conflicted || slices.ContainsFunc(alike, marker.isUnmistakable)) {
			found = append(found, alike...)
		}
	}
	slices.SortFunc(found, func(a, b marker) int { return cmp.Compare(a.line, b.line) })
	return found
}

// conflictMarkers returns a line such as "cart.go:12: <<<<<<< HEAD" for each that a session has left in head.
func (r Revision) conflictMarkers(ctx context.Context, from, head string, own change) ([]string, error) {
	clean := r.clean()
	inHead, err := clean.markers(ctx, head)
	if err != nil || len(inHead) == 0 {
		return nil, err
	}
	baseline, err := r.readBaseline(ctx, from, own)
	if err != nil {
		return nil, err
	}
	paths := slices.DeleteFunc(slices.Sorted(maps.Keys(inHead)), func(path string) bool {
		return slices.Equal(inHead[path], baseline.ours[path])
	})
	// This attribute is how git itself is told that a file is meant to have such lines.
	sizes, err := clean.attribute(ctx, head, "conflict-marker-size", paths)
	if err != nil {
		return nil, err
	}
	var lines []string
	for _, path := range paths {
		size, err := strconv.Atoi(sizes[path])
		if err != nil || size <= 0 || size > 1000 {
			size = usualMarkerSize
		}
		names := []string{path}
		if i := slices.IndexFunc(own.files, func(f fileChange) bool { return f.after == path }); i >= 0 {
			names = append(names, own.files[i].before)
		}
		for _, m := range baseline.surplus(inHead[path], size, names...) {
			lines = append(lines, fmt.Sprintf("%s:%d: %s", displayPath(path), m.line, m.text))
		}
	}
	return lines, nil
}

func (r Revision) readBaseline(ctx context.Context, from string, own change) (baseline markerBaseline, err error) {
	clean := r.clean()
	if baseline.ours, err = clean.markers(ctx, from); err != nil || own.merged == "" {
		return baseline, err
	}
	if baseline.theirs, err = clean.markers(ctx, own.merged); err != nil {
		return baseline, err
	}
	if baseline.merged, err = clean.markers(ctx, own.start); err != nil {
		return baseline, err
	}
	ancestor, err := clean.find(ctx, "merge-base", from, own.merged)
	if err != nil || ancestor == "" {
		return baseline, err
	}
	baseline.ancestor, err = clean.markers(ctx, ancestor)
	return baseline, err
}

// conflictedPointers returns a line for each file in Git LFS whose content is a conflict between two of its
// pointers. That is what a merge leaves in the work tree, and `git add` stores it as it would any content.
func (r Revision) conflictedPointers(ctx context.Context, head string, own change) ([]string, error) {
	if own.merged == "" {
		return nil, nil
	}
	entries, err := r.clean().entries(ctx, head)
	if err != nil {
		return nil, err
	}
	changed := map[string]bool{}
	for _, f := range own.files {
		changed[f.after] = true
	}
	pointers, err := r.clean().pointers(ctx, slices.DeleteFunc(entries, func(e entry) bool { return !changed[e.path] }))
	var lines []string
	for _, p := range pointers {
		if info, err := os.Stat(p.in(r.cleanDir())); err != nil || info.Size() > 4*longestPointer {
			continue
		}
		content, _ := os.ReadFile(p.in(r.cleanDir())) // What cannot be read cannot be uploaded either.
		if pointerConflict.Matches(string(content)) {
			lines = append(lines, displayPath(p.path)+": its content is the conflict between its two pointers of Git LFS")
		}
	}
	return lines, err
}

const pointerConflict lazy.Regexp = `(?m)^<{7,} .*\noid sha256:`
