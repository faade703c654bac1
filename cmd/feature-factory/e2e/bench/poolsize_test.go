//go:build bench

package bench

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"feature-factory/cmd/feature-factory/e2e/rig"
	primesim "feature-factory/prime/agent/sim"
	"feature-factory/prime/desk"
	"feature-factory/prime/pool/pgtest"
)

// fifty measures a pool of 50 members with a full queue: while each member's one run is silent, and while they work it off.
func (b *bench) fifty() {
	const members, queued = 50, 1000
	server := pgtest.Start(b.t, "fsync=on", "shared_buffers=128MB", "shared_preload_libraries=pg_stat_statements")
	machines := b.preparePool(server, heldAtWork, members)
	for _, m := range machines {
		m.Configure("max_runs: 1\nmax_daily_cost: 10000")
	}
	machines[0].Start()
	b.Output("machine", "drain", "front") // Its figures are then those of a front alone.
	startAll(machines[1:])
	db := b.watchDatabase(server, machines[0].Link.URL)

	var held []string
	for range members {
		b.Begin(b.nextIdea())
	}
	for _, m := range machines[1:] {
		entry, err := m.Prime.Await(rig.Context(b.t), primesim.Is(primesim.Held, ""))
		rig.Must(b.t, err)
		held = append(held, entry.FactoryID)
	}
	asks := sample(queued, func() { b.Begin(b.nextIdea()) })
	rig.Eventually(b.t, "the queue to be offered", func() bool { return db.offers() == queued })
	b.report(row{what: "A pool of 50 members: an ask, as the queue fills to 1,000", figure: asks.String()})
	b.reportLoad("with 1,000 queued and every slot held by a silent run", db, machines[1], 20*time.Second)

	for i, m := range machines[1:] {
		// The paces differ, so that the runs do not end in waves. Each takes from 10 to 30 seconds.
		play := primesim.Play{Pace: time.Duration(400+16*i) * time.Millisecond}
		rig.Must(b.t, m.Prime.SetScript(primesim.Script{Default: play}))
		m.Release(held[i])
		time.Sleep(200 * time.Millisecond)
	}
	b.reportLoad("while they work the queue off", db, machines[1], 40*time.Second)
}

// reportLoad reports what the database, the front and one member use in that span.
func (b *bench) reportLoad(when string, db databaseWatch, member *rig.Machine, span time.Duration) {
	db.scan("SELECT pg_stat_statements_reset()", nil)
	before, offers := db.counters(), db.offers()
	front, other := b.footprint(), b.footprintOf(member.Service.Process.Pid)
	var statuses samples
	var connections int
	seconds := timed(func() {
		for range span / (2 * time.Second) {
			time.Sleep(2 * time.Second)
			connections = max(connections, db.connections())
			statuses = append(statuses, timed(func() { b.do(desk.Command{Verb: desk.Status}) }))
		}
	}).Seconds()
	after := db.counters()
	frontAfter, otherAfter := b.footprint(), b.footprintOf(member.Service.Process.Pid)
	cores := func(cpu time.Duration) string { return percent(cpu.Seconds() / seconds) }

	b.report(row{
		what: fmt.Sprintf("The same pool %s, with %.1f claims a second: the database", when, float64(offers-db.offers())/seconds),
		figure: fmt.Sprintf("%.0f statements, %.0f commits that write and %.0f kB of WAL a second; %s; %d connections; %.1f MiB",
			(after.statements-before.statements)/seconds, (after.commits-before.commits)/seconds,
			(after.wal-before.wal)/seconds/1000, cores(after.cpu-before.cpu), connections, after.size/(1<<20)),
	})
	b.report(row{
		what:     "The front, at the same time",
		figure:   fmt.Sprintf("%v, at most %.1f MiB; %s", frontAfter, frontAfter.peak, cores(frontAfter.cpu-front.cpu)),
		baseline: fmt.Sprintf("%v; %s, for a member", otherAfter, cores(otherAfter.cpu-other.cpu)),
	})
	b.report(row{what: "`status` through the front's socket, at the same time", figure: statuses.String()})
	b.t.Logf("the costliest statements %s:\n%s", when, db.costliest())
}

// A databaseWatch reads a server's own statistics, as its superuser in the pool's database.
type databaseWatch struct {
	*bench
	conn *pgx.Conn
}

func (b *bench) watchDatabase(server *pgtest.Server, poolURL string) databaseWatch {
	pools, err := pgx.ParseConfig(poolURL)
	rig.Must(b.t, err)
	conn, err := pgx.Connect(b.t.Context(), server.Superuser()+" dbname="+pools.Database)
	rig.Must(b.t, err)
	b.t.Cleanup(func() { conn.PgConn().Conn().Close() })
	_, err = conn.Exec(b.t.Context(), "CREATE EXTENSION pg_stat_statements")
	rig.Must(b.t, err)
	return databaseWatch{b, conn}
}

func (d databaseWatch) scan(query string, into ...any) {
	rig.Must(d.t, d.conn.QueryRow(d.t.Context(), query).Scan(into...))
}

func (d databaseWatch) offers() (n int) {
	d.scan("SELECT count(*) FROM feature_factory.runs WHERE status = 'offered'", &n)
	return n
}

func (d databaseWatch) connections() (n int) {
	d.scan("SELECT count(*) FROM pg_stat_activity WHERE application_name LIKE 'feature-factory %'", &n)
	return n
}

func (d databaseWatch) costliest() (lines string) {
	d.scan(`SELECT string_agg(format('%7s calls %6s ms  %s', calls, round(total_exec_time),
			left(regexp_replace(query, '\s+', ' ', 'g'), 80)), E'\n')
		FROM (SELECT * FROM pg_stat_statements ORDER BY total_exec_time DESC LIMIT 12) AS costliest`, &lines)
	return lines
}

// databaseCounters are what a server has done since it started.
type databaseCounters struct {
	statements, commits float64
	wal, size           float64 // in bytes; the size is that of the pool's tables and indexes
	cpu                 time.Duration
}

func (d databaseWatch) counters() (c databaseCounters) {
	var pids []int
	d.scan(`SELECT (SELECT coalesce(sum(calls), 0) FROM pg_stat_statements)::float8,
			txid_snapshot_xmax(txid_current_snapshot())::float8,
			(pg_current_wal_lsn() - '0/0')::float8,
			(SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables)::float8,
			ARRAY(SELECT pid FROM pg_stat_activity) || split_part(pg_read_file('postmaster.pid'), E'\n', 1)::integer`,
		&c.statements, &c.commits, &c.wal, &c.size, &pids)
	for _, pid := range pids {
		c.cpu += cpuWithChildren(pid)
	}
	return c
}

// cpuWithChildren returns the CPU time of a process and of its children that have exited. It is 0 for one that has gone.
func cpuWithChildren(pid int) (cpu time.Duration) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return 0
	}
	// They are the 14th to the 17th field, in hundredths of a second.
	for _, field := range strings.Fields(string(stat))[13:17] {
		hundredths, _ := strconv.Atoi(field)
		cpu += time.Duration(hundredths) * 10 * time.Millisecond
	}
	return cpu
}
