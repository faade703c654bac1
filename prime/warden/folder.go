package warden

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/google/renameio/v2"

	"feature-factory/prime/factory"
	"feature-factory/prime/gateway"
	"feature-factory/prime/run"
	"feature-factory/prime/util/files"
)

// A Folder holds the files that the service and the wardens of one run share. The run cannot see it.
type Folder string

func (f Folder) path(name string) string { return filepath.Join(string(f), name) }

// Gateway returns the gateway's own folder.
func (f Folder) Gateway() string { return f.path("gateway") }

// ghSettings returns the folder with the settings that lead gh to the gateway. Newer versions of gh write there.
func (f Folder) ghSettings() string { return f.path("gh") }

// resetGHSettings empties that folder, in which the run may have left a link for the warden to write through.
func (f Folder) resetGHSettings(ctx context.Context) error {
	if err := files.RemoveAll(ctx, f.ghSettings()); err != nil {
		return err
	}
	return os.MkdirAll(f.ghSettings(), 0o700)
}

const permitFile = "permit.json"

// WritePermit tells the wardens what the run may publish from now on.
func (f Folder) WritePermit(permit run.Permit) error {
	data, err := json.Marshal(permit)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(string(f), 0o700); err != nil {
		return err
	}
	return renameio.WriteFile(f.path(permitFile), data, 0o600)
}

// permit returns what the run may publish now, which is nothing if that cannot be read.
func (f Folder) permit() gateway.Permit {
	var p run.Permit
	data, err := os.ReadFile(f.path(permitFile))
	if err != nil || json.Unmarshal(data, &p) != nil {
		return gateway.Permit{Gated: true}
	}
	// It is the driver that chooses the id and the branch, and the service may have been down since it did.
	watcher := factory.Watcher{Repo: p.Checkout, ID: p.FactoryID}
	if found := slices.Collect(maps.Keys(factory.Recent(p.Checkout, time.Time{}))); len(found) == 1 {
		watcher.ID = found[0]
	}
	return gateway.Permit{Branch: watcher.Read().Branch, Below: p.Below, Gated: p.Gated, Commit: p.Commit}
}

const (
	refusalsFile = "refusals.jsonl"
	// maxRefusals is how many refusals of each sort are kept. The first ones are mostly the cause of the rest.
	maxRefusals = 10
)

// adds reports whether a refusal is worth keeping beside others. Those that no setting would allow are counted apart,
// so that a package manager's many hosts cannot crowd out a push past the gate.
func adds(refused run.Refusal, known []run.Refusal) bool {
	alike := 0
	for _, other := range known {
		if other == refused || other.Setting == refused.Setting && refused.Setting != "" {
			return false
		}
		if (other.Setting == "") == (refused.Setting == "") {
			alike++
		}
	}
	return alike < maxRefusals
}

// NoteRefusal records something that the run was refused, and the setting that would allow it, if one would.
func (f Folder) NoteRefusal(what, setting string) {
	refused := run.Refusal{What: what, Setting: setting}
	if !adds(refused, f.Refusals()) {
		return
	}
	file, err := os.OpenFile(f.path(refusalsFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return // The refusal holds without its record.
	}
	defer file.Close()
	_ = json.NewEncoder(file).Encode(refused)
}

// Refusals returns what the run has been refused, oldest first.
func (f Folder) Refusals() []run.Refusal {
	data, _ := os.ReadFile(f.path(refusalsFile)) // Most runs have none.
	var all []run.Refusal
	for line := range bytes.Lines(data) {
		var refused run.Refusal
		if json.Unmarshal(line, &refused) == nil && adds(refused, all) {
			all = append(all, refused)
		}
	}
	return all
}

// ForgetRefusals is for a run that has ended. It may be resumed with other settings.
func (f Folder) ForgetRefusals() error { return os.RemoveAll(f.path(refusalsFile)) }
