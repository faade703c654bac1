package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func save(t *testing.T, path, text string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
		t.Error(err)
	}
}

func TestFileFollowsEdits(t *testing.T) {
	t.Parallel()
	const gone = "(no file)"
	for name, c := range map[string]struct {
		stages  []string // The file holds each of these for one pause, and the last for good.
		pause   time.Duration
		maxRuns int
		problem string
	}{
		"an edit of the same size":  {stages: []string{"max_runs: 4\n"}, maxRuns: 4},
		"emptied, and then written": {stages: []string{"", "max_runs: 4\n"}, pause: time.Second, maxRuns: 4},
		"moved, and then written":   {stages: []string{gone, "", "max_runs: 4\n"}, pause: time.Second, maxRuns: 4},
		"written in pieces":         {stages: []string{"#\n", "#\nmax_r", "#\nmax_runs: 4\n"}, pause: settleText / 2, maxRuns: 4},
		"deleted":                   {stages: []string{gone}, maxRuns: 2},
		"left with a comment":       {stages: []string{"# max_runs: 3\n"}, maxRuns: 2},
		"left empty":                {stages: []string{""}, problem: "it has become empty"},
		"left with a mistake":       {stages: []string{"\nmax_runs: x\n"}, problem: "config.yaml:2: max_runs"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) {
				path := write(t, "config.yaml", "max_runs: 3\n")
				f := Open(path)
				go func() {
					for _, text := range c.stages {
						if text != gone {
							save(t, path, text)
						} else if err := os.Remove(path); err != nil {
							t.Error(err)
						}
						time.Sleep(c.pause + time.Microsecond) // No save may fall on the very instant of a reading.
					}
				}()
				synctest.Wait()
				got, err := f.Read()
				wrongValue := err == nil && got.MaxRuns != c.maxRuns
				wrongError := err != nil && (c.problem == "" || !strings.Contains(err.Error(), c.problem))
				if wrongValue || wrongError {
					t.Fatalf("got %+v, %v", got, err)
				}
				if again, errAgain := f.Read(); again != got || !errors.Is(errAgain, err) {
					t.Errorf("a second read gave %p, %v after %p, %v", again, errAgain, got, err)
				}
				time.Sleep(2 * c.pause)
				save(t, path, "max_runs: 5\n")
				if got, err := f.Read(); err != nil || got.MaxRuns != 5 {
					t.Errorf("after one more edit: %+v, %v", got, err)
				}
			})
		})
	}
}

func TestFileThatNeverSettles(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		path := write(t, "config.yaml", "")
		f := Open(path)
		done := make(chan struct{})
		go func() {
			defer close(done)
			for i := range 100 {
				save(t, path, fmt.Sprint("max_runs: ", i+1))
				time.Sleep(settleLimit/50 + time.Microsecond)
			}
		}()
		synctest.Wait()
		if _, err := f.Read(); err == nil || !strings.Contains(err.Error(), "it keeps changing") {
			t.Errorf("got %v", err)
		}
		<-done
		if got, err := f.Read(); err != nil || got.MaxRuns != 100 {
			t.Errorf("once it has stopped: %+v, %v", got, err)
		}
	})
}

func TestLoadNamesAMisnamedFile(t *testing.T) {
	t.Parallel()
	for name, misnamed := range map[string]bool{
		"config.yml": true, "Config.YML": true, "config.yaml.txt": true, "config.yaml.yaml": true,
		"config": true, "config.json": true, "config.toml": true, "settings.yaml": true,
		"feature-factory.yaml": true, "../feature-factory.yml": true,
		"env": false, "config.yaml~": false, "config.yaml.bak": false, ".config.yaml.swp": false, "config/notes": false,
	} {
		dir := filepath.Join(t.TempDir(), program)
		path, other := filepath.Join(dir, "config.yaml"), filepath.Join(dir, name)
		save(t, other, "max_runs: 3\n")
		_, err := Load(path)
		if (err != nil) != misnamed || misnamed && err.Error() != other+" is not read: rename it to "+path {
			t.Errorf("%s: %v", name, err)
		}
		save(t, path, "max_runs: 4\n")
		if c, err := Load(path); err != nil || c.MaxRuns != 4 || (Misnamed(path) == other) != misnamed {
			t.Errorf("%s beside the real one: max_runs %d, %v, misnamed %q", name, c.MaxRuns, err, Misnamed(path))
		}
	}
}

func TestLoadRefusesADanglingLink(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "config.yaml")
	if err := os.Symlink("dotfiles/config.yaml", path); err != nil {
		t.Fatal(err)
	}
	_, err := Load(path)
	if err == nil || !strings.Contains(err.Error(), "a link to dotfiles/config.yaml, which does not exist") {
		t.Errorf("got %v", err)
	}
}
