// Package mergeorder chooses an order in which to merge the open pull requests of one trunk, and finds their conflicts.
// It is pure: all that it knows of their content comes from a [Merger].
//
// It guarantees that:
//
//   - the order has been tried, merge by merge, and met no conflict;
//   - a pull request comes after the one that it stands on, and never without it;
//   - each one that is left out has been tried after the whole order;
//   - the same pull requests always give the same plan.
package mergeorder

import (
	"cmp"
	"context"
	"slices"

	"golang.org/x/sync/errgroup"
)

// triesAtOnce is how many calls a [Merger] gets at a time.
const triesAtOnce = 4

// A Pull is an open pull request.
type Pull struct {
	ID      string
	On      string // On is the one that it stands on. It is "" unless that is open too.
	Barred  bool   // It must not be in the order, as one that is red must not.
	Ready   bool   // Nothing else must happen before its merge.
	Waiters int    // This many runs cannot start before its merge.
}

// A Merger tries merges into the trunk. Each method merges the own work of the pull requests in before, in that order and
// in spite of any conflict, and then that of id. It must be safe for concurrent use.
type Merger interface {
	// Conflicts returns the files in which the last merge conflicts.
	Conflicts(ctx context.Context, before []string, id string) ([]string, error)
	// Changes returns the files that the last merge changes, both names of one that it renames, and the folders that it removes.
	Changes(ctx context.Context, before []string, id string) ([]string, error)
}

// A Plan says what to merge, and what conflicts. It names pull requests by their ids.
type Plan struct {
	Order []string
	Pairs []Pair
	// Alone has the files in which a pull request conflicts with the trunk, once only those below it are merged.
	Alone map[string][]string
	// Afterwards has the files in which one that is left out conflicts, once all of Order and those below it are merged.
	Afterwards map[string][]string
}

// A Pair is two pull requests of which the one that is merged second will conflict.
type Pair struct {
	A, B  string
	Files []string
}

// Choose returns a plan in which as many as possible merge cleanly. Where that leaves a choice, it prefers those that
// others wait for, then those that are ready, and then the earlier in pulls.
func Choose(ctx context.Context, pulls []Pull, m Merger) (Plan, error) {
	c := chooser{forest: newForest(pulls), merger: m}
	c.plan = Plan{Alone: map[string][]string{}, Afterwards: map[string][]string{}}
	for _, step := range []func(context.Context) error{c.tryAlone, c.tryPairs, c.tryOrder, c.tryTheRest} {
		if err := step(ctx); err != nil {
			return Plan{}, err
		}
	}
	return c.plan, nil
}

// Untried returns an order for pull requests whose conflicts are not known.
func Untried(pulls []Pull) (order []string) {
	for _, p := range newForest(pulls).ranked {
		if !p.Barred && mayFollow(order, p) {
			order = append(order, p.ID)
		}
	}
	return order
}

// A forest is pull requests, each with those that it stands on.
type forest struct {
	ranked  []Pull              // They are in the order in which they would be merged if none conflicted.
	below   map[string][]string // Each list begins at the bottom.
	waiters map[string]int      // These count the pull requests above, and the runs that wait for any of them.
}

func newForest(pulls []Pull) forest {
	f := forest{ranked: slices.Clone(pulls), below: map[string][]string{}, waiters: map[string]int{}}
	byID := map[string]Pull{}
	for _, p := range pulls {
		byID[p.ID] = p
	}
	for _, p := range pulls {
		f.waiters[p.ID] += p.Waiters
		for on := p.On; byID[on].ID != "" && on != p.ID && !slices.Contains(f.below[p.ID], on); on = byID[on].On {
			f.below[p.ID] = slices.Insert(f.below[p.ID], 0, on)
			f.waiters[on] += 1 + p.Waiters
		}
	}
	// Each level of a stack waits for checks on its new base, so all that can be merged meanwhile comes before it.
	slices.SortStableFunc(f.ranked, func(a, b Pull) int {
		return cmp.Or(len(f.below[a.ID])-len(f.below[b.ID]), f.waiters[b.ID]-f.waiters[a.ID], count(b.Ready)-count(a.Ready))
	})
	return f
}

func count(is bool) int {
	if is {
		return 1
	}
	return 0
}

// mayFollow reports whether an order has all that p stands on, and lacks p.
func mayFollow(order []string, p Pull) bool {
	return !slices.Contains(order, p.ID) && (p.On == "" || slices.Contains(order, p.On))
}

// stack returns a pull request after those that it stands on.
func (f forest) stack(id string) []string { return append(slices.Clip(f.below[id]), id) }

// followedBy returns merged, and then those of more that it lacks.
func followedBy(merged, more []string) []string {
	all := slices.Clone(merged)
	for _, id := range more {
		if !slices.Contains(merged, id) {
			all = append(all, id)
		}
	}
	return all
}

// A chooser makes one plan.
type chooser struct {
	forest
	merger  Merger
	touched []paths // It has those of each pull request in ranked.
	plan    Plan
}

// tryEach returns what try finds for each item.
func tryEach[T any](ctx context.Context, items []T, try func(context.Context, T) ([]string, error)) ([][]string, error) {
	found := make([][]string, len(items))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(triesAtOnce)
	for i, item := range items {
		group.Go(func() (err error) {
			found[i], err = try(ctx, item)
			return err
		})
	}
	return found, group.Wait()
}

// tryAlone merges each pull request with no other than those below it.
func (c *chooser) tryAlone(ctx context.Context) error {
	conflicts, err := tryEach(ctx, c.ranked, func(ctx context.Context, p Pull) ([]string, error) {
		return c.merger.Conflicts(ctx, c.below[p.ID], p.ID)
	})
	if err != nil {
		return err
	}
	changes, err := tryEach(ctx, c.ranked, func(ctx context.Context, p Pull) ([]string, error) {
		return c.merger.Changes(ctx, c.below[p.ID], p.ID)
	})
	for i, p := range c.ranked {
		c.touched = append(c.touched, newPaths(slices.Concat(changes[i], conflicts[i])))
		if len(conflicts[i]) > 0 {
			c.plan.Alone[p.ID] = conflicts[i]
		}
	}
	return err
}

// tryPairs merges the pairs whose paths can collide. One that stands on the other is no pair.
func (c *chooser) tryPairs(ctx context.Context) error {
	var pairs [][2]int
	for a, first := range c.ranked {
		for b := a + 1; b < len(c.ranked); b++ {
			if !slices.Contains(c.below[c.ranked[b].ID], first.ID) && c.touched[a].meet(c.touched[b]) {
				pairs = append(pairs, [2]int{a, b})
			}
		}
	}
	conflicts, err := tryEach(ctx, pairs, c.tryPair)
	for i, pair := range pairs {
		if len(conflicts[i]) > 0 {
			c.plan.Pairs = append(c.plan.Pairs, Pair{A: c.ranked[pair[0]].ID, B: c.ranked[pair[1]].ID, Files: conflicts[i]})
		}
	}
	return err
}

// tryPair returns the files in which the second of a pair conflicts with the first, and not only with the trunk or another.
func (c *chooser) tryPair(ctx context.Context, pair [2]int) ([]string, error) {
	first, second := c.ranked[pair[0]].ID, c.ranked[pair[1]].ID
	files, err := c.merger.Conflicts(ctx, followedBy(c.stack(first), c.below[second]), second)
	if err != nil || len(files) == 0 {
		return nil, err
	}
	anyway, err := c.merger.Conflicts(ctx, followedBy(c.below[first], c.below[second]), second)
	notTheFirsts := func(file string) bool { return slices.Contains(anyway, file) && !c.touched[pair[0]].whole[file] }
	return slices.DeleteFunc(slices.Clone(files), notTheFirsts), err
}

// tryOrder merges the largest set without a conflicting pair, and drops any that conflicts only after several others.
// It then tries those that were passed over, since one that was dropped may have made room.
func (c *chooser) tryOrder(ctx context.Context) error {
	var candidates []Pull
	var ids []string
	for _, p := range c.ranked {
		if !p.Barred && c.plan.Alone[p.ID] == nil && mayFollow(ids, p) {
			candidates = append(candidates, p)
			ids = append(ids, p.ID)
		}
	}
	for _, p := range slices.Concat(c.largestSet(candidates), candidates) {
		if !mayFollow(c.plan.Order, p) {
			continue
		}
		files, err := c.merger.Conflicts(ctx, c.plan.Order, p.ID)
		if err != nil {
			return err
		}
		if len(files) == 0 {
			c.plan.Order = append(c.plan.Order, p.ID)
		}
	}
	return nil
}

// tryTheRest merges each that is left out after the whole order.
func (c *chooser) tryTheRest(ctx context.Context) error {
	rest := slices.DeleteFunc(slices.Clone(c.ranked), func(p Pull) bool { return slices.Contains(c.plan.Order, p.ID) })
	conflicts, err := tryEach(ctx, rest, func(ctx context.Context, p Pull) ([]string, error) {
		return c.merger.Conflicts(ctx, followedBy(c.plan.Order, c.below[p.ID]), p.ID)
	})
	for i, p := range rest {
		if len(conflicts[i]) > 0 {
			c.plan.Afterwards[p.ID] = conflicts[i]
		}
	}
	return err
}
