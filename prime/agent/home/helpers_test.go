package home

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

var fakeGitHubToken = "gho_" + strings.Repeat("a1", 18)

// setup returns a run's home for an operator who has these files, by their paths from the home.
func setup(t *testing.T, files map[string]string) Home {
	t.Helper()
	h := Home{Real: t.TempDir(), Dir: filepath.Join(t.TempDir(), "home"), Env: []string{"PATH=/usr/bin:/bin"}}
	for name, content := range files {
		put(t, filepath.Join(h.Real, name), content)
	}
	return h
}

func prepare(t *testing.T, h Home, model string) Needs {
	t.Helper()
	needs, err := h.Prepare(t.Context(), model)
	check(t, err)
	return needs
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func put(t *testing.T, path, content string) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o700))
	check(t, os.WriteFile(path, []byte(content), 0o600))
}

func putLink(t *testing.T, path, target string) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o700))
	check(t, os.Symlink(target, path))
}

func read(t *testing.T, dir, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(dir, name))
	check(t, err)
	return string(data)
}

func hasJSON(t *testing.T, dir, name, want string) {
	t.Helper()
	var got, wanted any
	check(t, json.Unmarshal([]byte(read(t, dir, name)), &got))
	check(t, json.Unmarshal([]byte(want), &wanted))
	equal(t, got, wanted)
}

// filesWith returns the files under dir that hold a text.
func filesWith(t *testing.T, dir, wanted string) []string {
	t.Helper()
	var names []string
	check(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && strings.Contains(read(t, dir, name), wanted) {
			names = append(names, name)
		}
		return err
	}))
	return names
}

// inHome returns those of the paths that are in the operator's home, by their paths from it.
func inHome(t *testing.T, h Home, paths []string) []string {
	t.Helper()
	target, err := filepath.EvalSymlinks(h.Real)
	check(t, err)
	var names []string
	for _, path := range paths {
		for _, home := range []string{h.Real, target} {
			if name, found := strings.CutPrefix(path, home+"/"); found {
				names = append(names, name)
			}
		}
	}
	return sorted(names)
}
