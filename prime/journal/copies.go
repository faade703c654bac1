package journal

import (
	"database/sql"
	"time"

	"feature-factory/prime/queue"
	"feature-factory/prime/run"
)

// A Copy is a run as another machine has stored it.
type Copy struct {
	Run    run.Run     // Its texts are stored only if it has them.
	Events []run.Event // These follow the ones that the journal has.
	New    bool        // The journal does not have the run yet.
}

// SaveCopies stores all of the copies, or none. It does not count them as changes of this machine's.
func (j *Journal) SaveCopies(copies []Copy) error {
	return j.changeRuns(func(exec execFunc) {
		for _, c := range copies {
			saveCopy(exec, c)
		}
	})
}

func saveCopy(exec execFunc, c Copy) {
	r := c.Run
	if c.New {
		unspent := r
		unspent.Spend.Used = run.Usage{} // What it has spent so far is entered below, as any later spend is.
		insert(exec, unspent)
	} else if r.Text != "" {
		exec(`REPLACE INTO requests VALUES (?, ?, ?)`, r.ID, r.Text, r.Argument)
	}
	addSpend(exec, "spend_away", r)
	replace(exec, r)
	addAsker(exec, r.ID, r.Asker())
	addEvents(exec, r.ID, c.Events)
}

// SpendAway returns what the runs of other machines have spent in each minute since then, in order.
func (j *Journal) SpendAway(since time.Time) ([]queue.Minute, error) {
	return queryAll[queue.Minute](j, `SELECT json_object('at', minute, 'cost', cost, 'unpriced', unpriced)
		FROM spend_away WHERE minute >= ? ORDER BY minute`, queue.MinuteOf(since))
}

// CopiesFrom returns the ids of the copies of a machine's runs. It reads every run.
func (j *Journal) CopiesFrom(machine string) ([]string, error) {
	return queryAll[string](j, `SELECT json_quote(id) FROM runs
		WHERE run ->> '$.site.away' AND run ->> '$.site.machine' = ? COLLATE NOCASE`, machine)
}

// CountEvents returns how many events a run has, besides those of one type.
func (j *Journal) CountEvents(runID string, besides run.EventType) (n int, err error) {
	err = j.queryJSON(&n, `SELECT count(*) FROM events WHERE run = ? AND event ->> 'type' != ?`, runID, besides)
	return n, err
}

func markChanged(exec execFunc, runID string) {
	exec(`UPDATE runs SET changed = (SELECT max(changed) + 1 FROM runs) WHERE id = ?`, runID)
}

// Changed returns the ids of up to limit of the runs that were stored after the cursor, and the cursor after those.
// The first cursor is 0.
func (j *Journal) Changed(cursor int64, limit int) (ids []string, next int64, err error) {
	next = cursor
	ids, err = scanAll(j, func(rows *sql.Rows) (id string, err error) {
		err = rows.Scan(&id, &next)
		return id, err
	}, `SELECT id, changed FROM runs WHERE changed > ? ORDER BY changed LIMIT ?`, cursor, limit)
	return ids, next, err
}
