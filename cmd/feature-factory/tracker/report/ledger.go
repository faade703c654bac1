package report

import (
	"log/slog"
	"slices"
)

const ledgerSetting = "tracker.reported"

// maxUnstored is how many events the stored cursor may be behind. A start after a crash reads the runs of those again.
const maxUnstored = 1000

// A debt is what has yet to be written because a run has ended.
type debt string

const (
	everything debt = "everything" // its own end: the result, the last status and the footer
	footerOnly debt = "footer"     // the end of one of its revisions, or its own where there is no label
)

// A ledger is all that this package stores. A live run needs no place in it, since that is found again at each start.
//
// Invariant: it is stored whole. So an ending after the stored cursor is judged
// again after a crash, and by the labels that there were before the crash.
type ledger struct {
	// Cursor is the number of the last event whose ending has been noted.
	Cursor int64 `json:"cursor"`
	// Labelled has the served checkouts that had a label then.
	Labelled []string        `json:"labelled,omitempty"`
	Owed     map[string]debt `json:"owed,omitempty"` // by the run's id

	store        Store
	log          *slog.Logger
	changed      bool  // it must be stored; a short move of the cursor alone is not worth a write
	storedCursor int64 // as the store has it
	failing      bool
}

// loadLedger reads the ledger. The first of all begins now, since nobody wants the results of all past runs.
func loadLedger(cfg Config) (*ledger, error) {
	last, err := cfg.Desk.LastEvent()
	if err != nil {
		return nil, err
	}
	l := &ledger{Cursor: -1, Owed: map[string]debt{}, store: cfg.Store, log: cfg.Log}
	if err := cfg.Store.Setting(ledgerSetting, l); err != nil {
		return nil, err
	}
	l.storedCursor = l.Cursor
	if l.Cursor < 0 {
		l.Cursor = last
		l.changed = true
	}
	return l, nil
}

// advance moves the cursor past an ending that has been noted.
func (l *ledger) advance(seq int64) {
	l.Cursor = seq
	l.changed = l.changed || seq-l.storedCursor >= maxUnstored
}

func (l *ledger) setLabelled(checkouts []string) {
	l.changed = l.changed || !slices.Equal(l.Labelled, checkouts)
	l.Labelled = checkouts
}

func (l *ledger) owe(id string, d debt) {
	if was := l.Owed[id]; was != d && was != everything {
		l.Owed[id] = d
		l.changed = true
	}
}

func (l *ledger) settle(id string) {
	l.changed = l.changed || l.Owed[id] != ""
	delete(l.Owed, id)
}

// save stores the ledger if it has changed, and reports whether all is well with the journal.
// readErr is why the runs could not be read for it, or nil. Only the first of a row of failures is logged.
func (l *ledger) save(readErr error) bool {
	err := readErr
	if l.changed {
		if failure := l.store.SetSetting(ledgerSetting, l); failure != nil {
			err = failure
		} else {
			l.changed = false
			l.storedCursor = l.Cursor
		}
	}
	if err != nil && !l.failing {
		l.log.Warn("cannot keep track of what is to be written on GitHub; trying again", "error", err)
	}
	l.failing = err != nil
	return err == nil
}

// close stores the cursor, so that the next start need not read the same endings again.
func (l *ledger) close() {
	if l.changed || l.Cursor != l.storedCursor {
		_ = l.store.SetSetting(ledgerSetting, l) // The next start would work out the same.
	}
}
