package agent

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestLastEntries(t *testing.T) {
	message := func(name string, size int) string {
		return said("assistant", name+" "+strings.Repeat("x", size))
	}
	for name, c := range map[string]struct{ file, want string }{
		"empty":             {"", ""},
		"fewer than asked":  {message("a", 1), "a"},
		"many":              {strings.Repeat(message("a", 100), 5000) + message("b", 1) + message("c", 1), "b c"},
		"longer than reads": {message("a", 1) + message("b", 300_000) + message("c", 100_000), "b c"},
		"half written":      {message("a", 1) + message("b", 1) + message("c", 100_000)[:90_000], "a b"},
	} {
		path := filepath.Join(t.TempDir(), "session.jsonl")
		if err := os.WriteFile(path, []byte(c.file), 0o600); err != nil {
			t.Fatal(err)
		}
		entries, err := LastEntries(path, 2)
		var got []string
		for _, e := range entries {
			got = append(got, e.Text[:1])
		}
		if err != nil || !slices.Equal(got, strings.Fields(c.want)) {
			t.Errorf("%s: got %v, %v; want %s", name, got, err, c.want)
		}
	}
}
