package factory

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"feature-factory/prime/util/files"
)

const (
	sandboxesDir = ".factory-sandboxes"
	controlDir   = ".factory"
	configFile   = ".factory.json"
	manifestFile = "run.json"
	lockFile     = "factory.lock"

	// maxFile bounds any one file read from a run. Real ones are a few kilobytes.
	maxFile = 1 << 20
)

// SandboxPath returns the clone in which the feature skill builds a run.
func SandboxPath(repo, id string) string { return filepath.Join(repo, sandboxesDir, id) }

// AsidePath returns where releases up to 0.2 moved a run's sandbox when the run was retried.
// runID is our id, not the feature skill's.
func AsidePath(repo, runID string) string { return SandboxPath(repo, "retried."+runID) }

// Sandboxes lists the names in a checkout's folder of sandboxes.
func Sandboxes(repo string) []string { return namesIn(repo, sandboxesDir) }

// HasRuns reports whether the feature skill has a sandbox or an archived run in a checkout.
func HasRuns(repo string) bool { return len(Sandboxes(repo))+len(namesIn(repo, controlDir)) > 0 }

// OwnFolders are the folders that the feature skill makes in a checkout.
var OwnFolders = []string{sandboxesDir, controlDir}

func namesIn(repo, folder string) (names []string) {
	if repo == "" {
		return nil
	}
	entries, _ := os.ReadDir(filepath.Join(repo, folder)) // The folder is absent until the first run.
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

// runDirs lists where a run's directory can be. The live one comes first,
// because the archive is copied file by file while the live one still exists.
func runDirs(repo, id string) [2]string {
	return [2]string{filepath.Join(SandboxPath(repo, id), controlDir, id), filepath.Join(repo, controlDir, id)}
}

// ReadFile reads a regular file of bounded size that lies inside dir. Neither
// its name nor a symbolic link can lead outside, or for a folder of the feature skill's, outside its checkout.
func ReadFile(dir, name string) ([]byte, error) {
	if !filepath.IsLocal(name) {
		return nil, fmt.Errorf("%s lies outside %s", name, dir)
	}
	checkout, below := splitAtCheckout(dir)
	f, err := files.OpenRegular(checkout, filepath.Join(below, name))
	if err != nil {
		return nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	switch {
	case err != nil:
		return nil, err
	case info.Size() > maxFile:
		return nil, fmt.Errorf("%s has %d bytes, over the limit of %d", name, info.Size(), maxFile)
	}
	return io.ReadAll(io.LimitReader(f, maxFile))
}

// splitAtCheckout splits a path where the feature skill's folders begin, since a driver can make a link of any from there on.
func splitAtCheckout(dir string) (checkout, below string) {
	for _, folder := range OwnFolders {
		if before, after, found := strings.Cut(dir, "/"+folder+"/"); found {
			return before, filepath.Join(folder, after)
		}
	}
	return dir, ""
}

func readJSON(dir, name string, v any) error {
	data, err := ReadFile(dir, name)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, v)
}

// lockOwner returns the session that holds a run, or "". Like the feature skill, it
// takes an unreadable lock for none.
func lockOwner(dir string) string {
	var lock struct {
		Session string `json:"session"`
	}
	if readJSON(dir, lockFile, &lock) != nil {
		return ""
	}
	return lock.Session
}
