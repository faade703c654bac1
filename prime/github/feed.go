package github

import (
	"context"
	"fmt"
	"slices"
	"time"

	gh "github.com/google/go-github/v93/github"
)

const (
	feedPageSize = 30 // A page is sent whole for one change, and a pull request is some 25 kB.
	feedPages    = 20

	// feedOverlap is how far a change may be listed out of order and still be noticed.
	feedOverlap = time.Minute
)

// A Feed says which of a repository's pull requests have changed, in four requests however many there are. It is for
// one repository and one goroutine.
//
// It is only a hint, so the caller must still poll each pull request now and then. It does not show statuses, other
// apps' check runs, a base that has moved, the rerun of an old run, or more than 600 changes to one list between two
// polls.
type Feed struct {
	Since time.Time // Changes before this time are not reported.

	pulls, conversation, inline, runs cursor
}

// A change is one item of a list, as it stands.
type change struct {
	ID    int64     `json:"id"`
	At    time.Time `json:"at"`
	State string    `json:"state,omitempty"` // It tells apart two changes within one second.
	Pull  int       `json:"pull,omitempty"`  // It is zero for a run, and for a comment on an issue.
	Head  string    `json:"head,omitempty"`  // It is the commit of a run.
}

// A cursor is how far one list has been read.
type cursor struct {
	floor    time.Time
	reported []change // These changes, at or after floor, have been reported.
}

// Poll returns the pull requests that have changed since the last Poll that succeeded, each with the time of its
// change. It also returns the commits whose Actions runs have changed. While nothing happens, every request is a 304.
func (f *Feed) Poll(ctx context.Context, c Client) (pulls map[int]time.Time, heads []string, err error) {
	// The lists are read newest first, so their addresses never change. A new one would have no ETag.
	const newest = "?sort=updated&direction=desc"
	since := f.Since.UTC().Truncate(time.Second)
	recent := newest
	if !since.IsZero() {
		recent += "&since=" + since.Format(time.RFC3339)
	}

	next := *f
	changed, err := advance(ctx, c, &next.pulls, since, "/pulls"+newest+"&state=all", feedPages, pullChanges)
	if err != nil {
		return nil, nil, err
	}
	said, err := advance(ctx, c, &next.conversation, since, "/issues/comments"+recent, feedPages, commentChanges)
	if err != nil {
		return nil, nil, err
	}
	inline, err := advance(ctx, c, &next.inline, since, "/pulls/comments"+recent, feedPages, commentChanges)
	if err != nil {
		return nil, nil, err
	}
	runs, _, err := optional(c, "actions", func() ([]change, error) {
		return advance(ctx, c, &next.runs, since, "/actions/runs?exclude_pull_requests=true", 1, runChanges)
	})
	if err != nil {
		return nil, nil, err
	}
	f.pulls = next.pulls
	f.conversation = next.conversation
	f.inline = next.inline
	f.runs = next.runs

	pulls = map[int]time.Time{}
	for _, change := range slices.Concat(changed, said, inline) {
		if change.Pull != 0 {
			pulls[change.Pull] = later(pulls[change.Pull], change.At)
		}
	}
	heads = each(runs, func(run change) string { return run.Head })
	slices.Sort(heads)
	return pulls, slices.Compact(heads), nil
}

// advance reads a list back to the cursor, moves the cursor, and returns the changes that are new.
func advance[Wire any](
	ctx context.Context, c Client, at *cursor, since time.Time, route string, pages int, reduce func(*Wire) []change,
) ([]change, error) {
	floor := later(at.floor, since)
	var listed []change
	for n := 1; n <= pages; n++ {
		items, err := get(ctx, c, page(route, feedPageSize, n), reduce)
		if err != nil {
			return nil, err
		}
		listed = append(listed, items...)
		if len(items) < feedPageSize || items[len(items)-1].At.Before(floor) {
			break
		}
	}

	var news []change
	next := floor
	for _, item := range listed {
		if !item.At.Before(floor) && !slices.ContainsFunc(at.reported, item.equal) {
			news = append(news, item)
		}
		next = later(next, item.At.Add(-feedOverlap))
	}
	*at = cursor{next, slices.DeleteFunc(listed, func(item change) bool { return item.At.Before(next) })}
	return news, nil
}

func (c change) equal(other change) bool {
	return c.ID == other.ID && c.At.Equal(other.At) && c.State == other.State
}

func pullChanges(w *[]*gh.PullRequest) []change {
	return each(*w, func(p *gh.PullRequest) change {
		state := fmt.Sprint(p.GetState(), p.GetDraft(), p.GetHead().GetSHA())
		return change{ID: p.GetID(), At: p.GetUpdatedAt().Time, Pull: p.GetNumber(), State: state}
	})
}

// commentChanges serves for both routes.
func commentChanges(w *[]*gh.IssueComment) []change {
	return each(*w, func(c *gh.IssueComment) change {
		item := change{ID: c.GetID(), At: c.GetUpdatedAt().Time}
		if number, onPull := placeOf(c.GetHTMLURL()); onPull {
			item.Pull = number
		}
		return item
	})
}

func runChanges(w *gh.WorkflowRuns) []change {
	return each(w.WorkflowRuns, func(r *gh.WorkflowRun) change {
		state := fmt.Sprint(checkOf(r).State, r.GetRunAttempt())
		return change{ID: r.GetID(), At: r.GetUpdatedAt().Time, Head: r.GetHeadSHA(), State: state}
	})
}
