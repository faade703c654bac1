package stacks

import (
	"slices"
	"sync"

	"feature-factory/prime/journal"
	"feature-factory/prime/run"
)

const listSetting = "stacks"

// A List has the runs that stand on others, so that the ended ones are found without reading every run.
// It is safe for concurrent use.
type List struct {
	journal *journal.Journal

	mu  sync.Mutex
	ids []string // in the order in which they were stacked, and so from the bottom up
}

// LoadList reads the list from the journal.
func LoadList(j *journal.Journal) (*List, error) {
	l := &List{journal: j}
	return l, j.Setting(listSetting, &l.ids)
}

// Note lists the run of a change if it is stacked. That must come before the change is stored, so that no crash loses it.
func (l *List) Note(change run.Change) error {
	if change.Run.Stack.On == "" {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if slices.Contains(l.ids, change.Run.ID) {
		return nil
	}
	return l.store(append(slices.Clone(l.ids), change.Run.ID))
}

// IDs returns the ids of the listed runs. They must not be changed.
func (l *List) IDs() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.ids
}

func (l *List) remove(id string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.store(slices.DeleteFunc(slices.Clone(l.ids), func(other string) bool { return other == id }))
}

func (l *List) store(ids []string) error {
	err := l.journal.SetSetting(listSetting, ids)
	if err == nil {
		l.ids = ids
	}
	return err
}
