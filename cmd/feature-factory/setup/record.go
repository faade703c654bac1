package setup

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// A record remembers what setup added, so that undoing removes nothing else.
type record struct {
	path string

	Files  map[string]written  `json:"files"`
	Dirs   []string            `json:"dirs"`   // each after its parent
	Agents map[string][]string `json:"agents"` // the server command that each was given
	Recipe additions           `json:"recipe"`
}

// written is a file as setup left it.
type written struct {
	Sum    string `json:"sum"`              // empty once the user's edits are mixed in
	Backup string `json:"backup,omitempty"` // empty if setup made the file
}

func loadRecord(path string) (*record, error) {
	r := &record{path: path, Files: map[string]written{}, Agents: map[string][]string{}}
	f, err := readFile(path)
	if err == nil && f.exists {
		err = json.Unmarshal(f.data, r)
	}
	if err != nil {
		return nil, fmt.Errorf("read %s: %w: remove it to make setup forget what it added", path, err)
	}
	return r, nil
}

func (r *record) save() error {
	if err := r.makeDir(filepath.Dir(r.path)); err != nil {
		return fmt.Errorf("record the changes: %w", err)
	}
	data, _ := json.MarshalIndent(r, "", "  ") // it holds only strings and booleans, which always marshal
	return replace(r.path, data)
}

// makeDir makes dir and its parents, and remembers which were missing.
func (r *record) makeDir(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := r.makeDir(filepath.Dir(dir)); err != nil {
		return err
	}
	r.Dirs = append(r.Dirs, dir)
	return os.Mkdir(dir, 0o700)
}

// erase removes the record, and the directories that setup made.
func (r *record) erase() error {
	err := os.Remove(r.path)
	for _, dir := range slices.Backward(r.Dirs) {
		_ = os.Remove(dir) // one that is not empty is in use, and stays
	}
	return err
}
