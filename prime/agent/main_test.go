package agent

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) {
	if part := os.Getenv("PRIME_TEST_PART"); part != "" {
		play(part)
		return
	}
	goleak.VerifyTestMain(m)
}

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateApprox(0, 1e-9), cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

func wantErr(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got error %v, want %v", err, want)
	}
}

func wantMention(t *testing.T, err error, phrase string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), phrase) {
		t.Errorf("got error %v, want one that says %q", err, phrase)
	}
}

// eventually waits for something that another process does without any signal. Its deadline only turns a hang into a
// failure.
func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// shortDir is a temporary directory with room in its path for a socket.
func shortDir(t *testing.T) string {
	t.Helper()
	dir, err := os.MkdirTemp("/tmp", "p") //nolint:usetesting // t.TempDir is too long on macOS
	check(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	return dir
}

func write(tb testing.TB, path, text string) {
	tb.Helper()
	check(tb, os.MkdirAll(filepath.Dir(path), 0o700))
	check(tb, os.WriteFile(path, []byte(text), 0o600))
}

func read(tb testing.TB, path string) string {
	tb.Helper()
	data, err := os.ReadFile(path)
	check(tb, err)
	return string(data)
}

func quote(s string) string {
	data, _ := json.Marshal(s)
	return string(data)
}

func advance(tb testing.TB, from Transcript, path string) (Transcript, []string) {
	tb.Helper()
	next, prompts, err := from.Advance(path)
	check(tb, err)
	return next, prompts
}
