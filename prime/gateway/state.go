package gateway

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/google/renameio/v2"
)

// A record is what the gateway must still know after a restart.
type record struct {
	Secret string `json:"secret"`
	// Addresses are all at which the run has reached the gateway. The feature skill writes one into its sandbox.
	Addresses []string `json:"addresses,omitempty"`
	// Branch is the one that the run has set out to make on origin. It is "" until its first push.
	Branch string `json:"branch,omitempty"`
	// Attempt is the last try at opening a pull request, which may have succeeded.
	Attempt attempt `json:"attempt,omitzero"`
}

// A state is a record and its file.
type state struct {
	path string

	mu     sync.Mutex
	record record
}

func openState(dir string) (*state, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	s := &state{path: filepath.Join(dir, "gateway.json")}
	data, err := os.ReadFile(s.path)
	if errors.Is(err, fs.ErrNotExist) {
		return s, s.update(func(r *record) { r.Secret = "gateway-" + rand.Text() })
	} else if err != nil {
		return nil, err
	}
	if json.Unmarshal(data, &s.record) != nil || s.record.Secret == "" {
		return nil, fmt.Errorf("%s is damaged", s.path)
	}
	return s, nil
}

func (s *state) get() record {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.record
}

func (s *state) secret() string { return s.get().Secret }

// update changes the record, once the change is on disk.
func (s *state) update(change func(*record)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	next := s.record
	change(&next)
	data, err := json.Marshal(next)
	if err != nil {
		return err
	}
	if err := renameio.WriteFile(s.path, data, 0o600); err != nil {
		return err
	}
	s.record = next
	return nil
}
