package stats

import (
	"cmp"
	"strings"
	"time"

	"feature-factory/prime/pull"
	"feature-factory/prime/run"
	"feature-factory/profiles"
)

// A Record is all that the figures need to know of one run.
type Record struct {
	ID string
	// Previous is an earlier run of the same ticket. It is "" for the run with which a ticket begins.
	Previous string
	Asked    int64 // in Unix milliseconds

	Names    Names
	Revision bool
	Launched bool
	Live     bool

	Cost     Money
	Unpriced int64 // the tokens that Cost leaves out

	Pull Pull // zero unless the run has opened a pull request
	Stop Stop // zero unless it has ended without completing
}

// Names says under which name a run counts in each split. A name that is not known is "".
type Names struct{ Repo, Asker, Profile, Model string }

// A Pull is what has become of a pull request.
type Pull struct {
	Opened       bool
	Status       pull.Status // "" if it has never been read
	GreenAtFirst pull.Answer
	Unaided      pull.Answer
	Green        int64 // when it was first seen green, in Unix milliseconds; 0 if it has not been
}

// Of returns a run's record. Previous is set only if the run itself names one, as a revision and a retry do.
func Of(r run.Run) Record {
	record := Record{
		ID:       r.ID,
		Previous: cmp.Or(r.Parent(), r.Build().RetryOf),
		Asked:    milliseconds(r.Asked),
		Names:    namesOf(&r),
		Revision: r.IsRevision(),
		Launched: !r.Launched.IsZero(),
		Live:     r.State != run.Ended,
		Cost:     moneyOf(r.Spend.Used.Cost),
		Unpriced: int64(r.Spend.Used.Unpriced),
	}
	if !r.IsRevision() && r.PullRef().URL != "" {
		record.Pull = Pull{
			Opened:       true,
			Status:       r.PullStatus(),
			GreenAtFirst: r.History.GreenAtFirst,
			Unaided:      r.History.Unaided,
			Green:        milliseconds(r.History.Green),
		}
	}
	if r.State == run.Ended && r.End.Outcome != run.Completed {
		record.Stop = Stop{Phase: phaseOf(&r), Cause: causeOf(&r)}
	}
	return record
}

func namesOf(r *run.Run) Names {
	names := Names{Repo: r.RepoName, Model: cmp.Or(r.Session().Model, r.Profile.Model)}
	if len(r.Askers) > 0 {
		names.Asker = r.Askers[0].String()
	}
	// The first release stored a run's caps, and neither the name of its profile nor its limit.
	if r.Profile.Limit != (profiles.Profile{}) {
		names.Profile = strings.ToLower(cmp.Or(r.Profile.Chosen, r.Profile.Own, profiles.Default))
	}
	return names
}

func milliseconds(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMilli()
}
