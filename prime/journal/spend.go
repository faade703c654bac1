package journal

import (
	"time"

	"feature-factory/prime/queue"
	"feature-factory/prime/run"
)

// addSpend enters what a run has spent since it was last stored. It must come before the run's row is updated.
func addSpend(exec execFunc, r run.Run) {
	if r.Spend.Used.Cost > 0 {
		exec(`INSERT INTO spend SELECT ?1, ?2 - cost FROM runs WHERE id = ?3 AND cost < ?2
			ON CONFLICT DO UPDATE SET cost = cost + excluded.cost`, queue.MinuteOf(r.Spend.Rose), r.Spend.Used.Cost, r.ID)
	}
}

// Spend returns what all runs together have cost in each minute since then, in order.
func (j *Journal) Spend(since time.Time) ([]queue.Minute, error) {
	return queryAll[queue.Minute](j, `SELECT json_object('at', minute, 'cost', cost) FROM spend WHERE minute >= ? ORDER BY minute`, queue.MinuteOf(since))
}
