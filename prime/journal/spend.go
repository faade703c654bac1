package journal

import (
	"time"

	"feature-factory/prime/queue"
	"feature-factory/prime/run"
)

// addSpend enters in a table what a run has spent since it was last stored. It must come before the run's row is updated.
func addSpend(exec execFunc, table string, r run.Run) {
	if used := r.Spend.Used; used.Cost > 0 || used.Unpriced > 0 {
		exec(`INSERT INTO `+table+` SELECT ?1, max(?2 - cost, 0), max(?3 - unpriced, 0) FROM runs
			WHERE id = ?4 AND (cost < ?2 OR unpriced < ?3)
			ON CONFLICT DO UPDATE SET cost = cost + excluded.cost, unpriced = unpriced + excluded.unpriced`,
			queue.MinuteOf(r.Spend.Rose), used.Cost, used.Unpriced, r.ID)
	}
}

// ReplaceSpend puts those minutes in the place of all since then.
func (j *Journal) ReplaceSpend(since time.Time, minutes []queue.Minute) error {
	return j.batch(func(exec execFunc) {
		exec(`DELETE FROM spend WHERE minute >= ?`, queue.MinuteOf(since))
		for _, m := range minutes {
			exec(`REPLACE INTO spend VALUES (?, ?, ?)`, m.At, m.Cost, m.Unpriced)
		}
	})
}

// Spend returns what this machine's runs have spent in each minute since then, in order.
func (j *Journal) Spend(since time.Time) ([]queue.Minute, error) {
	return queryAll[queue.Minute](j, `SELECT json_object('at', minute, 'cost', cost, 'unpriced', unpriced)
		FROM spend WHERE minute >= ? ORDER BY minute`, queue.MinuteOf(since))
}
