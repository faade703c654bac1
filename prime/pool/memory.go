package pool

import (
	"cmp"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/google/uuid"

	"feature-factory/prime/journal"
	"feature-factory/prime/pool/store"
	"feature-factory/prime/queue"
	"feature-factory/prime/run"
	"feature-factory/prime/settings"
)

const memorySetting = "pool"

// remembered is what a machine must know of its pool after a restart, even if the database is down.
type remembered struct {
	ID   string `json:"id"`
	Name string `json:"name"`

	Mark     store.Mark `json:"mark"`      // how far the database had come when it was last seen
	WasFront bool       `json:"was_front"` // the journal has every run that the database takes for read
	Joined   int64      `json:"joined"`    // when it first joined, or last became the front, in Unix nanoseconds
	Cursor   int64      `json:"cursor"`    // the journal's changes up to this one have been published

	Pause string          `json:"pause"` // as the machine and the database last agreed
	Share queue.Share     `json:"share"`
	Terms *settings.Terms `json:"terms,omitempty"` // the front's, with this machine's paths

	ExpectedBack []string `json:"expected_back,omitempty"` // the runs that have been published with [run.Site.ExpectedBack]

	Private   []string `json:"private,omitempty"` // the private folders of every machine that the front has known
	Forgotten bool     `json:"forgotten,omitempty"`
}

// A memory keeps that in the journal. It is safe for concurrent use.
type memory struct {
	journal *journal.Journal

	mu     sync.Mutex
	now    remembered
	stored remembered
}

// loadMemory reads the memory, and gives a machine that has none its id. A host's name can change with its network,
// so only the configured name ever replaces the first.
func loadMemory(j *journal.Journal, name string) (*memory, error) {
	m := &memory{journal: j}
	if err := j.Setting(memorySetting, &m.stored); err != nil {
		return nil, err
	}
	m.now = m.stored
	host, _ := os.Hostname() // Without one, the machine is called by the start of its id.
	host, _, _ = strings.Cut(host, ".")
	m.change(func(r *remembered) {
		r.ID = cmp.Or(r.ID, uuid.NewString())
		r.Name = cmp.Or(name, r.Name, host, r.ID[:8])
	})
	return m, m.store()
}

func (m *memory) get() remembered {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.now
}

// change changes the memory. A crash undoes that until the next store.
func (m *memory) change(edit func(*remembered)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	edit(&m.now)
}

func (m *memory) store() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if reflect.DeepEqual(m.now, m.stored) {
		return nil
	}
	err := m.journal.SetSetting(memorySetting, m.now)
	if err == nil {
		m.stored = m.now
	}
	return err
}

// isPast reports whether a run had ended before this machine joined the pool or became its front. Its askers were told then.
func (m *memory) isPast(r *run.Run) bool {
	return r.State == run.Ended && r.End.At.UnixNano() < m.get().Joined
}

// noteExpectedBack notes with which [run.Site.ExpectedBack] a run has been published.
func (m *memory) noteExpectedBack(id string, expected bool) {
	m.change(func(r *remembered) {
		r.ExpectedBack = slices.DeleteFunc(slices.Clone(r.ExpectedBack), func(other string) bool { return other == id })
		if expected {
			r.ExpectedBack = append(r.ExpectedBack, id)
		}
	})
}

// notePrivate adds the private folders of the machines.
func (m *memory) notePrivate(peers []peer) {
	m.change(func(r *remembered) {
		all := slices.Clone(r.Private)
		for _, p := range peers {
			all = append(all, p.report.Private...)
		}
		r.Private = outermost(all)
	})
}
