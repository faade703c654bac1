package desk

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"feature-factory/prime/factory"
	"feature-factory/prime/journal"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/util/clip"
)

// A Filter narrows a [List] to the runs that meet all of its fields. A zero field excludes none.
type Filter struct {
	Repo    string // a name, or a path
	State   run.State
	Outcome string // one or more, separated by commas
	Asker   string // the latest
	// These are read with [ParseTime], and compared with a run's end. A live run has yet to end, so Since keeps it and
	// Before does not. For the next page, Before is the last run's View.Ended in [time.RFC3339Nano].
	Since, Before string
}

// These are the states and the outcomes that a [Filter] can name.
var (
	States   = []run.State{run.Queued, run.Starting, run.Working, run.Waiting, run.Finishing, run.Following, run.Ended}
	Outcomes = []run.Outcome{run.Completed, run.Partial, run.Blocked, run.NeedsHuman, run.OutOfBudget, run.Cancelled, run.Failed}
)

// Filters lists the options of a [List], in the order that help shows them.
var Filters = []Flag[Filter]{
	{
		Name: "repo",
		Kind: Word,
		Help: "only in the repository with this `NAME` or path",
		set:  func(f *Filter) setter { return setOnce(&f.Repo, parseName) },
	},
	{
		Name: "state",
		Kind: Word,
		Help: "only in this `STATE`: " + choices(States),
		set:  func(f *Filter) setter { return setOnce(&f.State, parseState) },
	},
	{
		Name: "outcome",
		Kind: Word,
		Help: "only with this `OUTCOME`: " + choices(Outcomes) + "; separate several with commas",
		set:  func(f *Filter) setter { return addOutcomes(&f.Outcome) },
	},
	{
		Name: "asker",
		Kind: Word,
		Help: "only those last asked for by this `PEER`, or by operator, or by me",
		set:  func(f *Filter) setter { return setOnce(&f.Asker, parseName) },
	},
	{
		Name: "since",
		Kind: Word,
		Help: "only the live ones, and those ended since `TIME`: 8h, 2d, today, yesterday, 18:00, a date or RFC 3339",
		set:  func(f *Filter) setter { return setOnce(&f.Since, parseMoment) },
	},
	{
		Name: "before",
		Kind: Word,
		Help: "only those ended before `TIME`",
		set:  func(f *Filter) setter { return setOnce(&f.Before, parseMoment) },
	},
}

func parseState(s string) (run.State, error) {
	if AreOutcomes(s) {
		return "", fmt.Errorf("%q is an outcome, not a state: use --outcome %[1]s", s)
	}
	return parseOneOf(States)(s)
}

// AreOutcomes reports whether s is one outcome or more, separated by commas.
func AreOutcomes(s string) bool { return addOutcomes(new(string))(s) == nil }

// addOutcomes adds to a list of outcomes that are separated by commas.
func addOutcomes(list *string) setter {
	return func(s string) error {
		for word := range strings.SplitSeq(s, ",") {
			outcome, err := parseOneOf(Outcomes)(strings.TrimSpace(word))
			if err != nil {
				return err
			}
			*list = strings.TrimPrefix(*list+","+string(outcome), ",")
		}
		return nil
	}
}

// FilterFlags returns the filters, bound to f.
func FilterFlags(f *Filter) *pflag.FlagSet { return bind(Filters, f) }

// FilterNames lists the filters as they are typed.
func FilterNames() string {
	var names []string
	for _, f := range Filters {
		names = append(names, "--"+f.Name)
	}
	return strings.Join(names, ", ")
}

// journalFilter turns a call's [Filter] into a filter for the journal, limited to the runs that the caller may see.
func (d Desk) journalFilter(c call) (filter journal.Filter, err error) {
	f, now := c.Filter, d.nowFor(c.caller)
	if f.Outcome != "" && f.State != "" && f.State != run.Ended {
		return filter, refusal.New("a run that is %s has no outcome yet", f.State).Then("Leave out --state or --outcome.")
	}
	filter = journal.Filter{Scope: d.scope(c.caller), Asker: strings.TrimPrefix(f.Asker, "@")}
	for outcome := range strings.FieldsFuncSeq(f.Outcome, func(r rune) bool { return r == ',' }) {
		filter.Outcomes = append(filter.Outcomes, run.Outcome(outcome))
	}
	switch strings.ToLower(f.Asker) { // A peer that has one of these names is written with its @.
	case "me":
		filter.Asker = c.caller.String()
	case "operator":
		filter.Asker = run.Principal{}.String()
	}
	if filter.Since, err = parseBound(f.Since, now); err != nil {
		return filter, err
	}
	if filter.Before, err = parseBound(f.Before, now); err != nil {
		return filter, err
	}
	if f.Repo != "" {
		filter.RepoName, filter.Checkouts, err = d.resolveRepo(c, f.Repo)
	}
	return filter, err
}

// parseBound reads a filter's Since or Before. It returns the zero time for "", and a refusal for what is not a time.
func parseBound(text string, now time.Time) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	bound, err := ParseTime(text, now)
	if err != nil {
		return time.Time{}, refusal.New("%v", err)
	}
	return bound, nil
}

// resolveRepo returns the name or else the checkouts that a filter's repository stands for.
// It need not be served, nor exist any more, if the caller can see a run of it.
func (d Desk) resolveRepo(c call, repo string) (name string, checkouts []string, err error) {
	hasRuns := func(filter journal.Filter) bool {
		filter.Scope = d.scope(c.caller)
		n, err := d.read.Runs.CountEnded(filter, 1) // The listing will meet any fault again, and report it.
		return n > 0 || err != nil || slices.ContainsFunc(d.Visible(c.caller), filter.KeepsLive)
	}
	served := d.RepoNames()
	if containsName(repo, served...) || hasRuns(journal.Filter{RepoName: repo}) {
		return repo, nil, nil
	}
	if root, ok := d.read.Planner.CheckoutAt(c.asker, repo); ok {
		return "", factory.Worktrees(root), nil
	}
	if hasRuns(journal.Filter{Checkouts: []string{repo}}) {
		return "", []string{repo}, nil
	}
	unknown := refusal.New("there is no repository %q here", clip.Head(repo, 200))
	if len(served) == 0 {
		return "", nil, unknown.Then("Give a name that `list` shows, or a checkout's path.")
	}
	return "", nil, unknown.Then("Give one of %s, or a checkout's path.", strings.Join(served, ", "))
}
