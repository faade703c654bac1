package journal

import (
	"time"

	"feature-factory/prime/run"
)

// maxSearched is how many of the runs that ended last are searched for unmerged pull requests, however long the history is.
const maxSearched = 2000

// Unmerged returns up to limit of the runs that have opened a pull request, have ended
// since that time, and have not seen it merged. The one that ended last comes first.
func (j *Journal) Unmerged(since time.Time, limit int) ([]run.Run, error) {
	return j.runs(`WHERE runs.rowid IN (SELECT rowid FROM runs WHERE ended >= ? ORDER BY ended DESC LIMIT ?)
		AND +parent = '' AND +pull != '' AND json_extract(run, '$.feature.merge') IS NULL
		AND json_extract(run, '$.follower.pull.status') IS NOT 'merged'
		ORDER BY +ended DESC LIMIT ?`, nanoseconds(since), maxSearched, limit)
}

// Stranded returns up to limit of the runs that have ended since that time,
// and whose pull requests were merged in a way that has left their stacks in trouble.
func (j *Journal) Stranded(since time.Time, limit int) ([]run.Run, error) {
	return j.runs(`WHERE runs.rowid IN (SELECT rowid FROM runs WHERE ended >= ? ORDER BY ended DESC LIMIT ?)
		AND +parent = '' AND +pull != '' AND instr(run, '"trouble"') AND json_extract(run, '$.stack.trouble') IS NOT NULL
		AND json_extract(run, '$.stack.kept.own.status') = 'merged'
		ORDER BY +ended DESC LIMIT ?`, nanoseconds(since), maxSearched, limit)
}
