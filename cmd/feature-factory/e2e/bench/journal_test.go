//go:build bench

package bench

import (
	"database/sql"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"feature-factory/cmd/feature-factory/e2e/rig"
	"feature-factory/prime/github"
	githubsim "feature-factory/prime/github/sim"
	"feature-factory/prime/journal"
	"feature-factory/prime/pull"
	"feature-factory/prime/run"
	"feature-factory/prime/run/runtest"
	"feature-factory/profiles"
)

// Real runs would take hours to make a long history, so these helpers write copies of one run into the
// journal while the service is down. They are the only ones here that know how a run is stored.

func (b *bench) journalPath() string { return filepath.Join(b.Paths.State, "journal.db") }

// multiply stores older copies of an ended run, numbered from first to last, each with its timeline and its closed ask.
func (b *bench) multiply(id string, first, last int) {
	db, err := sql.Open("sqlite", b.journalPath())
	rig.Must(b.t, err)
	defer db.Close()
	const copies = `WITH RECURSIVE n(i) AS (SELECT ?2 UNION ALL SELECT i + 1 FROM n WHERE i < ?3),
		copies(i, name) AS (SELECT i, printf('ff-%08x', i) FROM n) `
	for _, insert := range []string{
		`INSERT INTO runs (id, repo, repo_name, asker, state, outcome, work, factory_id, ended, run)
			SELECT name, repo, repo_name, asker, state, outcome, name, name, ended - i, replace(run, id, name)
			FROM copies, runs WHERE id = ?1`,
		`INSERT INTO requests SELECT name, text, argument FROM copies CROSS JOIN requests WHERE run = ?1`,
		`INSERT INTO events (run, event) SELECT name, event FROM copies CROSS JOIN events WHERE run = ?1`,
		`INSERT INTO commands (key, run) SELECT 'ask-' || name, name FROM copies`,
		`INSERT INTO threads (id, closed, state) SELECT 'ask-' || name, unixepoch(), 'null' FROM copies`,
	} {
		_, err := db.Exec(copies+insert, id, first, last)
		rig.Must(b.t, err)
	}
}

// spread makes a history of the copies of a run: so many have ended each day, and every minute has cost a cent.
func (b *bench) spread(id string, daily int) {
	db, err := sql.Open("sqlite", b.journalPath())
	rig.Must(b.t, err)
	defer db.Close()
	apart := int64(24 * time.Hour / time.Duration(daily))
	_, err = db.Exec(`UPDATE runs
		SET repo_name = first.repo_name, asker = first.asker, state = first.state, outcome = first.outcome,
			ended = first.ended - (first.ended - runs.ended) * ?2, run = json_set(runs.run, '$.request.work', runs.id)
		FROM (SELECT * FROM runs WHERE id = ?1) AS first WHERE runs.id != ?1`, id, apart)
	rig.Must(b.t, err)
	_, err = db.Exec(`WITH RECURSIVE minutes(m) AS (
			SELECT min(ended) / 60000000000 FROM runs UNION ALL SELECT m + 1 FROM minutes WHERE m < unixepoch() / 60)
		INSERT OR IGNORE INTO spend (minute, cost) SELECT m, 0.01 FROM minutes`)
	rig.Must(b.t, err)
}

// A site is a hosted repository in which one run has completed.
type site struct {
	rig.Hosting
	origin rig.Bare
	runID  string
}

// storeCompletedCopies stores n copies of the site's run, and returns the links of their pull requests.
func (b *bench) storeCompletedCopies(s site, n int) (links []string) {
	j, err := journal.Open(b.journalPath())
	rig.Must(b.t, err)
	defer j.Close()
	for range n {
		r, _ := b.publishCopy(j, s)
		rig.Must(b.t, j.Add(r, r.ID))
		links = append(links, r.PullRef().URL)
	}
	return links
}

// storeFollowingCopies stores n copies of each site's run, which have followed green pull requests
// for an hour. It returns the id of one copy from each site, with that site.
func (b *bench) storeFollowingCopies(sites []site, n int) map[string]site {
	j, err := journal.Open(b.journalPath())
	rig.Must(b.t, err)
	defer j.Close()
	var copies []run.Run
	sampled := map[string]site{}
	for _, s := range sites {
		for i := range n {
			r, green := b.publishCopy(j, s)
			r.State = run.Following
			r.End = run.End{}
			r.Profile.Follow.Until = profiles.UntilMerged
			r.Kind = run.Follower{Build: r.Build(), Session: r.Session(), Since: green.Arrived, Pull: green}
			copies = append(copies, r)
			if i == 0 {
				sampled[r.ID] = s
			}
		}
	}
	// The service allows a minute for GitHub's clock, and would take a later opening for a change.
	time.Sleep(time.Minute + time.Second)
	for _, r := range copies {
		runtest.Follow(&r, func(f *run.Follower) { f.Pull.Polled = time.Now() })
		rig.Must(b.t, j.Add(r, r.ID))
	}
	return sampled
}

// publishCopy opens a pull request for a new copy of the site's run. It returns the
// copy, and the state of that pull request as if it had been green for an hour.
func (b *bench) publishCopy(j *journal.Journal, s site) (run.Run, pull.State) {
	r, err := j.Run(s.runID)
	rig.Must(b.t, err)
	b.issues++
	r.ID = fmt.Sprintf("ff-%08x", b.issues)
	r.Work = r.ID
	build := r.Build()
	build.FactoryID = r.ID
	build.Skill.Branch = "feature/" + r.ID

	_, err = s.origin.Git("", "branch", build.Skill.Branch, "main")
	rig.Must(b.t, err)
	head, err := s.origin.Add(build.Skill.Branch, map[string]string{r.ID: r.ID})
	rig.Must(b.t, err)
	opened, err := s.Hosted.Open(githubsim.NewPull{Title: r.ID, Head: build.Skill.Branch, Base: "main"})
	rig.Must(b.t, err)
	build.Skill.PRURL = fmt.Sprint(strings.TrimSuffix(build.Skill.PRURL, "1"), opened.Number)
	r = r.WithBuild(build)

	// GitHub works out whether a pull request conflicts only once it has been read.
	client := (&github.Hub{Unpaced: true}).Repo(s.Hub.URL, r.Origin.Repo, "bench")
	_, err = client.Pull(b.t.Context(), opened.Number)
	rig.Must(b.t, err)
	checks, err := client.Checks(b.t.Context(), head)
	rig.Must(b.t, err)
	then := time.Now().Add(-time.Hour)
	return r, pull.State{
		Repo: r.Origin.Repo, Status: pull.Open, Head: head, Checks: pull.Judge(checks, pull.Demands{}),
		Arrived: then, Changed: then, LastNews: then,
	}
}
