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

	// Files holds each file that setup wrote, by its path.
	Files map[string]written `json:"files"`
	// Dirs are the directories that it made, each after its parent.
	Dirs []string `json:"dirs"`
	// Agents holds the MCP server's command as each agent was given it.
	Agents map[string][]string `json:"agents"`
	// Spawn is what it added to repowire's configuration.
	Spawn additions `json:"recipe"`
}

// written is a file as setup left it.
type written struct {
	Sum    string `json:"sum"`              // It is empty once the file has the user's edits as well.
	Backup string `json:"backup,omitempty"` // It is empty if setup made the file.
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
	data, _ := json.MarshalIndent(r, "", "  ") // It holds only strings and booleans, which always marshal.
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
		_ = os.Remove(dir) // One that is not empty is in use, and stays.
	}
	return err
}
