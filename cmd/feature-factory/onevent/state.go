package onevent

import (
	"log/slog"
	"slices"
	"sync"

	"feature-factory/prime/delivery"
	"feature-factory/prime/journal"
)

const stateSetting = "on_event"

// A Store keeps a value over restarts. The journal is one.
type Store interface {
	// Setting reads a value into v, and leaves v alone if there is none.
	Setting(name string, v any) error
	SetSetting(name string, v any) error
}

// A record is what the door stores.
type record struct {
	// Position is nil while the setting is off.
	Position *delivery.Position `json:"position,omitempty"`
	// Causes has, for each cause that holds the queue, the one event that tells of it.
	Causes []journal.RunEvent `json:"causes,omitempty"`
}

// Undelivered returns the events for which the command has failed and will be tried again, the oldest first.
func Undelivered(store Store) ([]delivery.Pending, error) {
	var stored record
	if err := store.Setting(stateSetting, &stored); err != nil || stored.Position == nil {
		return nil, err
	}
	return stored.Position.Pending, nil
}

// A state holds the record, and stores each change of it. It is safe for concurrent use.
type state struct {
	store Store
	log   *slog.Logger

	mu sync.Mutex
	record
}

func (s *state) load() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.store.Setting(stateSetting, &s.record)
}

// saveLocked stores the record. If that fails the door goes on from memory, so it can still tell of a full disk.
func (s *state) saveLocked() {
	if err := s.store.SetSetting(stateSetting, s.record); err != nil {
		s.log.Warn("cannot store how far on_event has come, so a restart may repeat events", "error", err)
	}
}

// position returns a copy of the position, and false while the setting is off.
func (s *state) position() (delivery.Position, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.Position == nil {
		return delivery.Position{}, false
	}
	return delivery.Position{Cursor: s.Position.Cursor, Pending: slices.Clone(s.Position.Pending)}, true
}

func (s *state) setPosition(position delivery.Position) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.Position = &position
	s.saveLocked()
}

// turnOff forgets everything, the pending events included.
func (s *state) turnOff() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.Position != nil {
		s.record = record{}
		s.saveLocked()
	}
}

// claim reports whether e is the event that tells of its cause. The first to ask becomes that.
func (s *state) claim(e journal.RunEvent) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, first := range s.Causes {
		if sameCause(first, e) {
			return idOf(first) == idOf(e)
		}
	}
	s.Causes = append(s.Causes, e)
	s.saveLocked()
	return true
}

// forgetCauses forgets the causes that are mended, so that each is news if it comes back.
func (s *state) forgetCauses(isMended func(journal.RunEvent) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	before := len(s.Causes)
	s.Causes = slices.DeleteFunc(s.Causes, isMended)
	if len(s.Causes) < before {
		s.saveLocked()
	}
}
