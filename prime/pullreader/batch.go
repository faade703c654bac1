package pullreader

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"feature-factory/prime/github"
	"feature-factory/prime/pull"
)

// A batch is one call of [Reader.ReadAll].
type batch struct {
	reader   *Reader
	began    time.Time
	atOnce   int
	items    []*item
	required sync.Map // It maps a [base] to the names that it requires, which saves two requests for each pull request.
}

type base struct {
	repo   github.Repository
	branch string
}

// An item is one pull request in a batch.
type item struct {
	Target
	reading Reading
	client  github.Client
	summary github.Summary // It is zero if GitHub gave none.
}

// ReadAll returns the pull requests, and the checks of the open ones, as they are now. One request for
// each repository tells which have changed since they were last read, and only those are read again.
// If ctx ends first, the states are more likely to be known than the checks. atOnce of them are read at a time.
func (r *Reader) ReadAll(ctx context.Context, targets []Target, atOnce int) []Reading {
	s := &batch{reader: r, began: time.Now(), atOnce: atOnce}
	for _, t := range targets {
		s.items = append(s.items, &item{Target: t})
	}
	s.each(func(it *item) { s.locate(ctx, it) })
	s.summarize(ctx, func(it *item) bool { return it.reading.Pull.Status != pull.Merged })
	// GitHub begins to work out a conflict only when it is asked about one.
	s.summarize(ctx, func(it *item) bool { return it.summary.Status == pull.Open && it.summary.Mergeable == pull.Unknown })
	s.each(func(it *item) { s.refreshPull(ctx, it) })
	s.each(func(it *item) { s.refreshChecks(ctx, it) })

	readings := make([]Reading, len(targets))
	for i, it := range s.items {
		readings[i] = it.reading
		readings[i].Costly = it.summary.Mark == "" && it.reading.Pull.Status == pull.Open
	}
	return readings
}

// each calls step for the items that have not failed.
func (s *batch) each(step func(*item)) {
	var group errgroup.Group
	group.SetLimit(s.atOnce)
	for _, it := range s.items {
		if it.reading.Err == nil {
			group.Go(func() error {
				step(it)
				return nil
			})
		}
	}
	_ = group.Wait() // Each item keeps its own error.
}

// locate finds the repository that holds a pull request.
func (s *batch) locate(ctx context.Context, it *item) {
	it.reading.Pull = s.reader.Last(it.Key).Pull
	if it.reading.Pull.Status == "" {
		it.reading.Pull, it.reading.Err = s.reader.Pull(ctx, it.Target, s.began)
	}
	if it.reading.Err != nil {
		return
	}
	var err error
	if it.client, err = it.Client(ctx, it.reading.Pull.BaseRepo); err != nil {
		it.reading = Reading{Err: err}
	}
}

// summarize asks each repository about the items that are wanted. Without an answer they are read in full.
func (s *batch) summarize(ctx context.Context, wanted func(*item) bool) {
	byRepo := map[github.Repository][]*item{}
	for _, it := range s.items {
		if it.reading.Err == nil && wanted(it) {
			byRepo[it.client.Repository()] = append(byRepo[it.client.Repository()], it)
		}
	}
	var repos sync.WaitGroup
	for _, items := range byRepo {
		repos.Go(func() {
			var numbers []int
			for _, it := range items {
				numbers = append(numbers, it.reading.Pull.Number)
			}
			summaries, _ := items[0].client.Summaries(ctx, numbers)
			for _, it := range items {
				it.summary = summaries[it.reading.Pull.Number]
			}
		})
	}
	repos.Wait()
}

// confirms reports whether the item's summary shows that a reading is still true, except perhaps for a conflict.
func (it *item) confirms(last Reading) bool {
	sameStatus := last.Err == nil && it.summary.Status == last.Pull.Status
	return sameStatus && (last.Pull.Status != pull.Open || last.mark != "" && last.mark == it.summary.Mark)
}

func (s *batch) refreshPull(ctx context.Context, it *item) {
	it.reading = s.reader.update(ctx, it.Key, func(last Reading) Reading {
		next := last
		current := last.Pull.Status == pull.Merged || it.confirms(last) || last.Err == nil && last.at.After(s.began)
		if !current {
			next, _ = find(ctx, it.Target, last)
		}
		if next.Pull.Status == pull.Open && it.summary.Mergeable != pull.Unknown && next.Pull.Head == it.summary.Head {
			next.Pull.Mergeable = it.summary.Mergeable
		}
		return next
	})
}

func (s *batch) refreshChecks(ctx context.Context, it *item) {
	if it.reading.Pull.Status != pull.Open {
		return
	}
	reading := s.reader.update(ctx, it.Key, func(last Reading) Reading {
		if it.confirms(last) || last.Pull.Status != pull.Open {
			return last
		}
		next := last
		next.Checks, next.Err = judge(ctx, it.client, last.Pull, s.requiredBy(it.client))
		next.mark = ""
		// A summary counts jobs, so it would not show the end of a run whose jobs have all ended.
		if next.Err == nil && last.Pull.Head == it.summary.Head && !next.Checks.AwaitsOnlyRuns() {
			next.mark = it.summary.Mark
		}
		return next
	})
	if reading.Pull.Status == "" { // The context ended before the reading could begin.
		reading.Pull = it.reading.Pull
	}
	it.reading = reading
}

// requiredBy returns what reads the requirements of a base, about once in a batch.
func (s *batch) requiredBy(client github.Client) func(context.Context, string) ([]string, error) {
	return func(ctx context.Context, branch string) ([]string, error) {
		key := base{client.Repository(), branch}
		if names, ok := s.required.Load(key); ok {
			return names.([]string), nil
		}
		names, err := client.Required(ctx, branch)
		if err == nil {
			s.required.Store(key, names)
		}
		return names, err
	}
}
