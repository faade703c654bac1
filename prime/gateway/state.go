package gateway

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/google/renameio/v2"

	"feature-factory/prime/util/files"
)

const recordFile = "gateway.json"

// A record is what the gateway must still know after a restart.
type record struct {
	Secret string `json:"secret"`
	// Addresses are all at which the run has reached the gateway. The feature skill writes one into its sandbox.
	Addresses []string `json:"addresses,omitempty"`
	// Branch is the one that the run has set out to make on origin. It is "" until its first push.
	Branch string `json:"branch,omitempty"`
	// Trusted says that the run has had the token, and so may have pushed a branch by itself.
	Trusted bool `json:"trusted,omitempty"`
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
	s := &state{path: filepath.Join(dir, recordFile)}
	var err error
	if s.record, err = readRecord(s.path); errors.Is(err, fs.ErrNotExist) {
		err = s.update(func(r *record) { r.Secret = "gateway-" + rand.Text() })
	}
	return s, err
}

func readRecord(path string) (r record, err error) {
	data, err := os.ReadFile(path)
	if err == nil && (json.Unmarshal(data, &r) != nil || r.Secret == "") {
		err = fmt.Errorf("%s is damaged", path)
	}
	return r, err
}

// IsForeign reports whether the gateway whose folder is dir knows that its run has not pushed a branch.
// It cannot know that if the run has had the token, or if the folder is gone.
func IsForeign(dir, branch string) (bool, error) {
	r, err := readRecord(filepath.Join(dir, recordFile))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return !r.Trusted && r.Branch != branch, err
}

// RemoveRelays deletes the copies of what the gateway whose folder is dir has relayed. It keeps what [IsForeign] reads.
func RemoveRelays(ctx context.Context, dir string) error {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.Name() != recordFile {
			err = errors.Join(err, files.RemoveAll(ctx, filepath.Join(dir, entry.Name())))
		}
	}
	return err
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
