package doctor

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAMeshThatDoesNotAnswerFailsOnlyWhereRepowireIsInstalled(t *testing.T) {
	for name, c := range map[string]struct {
		file   string // what the home holds, whose bin is all of PATH
		status Status
		detail string
	}{
		"not installed":       {"bin/other", Warn, "repowire is not installed"},
		"on PATH":             {"bin/repowire", Fail, "no repowire daemon answers"},
		"only named by setup": {".repowire/config.yaml", Warn, "repowire is not installed"},
	} {
		t.Run(name, func(t *testing.T) {
			useHomeWith(t, c.file)
			// A cancelled context fails the probe before it dials, so the test never reaches a daemon on this machine.
			ctx, cancel := context.WithCancel(t.Context())
			cancel()

			report := newReport(nil, new(checker).checkMesh(ctx))
			if len(report.Findings) != 1 {
				t.Fatalf("got %+v, want one finding", report.Findings)
			}
			if got := report.Findings[0]; got.Status != c.status || !strings.Contains(got.Detail, c.detail) {
				t.Errorf("got %+v, want %s with %q", got, c.status, c.detail)
			}
			if passes := c.status == Warn; report.OK != passes {
				t.Errorf("the report's OK is %v, want %v", report.OK, passes)
			}
		})
	}
}

// useHomeWith hides any repowire of this machine, and gives the test a home with one empty, executable file.
func useHomeWith(t *testing.T, file string) {
	t.Helper()
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "REPOWIRE_") {
			t.Setenv(name, "") // This has the value restored after the test.
			os.Unsetenv(name)
		}
	}
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("PATH", filepath.Join(home, "bin"))

	path := filepath.Join(home, file)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, nil, 0o700); err != nil {
		t.Fatal(err)
	}
}
