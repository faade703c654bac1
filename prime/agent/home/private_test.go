package home

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

func TestWhatARunLeavesInItsHomeIsNotFollowed(t *testing.T) {
	t.Parallel()
	// Each trap replaces a path of the private home. The decoy is a folder outside, with a login that would be taken back.
	type trap func(t *testing.T, path, decoy string)
	linkTo := func(name string) trap {
		return func(t *testing.T, path, decoy string) { putLink(t, path, filepath.Join(decoy, name)) }
	}
	pipe := func(t *testing.T, path, _ string) { check(t, syscall.Mkfifo(path, 0o600)) }
	tests := []struct {
		name, path string
		set        trap
	}{
		{"a linked file", authFile, linkTo(authFile)},
		{"a linked draft", authFile + draftSuffix, linkTo(authFile)},
		{"a linked lock", authFile + lockSuffix, linkTo(agentFolder)},
		{"a linked agent folder", agentFolder, linkTo(agentFolder)},
		{"a linked folder above that", ".prime", linkTo(".prime")},
		{"a pipe", authFile, pipe},
		{"a pipe for a folder", agentFolder, pipe},
		{"a link inside the home", authFile, func(t *testing.T, path, decoy string) {
			put(t, path+".other", read(t, decoy, authFile))
			putLink(t, path, "auth.json.other")
		}},
		{"a huge file", authFile, func(t *testing.T, path, decoy string) {
			put(t, path, read(t, decoy, authFile)+strings.Repeat(" ", maxLoginsSize))
		}},
		{"a sealed folder for a file", authFile, func(t *testing.T, path, _ string) {
			put(t, filepath.Join(path, "a/b"), "")
			check(t, os.Chmod(filepath.Join(path, "a"), 0))
			check(t, os.Chmod(filepath.Dir(path), 0))
		}},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) {
				operators := `{"mcp:a":` + oauth("a-0", "r-0", 0, "") + `}`
				decoys := `{"mcp:a":` + oauth("a-1", "r-1", time.Hour, "") + `}`
				h := setup(t, map[string]string{authFile: operators})
				decoy := setup(t, map[string]string{authFile: decoys}).Real
				set := func() {
					check(t, os.RemoveAll(filepath.Join(h.Dir, tt.path)))
					tt.set(t, filepath.Join(h.Dir, tt.path), decoy)
				}
				prepare(t, h, "")
				set()
				stop := keep(t, h)
				synctest.Wait()
				stop()
				prepare(t, h, "")
				hasJSON(t, h.Dir, authFile, operators)
				set()
				check(t, h.Clear())
				equal(t, filesWith(t, h.Dir, "r-0"), nil)
				equal(t, read(t, h.Real, authFile), operators)
				equal(t, read(t, decoy, authFile), decoys)
			})
		})
	}
}
