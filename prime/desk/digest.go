package desk

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"feature-factory/prime/journal"
	"feature-factory/prime/pull"
	"feature-factory/prime/queue"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/profiles"
)

const (
	defaultSince = "24h"
	maxDigest    = 10_000 // the most ended runs that a digest reads
)

// A Summary sums up the live runs and those that have ended since some time. They are
// the runs that a [List] gives for the same Since.
type Summary struct {
	Totals
	Needs  []Need        `json:"needs_a_person"` // first those that wait, then the merges and repairs, then those that ended last
	Merges []MergePlan   `json:"merges"`         // for all open pull requests, whatever their age
	Pulls  []PullReport  `json:"pull_requests"`  // the open ones come first
	Labels []LabelReport `json:"labels,omitempty"`
}

// Totals are the sums of a [Summary].
type Totals struct {
	Since     time.Time           `json:"since"`
	Runs      int                 `json:"run_count"`
	Revisions int                 `json:"revision_count"` // among those
	Outcomes  map[run.Outcome]int `json:"outcomes"`       // of the ended ones
	Live      map[run.State]int   `json:"live"`
	Cost      float64             `json:"cost_usd"`                  // all that they have cost, even before Since
	Unpriced  int                 `json:"unpriced_tokens,omitempty"` // that they have used besides
	Load      queue.Load          `json:"load"`                      // of the whole service, with the day's spend

	// These say how many of Outcomes and of Live are revisions.
	RevisionOutcomes map[run.Outcome]int `json:"revision_outcomes"`
	RevisionsLive    map[run.State]int   `json:"revisions_live"`
}

func (d Desk) digest(ctx context.Context, c call) (Reply, error) {
	since, err := ParseTime(cmp.Or(c.Text, defaultSince), d.nowFor(c.caller))
	if err != nil {
		return Reply{}, refusal.New("%v", err)
	}
	ended, err := d.read.Runs.CountEnded(journal.Filter{Scope: d.scope(c.caller), Since: since}, maxDigest+1)
	if err != nil {
		return Reply{}, err
	}
	if ended > maxDigest {
		return Reply{}, refusal.New("over %d runs have ended since then, which is too many for a digest", maxDigest).
			Then("Give a later time, or narrow `list` with its filters.")
	}
	runs, err := d.liveAndEnded(c.caller, since, maxDigest)
	if err != nil {
		return Reply{}, err
	}
	s := Summary{Totals: Totals{
		Since:    since,
		Runs:     len(runs),
		Outcomes: map[run.Outcome]int{},
		Live:     map[run.State]int{},
		Load:     d.Load(),

		RevisionOutcomes: map[run.Outcome]int{},
		RevisionsLive:    map[run.State]int{},
	}}
	var now outlook
	if s.Pulls, now, err = d.pullReports(ctx, c, runs); err != nil {
		return Reply{}, err
	}
	s.Merges = d.mergePlans(c.caller, now)
	if s.Labels, err = d.labelReports(); err != nil {
		return Reply{}, err
	}
	pulls := map[string]Pull{}
	for _, p := range s.Pulls {
		pulls[p.Run] = p.Pull
	}
	if s.Needs, err = d.needs(c.caller, runs, since, now); err != nil {
		return Reply{}, err
	}
	s.Needs = slices.DeleteFunc(s.Needs, func(n Need) bool { return isMet(n, pulls[cmp.Or(n.Parent, n.ID)]) })
	for _, r := range runs {
		s.add(r)
	}
	return Reply{Summary: &s}, nil
}

// isMet reports whether a need is out of date, because the run's pull request has reached its goal in the meantime.
func isMet(n Need, now Pull) bool {
	if n.Broken != nil {
		return false
	}
	if now.State == pull.Merged {
		return n.State == run.Ended || n.Merge
	}
	wantedOnlyGreen := n.State == run.Ended && n.Pull != nil && n.Until == profiles.UntilGreen && n.Reviewer == ""
	return wantedOnlyGreen && now.Checks == pull.Green && !now.Conflict
}

// liveAndEnded returns the live runs that the caller may see, and then about limit of those that have ended since, newest first.
// If outcomes are given, it leaves out the runs that have ended otherwise.
func (d Desk) liveAndEnded(c Caller, since time.Time, limit int, outcomes ...run.Outcome) ([]*run.Run, error) {
	filter := journal.Filter{Scope: d.scope(c), Since: since, Outcomes: outcomes}
	live := d.Visible(c)
	past, err := d.read.Runs.Ended(filter, limit+len(live))
	ended := make(map[string]bool, len(past))
	for _, r := range past {
		ended[r.ID] = true
	}
	// A run may have ended since it was listed as live.
	runs := slices.DeleteFunc(live, func(r *run.Run) bool { return ended[r.ID] })
	for i := range past {
		runs = append(runs, &past[i])
	}
	return runs, err
}

func (t *Totals) add(r *run.Run) {
	t.Cost += r.Spend.Used.Cost
	t.Unpriced += r.Spend.Used.Unpriced
	countRun(r, t.Outcomes, t.Live)
	if r.IsRevision() {
		t.Revisions++
		countRun(r, t.RevisionOutcomes, t.RevisionsLive)
	}
}

func countRun(r *run.Run, outcomes map[run.Outcome]int, live map[run.State]int) {
	if r.State == run.Ended {
		outcomes[r.End.Outcome]++
	} else {
		live[r.State]++
	}
}

// FileDigest stores a digest, as a door has worded it, and returns the file's path.
func (d Desk) FileDigest(text string) (string, error) {
	if err := os.MkdirAll(d.read.Dir.Digests(), 0o700); err != nil {
		return "", err
	}
	f, err := os.CreateTemp(d.read.Dir.Digests(), d.read.Clock.Now().Format("2006-01-02-1504")+"-*.txt")
	if err != nil {
		return "", err
	}
	_, err = f.WriteString(text + "\n")
	err = errors.Join(err, f.Close())
	return f.Name(), err
}
