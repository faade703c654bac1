package runs

import (
	"time"

	"feature-factory/prime/journal"
	"feature-factory/prime/run"
	"feature-factory/prime/util/broadcast"
)

// A Copy is a private index for a process that may not write the journal. It is not safe for concurrent use.
type Copy struct{ *Index }

// ReadCopy reads the live runs as the journal has them.
func ReadCopy(j *journal.Journal) (Copy, error) {
	x, err := loadIndex(j, new(broadcast.Signal), time.Time{})
	return Copy{x}, err
}

// Assume makes the copy show r as a live run, in place of what the journal says. Nothing is stored.
func (c Copy) Assume(r run.Run) {
	if e := c.Entry(r.ID); e != nil {
		e.current.Store(&r)
		return
	}
	c.put(newEntry(r, time.Time{}))
}
