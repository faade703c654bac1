package workspace

import (
	"cmp"
	"context"
	"time"

	"feature-factory/prime/clone"
	"feature-factory/prime/factory"
	"feature-factory/prime/run"
	"feature-factory/prime/util/files"
)

// A Source is where a run's work was read from.
type Source string

// These are the sources.
const (
	FromSandbox Source = "sandbox" // a feature's, with its uncommitted edits
	FromCommits Source = "commits" // a feature's at its last gate, without them, since only its commits get pushed
	FromBranch  Source = "branch"  // in the run's checkout, where the feature skill has archived it
	FromClone   Source = "clone"   // a revision's, with its uncommitted edits
	FromCheck   Source = "checked" // a revision's diff as it was last checked, which is what gets pushed
)

// diffLimit is short because, on the mesh, a later command for the same run waits its turn.
const diffLimit = 30 * time.Second

// A Comparison is one diff of a repository, with the arguments of [clone.Diff].
type Comparison struct {
	Source         Source
	Dir, Base, Ref string
	Uncommitted    bool // it has only the edits that the commits lack
	Confinement    *clone.Confinement
}

// Diff yields each changed file.
func (c Comparison) Diff(ctx context.Context, yield func(clone.File)) error {
	ctx, cancel := context.WithTimeout(ctx, diffLimit)
	defer cancel()
	return clone.Diff(ctx, c.Confinement, c.Dir, c.Base, c.Ref, func(f clone.File) {
		f.Uncommitted = c.Uncommitted
		yield(f)
	})
}

// Comparisons returns the diffs that together show a run's work as git has it now, or why there are none.
func (f Finder) Comparisons(r run.Run) ([]Comparison, error) {
	comparisons, err := f.find(r)
	for i := range comparisons {
		comparisons[i].Confinement = f.Dir.Inspection(r)
	}
	return comparisons, err
}

func (f Finder) find(r run.Run) ([]Comparison, error) {
	base := cmp.Or(r.Build().BaseCommit, r.Base)
	switch {
	case r.IsRevision():
		if r.Revision().From == "" || !files.Exists(f.Dir.WorkDir(r)) {
			return nil, NoWork(r)
		}
		return []Comparison{{Source: FromClone, Dir: f.Dir.WorkDir(r), Base: r.Revision().From}}, nil
	case f.HasSandbox(r) && r.State == run.Waiting && r.Wait.Gate == "pre_pr":
		return []Comparison{
			{Source: FromCommits, Dir: r.Sandbox(), Base: base, Ref: r.PullRef().Branch},
			{Source: FromCommits, Dir: r.Sandbox(), Base: r.PullRef().Branch, Uncommitted: true},
		}, nil
	case f.HasSandbox(r):
		return []Comparison{{Source: FromSandbox, Dir: r.Sandbox(), Base: base}}, nil
	case r.PullRef().URL != "":
		branch := cmp.Or(r.PullRef().Branch, factory.Branch(r.Build().FactoryID))
		return []Comparison{{Source: FromBranch, Dir: r.FactoryRoot(), Base: base, Ref: branch}}, nil
	default:
		return nil, NoWork(r)
	}
}
