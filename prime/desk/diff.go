package desk

import (
	"context"
	"path"
	"slices"
	"strings"

	"feature-factory/prime/clone"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/storage"
	"feature-factory/prime/util/clip"
	"feature-factory/prime/workspace"
)

// maxPatch is how many bytes of a patch a reply has.
const maxPatch = 1 << 20

// Work is what a run has changed so far. Its text is redacted, but a model wrote it, so a door must make it safe to show.
// Totals, Stat and Files cover every file, even if Patch is cut.
type Work struct {
	Source workspace.Source `json:"source"`
	Commit string           `json:"commit,omitempty"` // whose changes it shows, at a gate that is approved by commit
	Path   string           `json:"path,omitempty"`   // the file or folder that was asked for; "" is all
	Totals clone.Totals     `json:"totals"`
	Cut    bool             `json:"cut,omitempty"` // Patch is incomplete; Files marks which are cut
	Stat   string           `json:"stat"`          // a line for each file, and then the totals
	Files  []WorkFile       `json:"files,omitempty"`
	Patch  string           `json:"patch"`

	// Unlisted counts the files that are missing from a diff which an earlier version stored cut.
	Unlisted int `json:"unlisted_files,omitempty"`
	// Uncommitted names the files whose edits end the patch at the last gate. Approving does not push those edits.
	Uncommitted []string `json:"uncommitted,omitempty"`

	Unmerged []string `json:"unmerged_slices,omitempty"` // whose work is not in it yet
	Revised  []string `json:"revised_by,omitempty"`      // the revisions that have since moved the pull request
	Revising string   `json:"revising,omitempty"`        // the one that works on it now
}

// A WorkFile is one file of a [Work]. Its own Patch is empty: see [Work.Changes].
type WorkFile struct {
	clone.File
	Lines int `json:"patch_lines"` // how many lines of the work's patch are this file's
}

// With returns a copy of the work that has these files and their patch. It leaves Totals as they are.
func (w Work) With(files clone.Files) Work {
	w.Files = make([]WorkFile, len(files))
	for i, f := range files {
		lines := strings.Count(f.Patch, "\n")
		f.Patch = ""
		w.Files[i] = WorkFile{File: f, Lines: lines}
	}
	w.Patch = files.Patch()
	w.Cut = len(files.Cut()) > 0 || w.Unlisted > 0
	w.Uncommitted = files.Paths(func(f clone.File) bool { return f.Uncommitted })
	w.Stat = ""
	if len(files) > 0 {
		w.Stat = strings.Join(files.Rows(), "\n") + "\n " + w.Totals.String()
	}
	return w
}

// Changes returns the files, each with its part of the patch.
func (w Work) Changes() clone.Files {
	files := make(clone.Files, len(w.Files))
	lines := slices.Collect(strings.Lines(w.Patch))
	for i, f := range w.Files {
		own := min(f.Lines, len(lines))
		files[i] = f.File
		files[i].Patch = strings.Join(lines[:own], "")
		lines = lines[own:]
	}
	return files
}

func (d Desk) diff(ctx context.Context, c call) (Reply, error) {
	r := c.run
	typed := strings.TrimPrefix(c.Text, ".../") // Git's stat shortens a long path like this, and people copy it from there.
	wanted := strings.Trim(path.Clean("/"+typed), "/")
	diff, err := d.read.Storage.Diff(ctx, r, storage.DiffQuery{Path: wanted, Limit: maxPatch, ReaderEnv: c.caller.Env})
	switch {
	case err != nil:
		return Reply{}, err
	case wanted != "" && len(diff.Files) == 0 && diff.Unlisted > 0:
		const cause = "only the start of the diff of %s was stored, and %q is not in it"
		return Reply{}, refusal.New(cause, r.ID, clip.Head(wanted, 200)).Then("Read that file with git.")
	case wanted != "" && len(diff.Files) == 0:
		return Reply{}, refusal.New("%s has not changed %q", r.ID, clip.Head(wanted, 200)).
			Then("`diff %s` lists the files.", r.ID)
	}
	w := Work{Source: diff.Source, Commit: diff.Commit, Path: wanted, Totals: diff.Totals}
	if wanted == "" {
		w.Unlisted = diff.Unlisted
	}
	w = w.With(diff.Files)
	reply := d.replyAbout(r)
	reply.Work = &w
	err = d.addOmissions(&w, r)
	return reply, err
}

// addOmissions notes in w what a feature's diff does not show: its unmerged slices, and the work of its revisions.
func (d Desk) addOmissions(w *Work, r run.Run) error {
	fromSandbox := w.Source == workspace.FromSandbox || w.Source == workspace.FromCommits
	for _, slice := range r.Build().Skill.Slices {
		if fromSandbox && slice.Status != "merged" {
			w.Unmerged = append(w.Unmerged, slice.ID)
		}
	}
	revisions, err := d.read.Runs.Revisions(r.ID)
	for _, revision := range revisions {
		if revision.Revision().Pushed {
			w.Revised = append(w.Revised, revision.ID)
		} else if revision.State != run.Ended && revision.State != run.Queued {
			w.Revising = revision.ID
		}
	}
	return err
}
