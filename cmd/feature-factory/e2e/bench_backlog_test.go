//go:build bench

package e2e

import (
	"crypto/rand"
	"database/sql"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	primesim "feature-factory/prime/agent/sim"
	"feature-factory/prime/desk"
	githubsim "feature-factory/prime/github/sim"
	"feature-factory/prime/journal"
	"feature-factory/prime/run"
	"feature-factory/prime/supervisor"
)

// A chore is one command of a backlog, as it is typed and as a call of MCP.
type chore struct {
	words     []string
	tool      string
	arguments fields
	want      string // in its answer
}

func choreOn(id, verb, tool, want string) chore {
	return chore{[]string{verb, id}, tool, fields{"run": id}, want}
}

func listing(want string, filters ...string) chore {
	c := chore{[]string{"list"}, "list_runs", fields{}, want}
	for pair := range slices.Chunk(filters, 2) {
		c.words, c.arguments[pair[0]] = append(c.words, "--"+pair[0], pair[1]), pair[1]
	}
	return c
}

func digestOf(want string) chore { return chore{[]string{"digest"}, "get_digest", fields{}, want} }

// A clerk does chores through the doors, and keeps their times as byDoor reads them.
type clerk struct {
	*stdioClient
	took map[string]samples
}

func (b *bench) newClerk() clerk { return clerk{b.startMCP(), map[string]samples{}} }

func (c clerk) through(door, what string, ch chore) {
	var answer string
	c.took[door+what] = append(c.took[door+what], timed(func() {
		switch retry := ch.words[0] == "retry"; {
		case door == "MCP":
			answer = c.tool(ch.tool, ch.arguments)
		case door == "CLI" && retry:
			answer = c.output(slices.Insert(slices.Clone(ch.words), 1, "--detach")...)
		case door == "CLI":
			answer = c.output(ch.words...)
		case retry: // its ack is the result, so the first notify stands for the answer
			ack := "[ack #" + c.send("feature-factory", strings.Join(ch.words, " "))
			answer = c.hear(func(text string) bool { return strings.Contains(text, " queued: ") || strings.HasPrefix(text, ack) })
		default:
			answer = c.exchange("feature-factory", strings.Join(ch.words, " "))
		}
	}))
	c.want(answer, ch.want)
}

// repeat does a chore that changes nothing so many times through each door.
func (c clerk) repeat(rounds int, what string, ch chore) {
	for range rounds {
		for _, door := range doorNames {
			c.through(door, what, ch)
		}
	}
}

func (b *bench) backlog() {
	small, large := b.chores(10), (&bench{t: b.t}).chores(1)
	b.row("The backlog's verbs through each door, medians", "950 queued, texts of 64 KiB, 15 ended runs whose sandboxes have 1,000 new files of 1 kB", "a tenth of each", "", false)
	for _, what := range []string{"urgent", "pause", "list --state queued", "diff", "clean", "retry", "clean RUN"} {
		b.row("`"+what+"`", byDoor(large, what), byDoor(small, what), "", false)
	}
}

// chores times the verbs on one part in so many of the large scene. The queue is paused, so it stays as it is.
func (b *bench) chores(part int) map[string]samples {
	b.prepare(primesim.Script{Default: primesim.Play{Git: true, Mishaps: []primesim.Mishap{{At: "build-api", Kind: primesim.EndBlocked}}}})
	defer b.end()
	b.configure("approver: alice") // who may then pause and clean
	b.start(2)
	blocked := b.startRuns(len(doorNames) * doorRounds)
	for _, id := range blocked {
		b.awaitState(id, run.Ended)
		sandbox := b.view(id).Sandbox
		for i := range 1000 / part {
			must(b.t, os.WriteFile(filepath.Join(sandbox, fmt.Sprint(i, ".txt")), []byte(prose(rand.Text(), 1100)), 0o600))
		}
		must(b.t, exec.Command("git", "-C", sandbox, "add", "--", "*.txt").Run())
	}
	b.do(desk.Command{Verb: desk.Pause})
	queued := b.startRuns((supervisor.MaxQueue - 50) / part)

	c, words := b.newClerk(), prose("Keep the export small.", run.MaxText/part)
	c.repeat(doorRounds, "list --state queued", listing(queued[0], "state", "queued"))
	c.repeat(doorRounds, "clean", chore{[]string{"clean"}, "clean_runs", fields{}, "ff-"})
	for i, id := range blocked {
		door, last := doorNames[i%len(doorNames)], queued[len(queued)-1-i]
		c.through(door, "urgent", choreOn(last, "urgent", "prioritize_run", last))
		c.through(door, "pause", chore{[]string{"pause"}, "pause_queue", fields{}, "paused"})
		c.through(door, "diff", choreOn(id, "diff", "get_diff", ".txt"))
		c.through(door, "retry", chore{[]string{"retry", id, words}, "retry_run", fields{"run": id, "text": words}, "ff-"})
		c.through(door, "clean RUN", choreOn(id, "clean", "clean_runs", "eleted"))
	}
	return c.took
}

func (b *bench) morning() {
	const open = "open"
	b.prepare(publishing)
	h := b.host(githubsim.Options{CI: func(githubsim.Build) []githubsim.Job { return []githubsim.Job{{Name: "test"}} }})
	b.start(2)
	first := runID.FindString(b.want(b.exchange("feature-factory", "#1"), "completed"))
	c := b.newClerk()
	c.repeat(1, "one "+open, digestOf("(1 open)"))
	var copies []run.Run
	b.addCopies(first, func(r run.Run) []run.Run {
		copies = b.following(r, 29, h, b.origin)
		for i := range copies {
			copies[i].State, copies[i].End, copies[i].Follow = r.State, r.End, r.Follow
		}
		return copies
	})
	c.repeat(1, open, digestOf("(30 open)"))
	b.row("`digest` of 30 open pull requests, just after a start; the first door reads them all", byDoor(c.took, open), byDoor(c.took, "one "+open)+", for one", "", false)

	b.service.signal(syscall.SIGTERM)
	b.start(2)
	time.Sleep(30 * time.Second) // in which the service reads them by itself
	c = b.newClerk()
	for i, door := range doorNames {
		for _, r := range copies[3*i : 3*i+3] {
			h.hosted.Status(h.pull(b.t, r.Factory.PRURL).Head(), "jenkins", "failure", "")
		}
		c.through(door, "warm", digestOf("(30 open)"))
	}
	slowest := slices.Max(slices.Concat(c.took[doorNames[0]+"warm"], c.took[doorNames[1]+"warm"], c.took[doorNames[2]+"warm"]))
	b.row("The same with the service up, when three have just changed", byDoor(c.took, "warm"), "", "2 s", slowest < 2*time.Second)
}

// addCopies stores what copies makes of a run, behind the service's back.
func (b *bench) addCopies(id string, copies func(run.Run) []run.Run) {
	b.service.signal(syscall.SIGTERM)
	j, err := journal.Open(filepath.Join(b.paths.State, "journal.db"))
	must(b.t, err)
	r, err := j.Run(id)
	must(b.t, err)
	for _, r := range copies(r) {
		must(b.t, j.Add(r, r.ID))
	}
	must(b.t, j.Close())
	b.start(2)
}

// past measures with a history of blocked runs, each of which has a line in a digest.
func (b *bench) past() {
	measure := func(runs, daily int) map[string]samples {
		b := &bench{t: b.t}
		b.open(primesim.Script{Default: primesim.Play{Mishaps: []primesim.Mishap{{At: "build-api", Kind: primesim.EndBlocked}}}}, 2)
		defer b.end()
		id := runID.FindString(b.want(b.exchange("feature-factory", "#1"), "blocked"))
		b.service.signal(syscall.SIGTERM)
		b.multiply(id, 1, runs-1)
		b.spread(id, daily)
		var starts samples
		for range 15 {
			starts = append(starts, timed(func() { b.service = b.serve() }))
			b.service.signal(syscall.SIGTERM)
		}
		b.start(2)
		c := b.newClerk()
		c.took["start"] = starts
		c.repeat(9, "digest", digestOf(fmt.Sprintf("Runs: %d (%[1]d blocked)", daily)))
		c.repeat(9, "list", listing(id, "repo", "shop", "outcome", "blocked", "asker", "alice"))
		c.repeat(9, "none", listing("", "repo", "shop", "outcome", "failed", "asker", "alice"))
		return c.took
	}
	few, busy, many := measure(100, 100), measure(500, 500), measure(100_000, 100)
	b.row("`digest` of 500 runs that each need a person", byDoor(busy, "digest"), byDoor(few, "digest")+", of 100", "", false)
	within := func(keys ...string) bool {
		return !slices.ContainsFunc(keys, func(key string) bool { return many[key].median() > 2*few[key].median() })
	}
	b.row("100,000 past runs, 100 a day: a start, which reads the day's spend", many["start"].String(), few["start"].String()+", with 100", "within 2×", within("start"))
	for _, row := range [][2]string{{"digest", "`digest`"}, {"list", "`list` with three filters"}, {"none", "`list` with three filters that no run passes"}} {
		key := row[0]
		b.row("100,000 past runs: "+row[1], byDoor(many, key), byDoor(few, key)+", with 100", "within 2×", within("mesh"+key, "MCP"+key, "CLI"+key))
	}
}

// spread makes a history of the copies of a run: so many have ended each day, and every minute has cost a cent.
func (b *bench) spread(id string, daily int) {
	db, err := sql.Open("sqlite", filepath.Join(b.paths.State, "journal.db"))
	must(b.t, err)
	defer db.Close()
	apart := int64(24 * time.Hour / time.Duration(daily))
	_, err = db.Exec(`UPDATE runs SET repo_name = first.repo_name, asker = first.asker, state = first.state, outcome = first.outcome,
			ended = first.ended - (first.ended - runs.ended) * ?2, run = json_set(runs.run, '$.request.work', runs.id)
		FROM (SELECT * FROM runs WHERE id = ?1) AS first WHERE runs.id != ?1`, id, apart)
	must(b.t, err)
	_, err = db.Exec(`WITH RECURSIVE minutes(m) AS (SELECT min(ended) / 60000000000 FROM runs UNION ALL SELECT m + 1 FROM minutes WHERE m < unixepoch() / 60)
		INSERT OR IGNORE INTO spend SELECT m, 0.01 FROM minutes`)
	must(b.t, err)
}
