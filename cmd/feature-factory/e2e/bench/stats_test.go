//go:build bench

package bench

import (
	"database/sql"
	"fmt"
	"math/rand/v2"
	"slices"
	"syscall"
	"time"

	"feature-factory/cmd/feature-factory/e2e/rig"
	primesim "feature-factory/prime/agent/sim"
	"feature-factory/prime/pull"
	"feature-factory/prime/stats"
)

func (b *bench) stats() {
	const runs = 100_000
	b.open(primesim.Script{Default: rig.Meeting("build-api", primesim.EndBlocked)}, 2)
	defer b.End()
	id := b.runToEnd("#1", "blocked")
	b.Service.Signal(syscall.SIGTERM)
	b.multiply(id, 1, runs-1)
	tickets := 1 + b.storeRecords(yearOfRecords(runs-1))
	b.start(2)

	c := b.newChoreTimer()
	const rounds = 9
	before := b.footprint()
	c.repeat(rounds, "all", chore{[]string{"stats", "400d"}, "get_stats", fields{"since": "400d"}, fmt.Sprint("asked: ", tickets)})
	cpu := (b.footprint().cpu - before.cpu) / time.Duration(rounds*len(doorNames))
	c.repeat(rounds, "month", chore{[]string{"stats"}, "get_stats", fields{}, "Cost for each merged pull request: $"})
	peak := b.footprint().peak
	isSlow := func(door string) bool { return c.took[door+"all"].median() >= 200*time.Millisecond }
	b.report(row{
		what:     "`stats` of 100,000 runs, with 40 askers",
		figure:   fmt.Sprintf("%s; the service uses %s of CPU, and peaks at %.0f MiB", byDoor(c.took, "all"), ms(cpu), peak),
		baseline: byDoor(c.took, "month") + ", of the last twelfth of them",
		target:   "under 200 ms",
		met:      !slices.ContainsFunc(doorNames, isSlow),
	})
}

// yearOfRecords returns the records of runs 1 to n, oldest first. Half of them are retries and revisions.
func yearOfRecords(n int) []stats.Record {
	random := rand.New(rand.NewPCG(1, 2))
	name := func(kind string, choices int) string { return fmt.Sprint(kind, "-", random.IntN(choices)) }
	answer := func() pull.Answer { return []pull.Answer{pull.Yes, pull.No}[random.IntN(2)] }
	const year = 360 * 24 * time.Hour
	records := make([]stats.Record, n)
	var last stats.Record // the last that is no revision
	for i := range records {
		r := stats.Record{
			ID:       fmt.Sprintf("ff-%08x", i+1),
			Asked:    time.Now().Add(year / time.Duration(n) * time.Duration(i-n)).UnixMilli(),
			Names:    stats.Names{Repo: name("repo", 12), Asker: name("asker", 40), Profile: name("profile", 4), Model: name("a/b", 5)},
			Launched: true,
			Cost:     stats.Money(random.IntN(20e6)),
		}
		if random.IntN(2) == 0 {
			r.Previous = last.ID
			r.Revision = last.Pull.Opened
		}
		switch {
		case r.Revision:
		case random.IntN(4) == 0:
			r.Stop = stats.Stop{Phase: name("phase", 6), Cause: name("cause", 4)}
			last = r
		default:
			green := r.Asked + random.Int64N(1e7)
			r.Pull = stats.Pull{Opened: true, Status: pull.Merged, GreenAtFirst: answer(), Unaided: answer(), Green: green}
			last = r
		}
		records[i] = r
	}
	return records
}

// storeRecords gives the copies of a run those records, and returns how many tickets they make.
func (b *bench) storeRecords(records []stats.Record) (tickets int) {
	db, err := sql.Open("sqlite", b.journalPath())
	rig.Must(b.t, err)
	defer db.Close()
	tx, err := db.Begin()
	rig.Must(b.t, err)
	for _, r := range records {
		_, err := tx.Exec(`UPDATE runs SET asked = ?, previous = ?, record = ? WHERE id = ?`, r.Asked/1000, r.Previous, r.Line(), r.ID)
		rig.Must(b.t, err)
		if r.Previous == "" {
			tickets++
		}
	}
	// The reporter to GitHub and the mesh's copier would take each copy's end for news, and read its run.
	_, err = tx.Exec(`DELETE FROM events WHERE run IN (SELECT id FROM runs WHERE work = id)`)
	rig.Must(b.t, err)
	rig.Must(b.t, tx.Commit())
	return tickets
}
