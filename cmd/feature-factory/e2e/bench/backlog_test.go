//go:build bench

package bench

import (
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"feature-factory/cmd/feature-factory/e2e/rig"
	primesim "feature-factory/prime/agent/sim"
	githubsim "feature-factory/prime/github/sim"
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

// listing returns a `list` with those filters, each a name and then a value.
func listing(want string, filters ...string) chore {
	c := chore{[]string{"list"}, "list_runs", fields{}, want}
	for pair := range slices.Chunk(filters, 2) {
		c.words = append(c.words, "--"+pair[0], pair[1])
		c.arguments[pair[0]] = pair[1]
	}
	return c
}

func digestOf(want string) chore { return chore{[]string{"digest"}, "get_digest", fields{}, want} }

// A choreTimer does chores through the doors, and keeps their times as byDoor reads them.
type choreTimer struct {
	*stdioClient
	took map[string]samples
}

func (b *bench) newChoreTimer() choreTimer { return choreTimer{b.startMCP(), map[string]samples{}} }

func (c choreTimer) through(door, what string, ch chore) {
	var answer string
	c.took[door+what] = append(c.took[door+what], timed(func() { answer = c.answer(door, ch) }))
	c.want(answer, ch.want)
}

func (c choreTimer) answer(door string, ch chore) string {
	isRetry := ch.words[0] == "retry"
	switch {
	case door == "MCP":
		return c.tool(ch.tool, ch.arguments)
	case door == "CLI" && isRetry:
		return c.Output(slices.Insert(slices.Clone(ch.words), 1, "--detach")...)
	case door == "CLI":
		return c.Output(ch.words...)
	case isRetry:
		// The ack of a retry is its result, so the first notify counts as the answer.
		ack := "[ack #" + c.send("feature-factory", strings.Join(ch.words, " "))
		return c.hearFirst(" queued: ", ack)
	default:
		return c.exchange("feature-factory", strings.Join(ch.words, " "))
	}
}

// repeat does a chore that changes nothing so many times through each door.
func (c choreTimer) repeat(rounds int, what string, ch chore) {
	for range rounds {
		for _, door := range doorNames {
			c.through(door, what, ch)
		}
	}
}

func (b *bench) backlog() {
	small := b.chores(10)
	large := b.another().chores(1)
	b.report(row{
		what:     "The backlog's verbs through each door, medians",
		figure:   "950 queued, texts of 64 KiB, 15 ended runs whose sandboxes have 1,000 new files of 1 kB",
		baseline: "a tenth of each",
	})
	for _, what := range []string{"urgent", "pause", "list --state queued", "diff", "clean", "retry", "clean RUN"} {
		b.report(row{what: "`" + what + "`", figure: byDoor(large, what), baseline: byDoor(small, what)})
	}
}

// chores times the verbs with each size divided by part. The queue is paused, so it stays as it is.
func (b *bench) chores(part int) map[string]samples {
	play := rig.Meeting("build-api", primesim.EndBlocked)
	play.Git = true
	b.prepare(primesim.Script{Default: play})
	defer b.End()
	b.Configure("approver: alice") // She may then pause and clean.
	b.start(2)
	blocked := b.startRuns(len(doorNames) * doorRounds)
	for _, id := range blocked {
		b.awaitState(id, "ended")
		sandbox := b.view(id).Sandbox
		for i := range 1000 / part {
			rig.Must(b.t, os.WriteFile(filepath.Join(sandbox, fmt.Sprint(i, ".txt")), []byte(prose(rand.Text(), 1100)), 0o600))
		}
		rig.Must(b.t, exec.Command("git", "-C", sandbox, "add", "--", "*.txt").Run())
	}
	b.Output("pause")
	queued := b.startRuns(fullQueue / part)

	c := b.newChoreTimer()
	words := prose("Keep the export small.", maxText/part)
	c.repeat(doorRounds, "list --state queued", listing(queued[0], "state", "queued"))
	c.repeat(doorRounds, "clean", chore{[]string{"clean"}, "clean_runs", fields{}, "ff-"})
	for i, id := range blocked {
		door := doorNames[i%len(doorNames)]
		last := queued[len(queued)-1-i]
		c.through(door, "urgent", choreOn(last, "urgent", "prioritize_run", last))
		c.through(door, "pause", chore{[]string{"pause"}, "pause_queue", fields{}, "paused"})
		c.through(door, "diff", choreOn(id, "diff", "get_diff", ".txt"))
		c.through(door, "retry", chore{[]string{"retry", id, words}, "retry_run", fields{"run": id, "text": words}, "ff-"})
		c.through(door, "clean RUN", choreOn(id, "clean", "clean_runs", "eleted"))
	}
	return c.took
}

func (b *bench) morning() {
	b.prepare(publishing)
	h := b.Host(githubsim.Options{CI: rig.Green})
	b.start(2)
	first := b.runToEnd("#1", "completed")
	c := b.newChoreTimer()
	c.repeat(1, "one", digestOf("(1 open)"))
	b.Service.Signal(syscall.SIGTERM)
	links := b.storeCompletedCopies(site{h, b.Origin, first}, 29)
	b.start(2)
	c.repeat(1, "cold", digestOf("(30 open)"))
	b.report(row{
		what:     "`digest` of 30 open pull requests, just after a start; the first door reads them all",
		figure:   byDoor(c.took, "cold"),
		baseline: byDoor(c.took, "one") + ", for one",
	})

	b.Service.Signal(syscall.SIGTERM)
	b.start(2)
	time.Sleep(30 * time.Second) // In this time the service reads them by itself.
	c = b.newChoreTimer()
	var slowest time.Duration
	for i, door := range doorNames {
		for _, link := range links[3*i : 3*i+3] {
			h.Hosted.Status(h.Pull(b.t, link).Head(), "jenkins", "failure", "")
		}
		c.through(door, "warm", digestOf("(30 open)"))
		slowest = max(slowest, slices.Max(c.took[door+"warm"]))
	}
	b.report(row{
		what:   "The same with the service up, when three have just changed",
		figure: byDoor(c.took, "warm"),
		target: "2 s",
		met:    slowest < 2*time.Second,
	})
}

// past measures with a history of blocked runs, each of which has a line in a digest.
func (b *bench) past() {
	measure := func(runs, daily int) map[string]samples {
		b := b.another()
		b.open(primesim.Script{Default: rig.Meeting("build-api", primesim.EndBlocked)}, 2)
		defer b.End()
		id := b.runToEnd("#1", "blocked")
		b.Service.Signal(syscall.SIGTERM)
		b.multiply(id, 1, runs-1)
		b.spread(id, daily)
		var starts samples
		for range 15 {
			starts = append(starts, timed(func() { b.Service = b.Serve() }))
			b.Service.Signal(syscall.SIGTERM)
		}
		b.start(2)
		c := b.newChoreTimer()
		c.took["start"] = starts
		c.repeat(9, "digest", digestOf(fmt.Sprintf("Runs: %d (%[1]d blocked)", daily)))
		c.repeat(9, "list", listing(id, "repo", "shop", "outcome", "blocked", "asker", "alice"))
		c.repeat(9, "none", listing("", "repo", "shop", "outcome", "failed", "asker", "alice"))
		return c.took
	}
	few := measure(100, 100)
	busy := measure(500, 500)
	many := measure(100_000, 100)
	b.report(row{
		what:     "`digest` of 500 runs that each need a person",
		figure:   byDoor(busy, "digest"),
		baseline: byDoor(few, "digest") + ", of 100",
	})
	within := func(keys ...string) bool {
		return !slices.ContainsFunc(keys, func(key string) bool { return many[key].median() > 2*few[key].median() })
	}
	b.report(row{
		what:     "100,000 past runs, 100 a day: a start, which reads the day's spend",
		figure:   many["start"].String(),
		baseline: few["start"].String() + ", with 100",
		target:   "within 2×",
		met:      within("start"),
	})
	for _, c := range []struct{ key, what string }{
		{"digest", "`digest`"},
		{"list", "`list` with three filters"},
		{"none", "`list` with three filters that no run passes"},
	} {
		b.report(row{
			what:     "100,000 past runs: " + c.what,
			figure:   byDoor(many, c.key),
			baseline: byDoor(few, c.key) + ", with 100",
			target:   "within 2×",
			met:      within("mesh"+c.key, "MCP"+c.key, "CLI"+c.key),
		})
	}
}
