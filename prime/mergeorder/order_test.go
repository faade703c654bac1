package mergeorder

import (
	"context"
	"errors"
	"fmt"
	"math/bits"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
)

// A table is a merger for pull requests whose ids are letters. Each of its clashes is some that cannot all be merged.
type table struct {
	clashes []string
	tries   atomic.Int32
	err     error
}

func (t *table) Conflicts(_ context.Context, before []string, id string) (files []string, err error) {
	t.tries.Add(1)
	for _, clash := range t.clashes {
		isMissing := func(other string) bool { return other != id && !slices.Contains(before, other) }
		if strings.Contains(clash, id) && !slices.ContainsFunc(strings.Split(clash, ""), isMissing) {
			files = append(files, clash)
		}
	}
	return files, t.err
}

func (t *table) Changes(_ context.Context, _ []string, id string) ([]string, error) {
	return slices.DeleteFunc(slices.Clone(t.clashes), func(clash string) bool { return !strings.Contains(clash, id) }), nil
}

func plain(ids string) (pulls []Pull) {
	for _, id := range ids {
		pulls = append(pulls, Pull{ID: string(id)})
	}
	return pulls
}

func TestChoose(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		pulls              []Pull
		clashes            string
		order, pairs, then string
	}{
		"one that spoils three":  {plain("abcd"), "ab ac ad", "bcd", "ab ac ad", "a"},
		"the older of two":       {plain("ab"), "ab", "a", "ab", "b"},
		"the awaited of two":     {[]Pull{{ID: "a"}, {ID: "b", Waiters: 1}, {ID: "c"}}, "ab", "bc", "ba", "a"},
		"the ready of two":       {[]Pull{{ID: "a"}, {ID: "b", Ready: true}}, "ab", "b", "ba", "a"},
		"only after two others":  {plain("abc"), "abc", "ab", "", "c"},
		"room that one has left": {plain("abcd"), "abc cd", "abd", "cd", "c"},
		"against the trunk":      {plain("ab"), "a", "b", "", "a"},
		"a barred one":           {[]Pull{{ID: "a", Barred: true}, {ID: "b"}}, "ab", "b", "ab", "a"},
		"a stack":                {[]Pull{{ID: "a", On: "c"}, {ID: "b"}, {ID: "c"}}, "", "cba", "", ""},
		"above a barred one":     {[]Pull{{ID: "a", Barred: true}, {ID: "b", On: "a"}, {ID: "c", On: "b"}}, "", "", "", ""},
		"above one that is gone": {[]Pull{{ID: "a", On: "z"}}, "", "", "", ""},
		"a stack outweighs one":  {[]Pull{{ID: "a", Waiters: 9}, {ID: "b"}, {ID: "c", On: "b"}}, "ab", "bc", "ab", "a"},
		"a circle":               {[]Pull{{ID: "a", On: "b"}, {ID: "b", On: "a"}}, "", "", "", ""},
	} {
		plan, err := Choose(t.Context(), c.pulls, &table{clashes: strings.Fields(c.clashes)})
		var pairs []string
		for _, pair := range plan.Pairs {
			pairs = append(pairs, pair.A+pair.B)
		}
		var then string
		for _, p := range c.pulls {
			if len(plan.Afterwards[p.ID]) > 0 {
				then += p.ID
			}
		}
		if err != nil || strings.Join(plan.Order, "") != c.order || strings.Join(pairs, " ") != c.pairs || then != c.then {
			t.Errorf("%s: %+v, %v", name, plan, err)
		}
	}
}

func TestAFailureLeavesNoPlan(t *testing.T) {
	t.Parallel()
	broken := errors.New("git is gone")
	if plan, err := Choose(t.Context(), plain("ab"), &table{err: broken}); !errors.Is(err, broken) || plan.Order != nil {
		t.Errorf("got %+v and %v", plan, err)
	}
}

func TestPairsThatCannotCollideAreNotTried(t *testing.T) {
	t.Parallel()
	merger := &table{}
	if _, err := Choose(t.Context(), plain("abcdefghij"), merger); err != nil || merger.tries.Load() != 20 {
		t.Errorf("there were %d tries: %v", merger.tries.Load(), err)
	}
}

func TestWhichPathsMeet(t *testing.T) {
	t.Parallel()
	for pair, want := range map[[2]string]bool{
		{"a/b", "a/b"}: true, {"a", "a/b/c"}: true, {"a/b", "a/c"}: false, {"a", "ab"}: false, {"a", "b"}: false,
	} {
		p, q := newPaths(pair[:1]), newPaths(pair[1:])
		if p.meet(q) != want || q.meet(p) != want {
			t.Errorf("that %q meet should be %v", pair, want)
		}
	}
}

// randomGraph returns n pull requests, of which about one pair in odds conflicts.
func randomGraph(seed uint64, n, odds int) (pulls []Pull, merger *table, edges []uint) {
	random := rand.New(rand.NewPCG(seed, 0))
	merger = &table{}
	for i := range n {
		pulls = append(pulls, Pull{ID: fmt.Sprintf("%c", 0x100+i)})
		for j := range i {
			if random.IntN(odds) == 0 {
				merger.clashes = append(merger.clashes, pulls[i].ID+pulls[j].ID)
				edges = append(edges, 1<<i|1<<j)
			}
		}
	}
	return pulls, merger, edges
}

func TestNoOtherOrderMergesMore(t *testing.T) {
	t.Parallel()
	for seed := range uint64(100) {
		pulls, merger, edges := randomGraph(seed, 11, 4)
		most := 0
		for set := range uint(1 << len(pulls)) {
			if !slices.ContainsFunc(edges, func(edge uint) bool { return set&edge == edge }) {
				most = max(most, bits.OnesCount(set))
			}
		}
		if plan, err := Choose(t.Context(), pulls, merger); err != nil || len(plan.Order) != most {
			t.Fatalf("seed %d: %d of a possible %d: %v", seed, len(plan.Order), most, err)
		}
	}
}

func TestAHardChoiceStillEnds(t *testing.T) {
	t.Parallel()
	pulls, merger, _ := randomGraph(1, 200, 25)
	if plan, err := Choose(t.Context(), pulls, merger); err != nil || len(plan.Order)+len(plan.Afterwards) != len(pulls) {
		t.Errorf("%d merge, and %d conflict: %v", len(plan.Order), len(plan.Afterwards), err)
	}
}
