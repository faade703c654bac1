package journal

import (
	"database/sql"
	"time"
)

// remember is how long a closed inbound message still makes its id a duplicate, and a question or a mark is kept.
const remember = 30 * 24 * time.Hour

// Prune deletes the inbound and pending messages, questions, marks and sweeps that have been of no use for long.
func (j *Journal) Prune(now time.Time) error {
	old := sql.Named("old", now.Add(-remember).Unix())
	return j.batch(func(exec execFunc) {
		exec(`DELETE FROM threads WHERE closed < :old`, old)
		exec(`DELETE FROM told WHERE at < :old`, old)
		exec(`DELETE FROM kept
			WHERE sent < :old * 1000000000 AND sent < (SELECT sent FROM kept ORDER BY sent DESC LIMIT 1 OFFSET :spared)`,
			old, sql.Named("spared", pendingSpared-1))
		exec(`DELETE FROM sweeps WHERE rowid <= (SELECT max(rowid) FROM sweeps) - ?`, sweepsKept)
		exec(`DELETE FROM questions WHERE asked < :old AND run NOT IN (SELECT id FROM runs WHERE ended IS NULL)`, old)
	})
}
