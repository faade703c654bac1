package night

import (
	"context"
	"path/filepath"
	"slices"

	"feature-factory/prime/clone"
	"feature-factory/prime/mergeorder"
)

// A Morning is the pull requests that are open when a night is over.
type Morning struct {
	commits []*commit
	pulls   []openPull // These are oldest first.
}

// An openPull is a pull request as it stands in the morning.
type openPull struct {
	mergeorder.Pull
	number int
	head   *commit
}

func (s *service) morning() Morning {
	m := Morning{commits: slices.Clone(s.history.commits)}
	for _, j := range s.jobs {
		if j.pull != nil {
			m.pulls = append(m.pulls, openPull{s.question(j), j.number, j.pull.head})
		}
	}
	return m
}

// Merges are what a person meets who follows the digest's advice.
type Merges struct {
	Merged    int // This many pull requests went in cleanly.
	Conflicts int // This many met a conflict.
	Unnamed   int // This many of those met it in a file that the digest had not named for them.
}

// Merge makes the morning's branches in the empty folder dir, has the product plan their merges, and follows that plan.
func (m Morning) Merge(ctx context.Context, dir string) (Merges, error) {
	repo, err := importMorning(ctx, filepath.Join(dir, "shop"), m)
	if err != nil {
		return Merges{}, err
	}
	plan, err := m.forecast(ctx, repo, filepath.Join(dir, "rehearsal"))
	if err != nil {
		return Merges{}, err
	}
	return m.follow(ctx, repo, plan)
}

// forecast returns the plan that the digest shows.
func (m Morning) forecast(ctx context.Context, repo scratch, dir string) (plan mergeorder.Plan, err error) {
	var pulls []mergeorder.Pull
	proposals := map[string]clone.Proposal{}
	for _, p := range m.pulls {
		pulls = append(pulls, p.Pull)
		proposals[p.ID] = p.proposal(repo.hashes)
	}
	venue := clone.Venue{
		Mirror: clone.Mirror{Dir: filepath.Join(repo.dir, ".git"), Env: repo.env()},
		Dir:    dir, URL: repo.dir, Trunk: trunkName, Tip: repo.hashes[m.commits[0].number],
	}
	err = new(clone.Rehearsal).Try(ctx, venue, proposals, func(merges clone.Merges) (err error) {
		plan, err = mergeorder.Choose(ctx, pulls, merges)
		return err
	})
	return plan, err
}

// follow squashes the plan's order into the trunk, and then tries each other pull request that goes into the trunk by then.
func (m Morning) follow(ctx context.Context, repo scratch, plan mergeorder.Plan) (Merges, error) {
	var met Merges
	var merged []string
	count := func(conflicts, named []string) {
		if len(conflicts) > 0 {
			met.Conflicts++
		}
		if slices.ContainsFunc(conflicts, func(file string) bool { return !slices.Contains(named, file) }) {
			met.Unnamed++
		}
	}
	for _, id := range plan.Order {
		conflicts, err := repo.squash(ctx, id)
		if err != nil {
			return met, err
		}
		count(conflicts, nil)
		if len(conflicts) == 0 {
			merged = append(merged, id)
		}
	}
	for _, p := range m.pulls {
		if slices.Contains(plan.Order, p.ID) || p.On != "" && !slices.Contains(merged, p.On) {
			continue
		}
		conflicts, err := repo.try(ctx, p.ID)
		if err != nil {
			return met, err
		}
		count(conflicts, plan.Afterwards[p.ID])
	}
	met.Merged = len(merged)
	return met, nil
}
