package journal

import (
	"cmp"
	"database/sql"
	"slices"
	"strings"
	"time"

	"feature-factory/prime/run"
)

// A Scope is the runs that someone may see: those in some repositories, and those that they asked for.
type Scope struct {
	Repos []string
	Asker *run.Principal // nil for someone who cannot have asked
}

// A Filter chooses among the runs. A zero field excludes none.
type Filter struct {
	Scope     *Scope
	Checkouts []string      // any of these top levels
	RepoName  string        // in any letter case
	Asker     string        // the latest, as [run.Principal.String] gives it, in any letter case
	Outcomes  []run.Outcome // any of these
	Since     time.Time     // ended at or after this time, or not yet
	Before    time.Time     // ended before this time
}

// KeepsLive reports whether the filter chooses a run that has not ended. It takes no account of Scope.
func (f Filter) KeepsLive(r *run.Run) bool {
	is := func(want, name string) bool { return want == "" || strings.EqualFold(want, name) }
	wantsEnded := len(f.Outcomes) > 0 || !f.Before.IsZero()
	inCheckouts := f.Checkouts == nil || slices.Contains(f.Checkouts, r.Repo)
	return !wantsEnded && inCheckouts && is(f.RepoName, r.RepoName) && is(f.Asker, r.Asker().String())
}

// ended returns the condition for the ended runs that the filter chooses. It names
// only the fields that are set, so that SQLite can take the index of one.
func (f Filter) ended() (condition string, args []any) {
	condition = `ended IS NOT NULL`
	and := func(term string, values ...any) {
		condition += ` AND ` + term
		args = append(args, values...)
	}
	if f.Checkouts != nil {
		and(`repo IN (SELECT value FROM json_each(?))`, asJSON{f.Checkouts})
	}
	if f.RepoName != "" {
		and(`repo_name = ?`, f.RepoName)
	}
	if f.Asker != "" {
		and(`asker = ?`, f.Asker)
	}
	if len(f.Outcomes) == 1 { // For one outcome, the index is in the listing's order.
		and(`outcome = ?`, f.Outcomes[0])
	}
	if len(f.Outcomes) > 1 {
		and(`outcome IN (SELECT value FROM json_each(?))`, asJSON{f.Outcomes})
	}
	if !f.Since.IsZero() {
		and(`ended >= ?`, nanoseconds(f.Since))
	}
	if !f.Before.IsZero() {
		and(`ended < ?`, nanoseconds(f.Before))
	}
	if f.Scope != nil {
		term, values := f.Scope.condition()
		and(term, values...)
	}
	return condition, args
}

// condition returns the condition for the runs in the scope. A nil scope has them all.
func (s *Scope) condition() (condition string, args []any) {
	if s == nil {
		return `TRUE`, nil
	}
	who := *cmp.Or(s.Asker, &run.Principal{})
	condition = `(repo IN (SELECT value FROM json_each(?)) OR ? AND EXISTS (
		SELECT 1 FROM askers WHERE askers.run = runs.id AND
			(askers.id != '' AND askers.id = ? OR name = ? AND (circle = ? OR ? OR circle = '' AND askers.id = ''))))`
	return condition, []any{asJSON{s.Repos}, s.Asker != nil, who.ID, who.Name, who.Circle, who.IsNameOnly()}
}

// nanoseconds is [time.Time.UnixNano], but saturates where that would overflow.
func nanoseconds(t time.Time) int64 { return int64(t.Sub(time.Unix(0, 0))) }

// Ended returns up to limit of the runs that ended last, newest first.
// A nil filter chooses every run.
func (j *Journal) Ended(filter *Filter, limit int) ([]run.Run, error) {
	condition, args := cmp.Or(filter, &Filter{}).ended()
	return j.runs(`WHERE `+condition+` ORDER BY ended DESC LIMIT ?`, append(args, limit)...)
}

// CountEnded returns how many runs Ended would, without reading them.
func (j *Journal) CountEnded(filter Filter, limit int) (int, error) {
	condition, args := filter.ended()
	return first(scanAll(j, func(rows *sql.Rows) (n int, err error) {
		err = rows.Scan(&n)
		return n, err
	}, `SELECT count(*) FROM (SELECT 1 FROM runs WHERE `+condition+` LIMIT ?)`, append(args, limit)...))
}
