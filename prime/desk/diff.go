package desk

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"feature-factory/prime/redact"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/supervisor"
	"feature-factory/prime/util/clip"
)

const (
	maxPatch = 1 << 20 // bytes in a reply
	// maxSearched is how much of a patch is searched for one path, which may come after a huge generated file.
	maxSearched = 32 << 20
	maxStat     = 50 // files, as in git's own
	// diffLimit is short because, on the mesh, a later command for the same run waits its turn.
	diffLimit = 30 * time.Second
)

// Work is what a run has changed so far. Its text is redacted, but is a model's.
type Work struct {
	Source supervisor.Source `json:"source"`
	Path   string            `json:"path,omitempty"` // the file or folder that was asked for; "" is all
	Stat   string            `json:"stat"`           // a line for each of the first files
	Patch  string            `json:"patch"`          // "" if nothing has changed
	Cut    bool              `json:"cut,omitempty"`  // Patch is only the start

	// Uncommitted names the first files whose edits end the patch at the last gate. Approving does not push those edits.
	Uncommitted []string `json:"uncommitted,omitempty"`

	Unmerged []string `json:"unmerged_slices,omitempty"` // whose work is not in it yet
	Revised  []string `json:"revised_by,omitempty"`      // the revisions that have since moved the pull request
	Revising string   `json:"revising,omitempty"`        // the one that works on it now
}

// Head returns the work with no more whole lines of its patch than fit in limit bytes.
func (w Work) Head(limit int) Work {
	if len(w.Patch) > limit {
		w.Patch, w.Cut = w.Patch[:max(limit, 0)], true
	}
	if w.Cut {
		w.Patch = w.Patch[:strings.LastIndexByte(w.Patch, '\n')+1]
	}
	return w
}

func (d Desk) diff(ctx context.Context, c call) (Reply, error) {
	r, limit := c.run, maxPatch
	w := Work{Path: strings.Trim(path.Clean("/"+strings.TrimPrefix(c.Text, ".../")), "/")} // a stat shortens a long path so
	if w.Path != "" {
		limit = maxSearched
	}
	ctx, cancel := context.WithTimeout(ctx, diffLimit)
	defer cancel()
	changes, source, err := d.Changes(ctx, r, limit)
	if err != nil {
		return Reply{}, err
	}
	w.Source, w.Stat, w.Patch, w.Cut = source, changes.Stat, changes.Patch, changes.Cut
	if source == supervisor.FromCommits && !w.Cut {
		edits, err := d.Uncommitted(ctx, r, limit-len(w.Patch))
		if err != nil {
			return Reply{}, err
		}
		files := filesIn(edits.Patch)
		for _, f := range files[:min(len(files), maxStat)] {
			w.Uncommitted = append(w.Uncommitted, f.path)
		}
		w.Patch, w.Cut = w.Patch+edits.Patch, edits.Cut
	}
	if w.Path != "" {
		if w, err = w.narrow(r.ID); err != nil {
			return Reply{}, err
		}
	}
	if w.Stat == "" {
		w.Stat = statOf(filesIn(w.Patch))
	}
	if source == supervisor.FromCheck && w.Path == "" && w.Stat != "" && r.Revision.Stat != "" { // its sums hold though the patch is cut
		w.Stat += "\n " + r.Revision.Stat
	}
	w = w.Head(maxPatch)
	secrets := d.Secrets(r).With(redact.From(c.caller.Env))
	w.Stat, w.Patch = secrets.Hide(w.Stat), secrets.HidePatch(w.Patch)
	for i, name := range w.Uncommitted {
		w.Uncommitted[i] = secrets.HideTokens(name)
	}
	reply := d.about(r)
	reply.Work = &w
	return reply, d.addOmissions(&w, r)
}

// addOmissions says what a feature's diff does not show.
func (d Desk) addOmissions(w *Work, r run.Run) error {
	for _, slice := range r.Factory.Slices {
		if slice.Status != "merged" && (w.Source == supervisor.FromSandbox || w.Source == supervisor.FromCommits) {
			w.Unmerged = append(w.Unmerged, slice.ID)
		}
	}
	revisions, err := d.Revisions(r.ID)
	for _, revision := range revisions {
		if revision.Revision.Pushed {
			w.Revised = append(w.Revised, revision.ID)
		} else if revision.State != run.Ended && revision.State != run.Queued {
			w.Revising = revision.ID
		}
	}
	return err
}

// narrow keeps the files that Path names: by their whole path or their folder, or else by the end of their path.
func (w Work) narrow(id string) (Work, error) {
	all := filesIn(w.Patch)
	files := slices.DeleteFunc(slices.Clone(all), func(f filePatch) bool { return !strings.HasPrefix(f.path+"/", w.Path+"/") })
	if len(files) == 0 {
		files = slices.DeleteFunc(slices.Clone(all), func(f filePatch) bool { return !strings.HasSuffix(f.path, "/"+w.Path) })
	}
	switch {
	case len(files) == 0 && w.Cut:
		return w, refusal.New("the diff of %s is too long to read whole, and %q is not in its start", id, clip.Head(w.Path, 200)).Then("Read that file with git.")
	case len(files) == 0:
		return w, refusal.New("%s has not changed %q", id, clip.Head(w.Path, 200)).Then("`diff %s` lists the files.", id)
	}
	var patch strings.Builder
	for _, f := range files {
		patch.WriteString(f.text)
	}
	w.Stat, w.Patch, w.Cut = "", patch.String(), w.Cut && files[len(files)-1] == all[len(all)-1]
	return w, nil
}

// A filePatch is one file's part of a patch.
type filePatch struct{ path, text string }

func filesIn(patch string) (files []filePatch) {
	const heading = "diff --git "
	for strings.HasPrefix(patch, heading) {
		end := strings.Index(patch, "\n"+heading) + 1
		if end == 0 {
			end = len(patch)
		}
		header, _, _ := strings.Cut(patch[len(heading):end], "\n@@ ")
		names, _, _ := strings.Cut(header, "\n")
		// Both halves name the same path, except in a rename, which has a line of its own.
		name := strings.TrimPrefix(unquote(names[:len(names)/2]), "a/")
		if _, renamed, ok := strings.Cut(header, "\nrename to "); ok {
			renamed, _, _ = strings.Cut(renamed, "\n")
			name = unquote(renamed)
		}
		files, patch = append(files, filePatch{name, patch[:end]}), patch[end:]
	}
	return files
}

func unquote(name string) string {
	if plain, err := strconv.Unquote(name); err == nil {
		return plain
	}
	return name
}

// statOf stands in for git's stat where there is only a patch.
func statOf(files []filePatch) string {
	var stat []string
	for _, f := range files[:min(len(files), maxStat)] {
		_, hunks, _ := strings.Cut(f.text, "\n@@ ")
		stat = append(stat, fmt.Sprintf(" %s | +%d -%d", f.path, strings.Count(hunks, "\n+"), strings.Count(hunks, "\n-")))
	}
	if len(files) > maxStat {
		stat = append(stat, fmt.Sprintf(" ... %d files changed", len(files)))
	}
	return strings.Join(stat, "\n")
}
