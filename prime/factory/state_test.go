package factory

import (
	"bufio"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"feature-factory/prime/redact"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, path, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path+".tmp", []byte(text), 0o600))
	must(t, os.Rename(path+".tmp", path))
}

// replay plays what the feature skill's real CLI wrote, and returns each different state that a watcher saw.
func replay(t *testing.T, recording, id string) (states []State) {
	t.Helper()
	f, err := os.Open("../agent/sim/testdata/factory/" + recording + ".jsonl")
	must(t, err)
	defer f.Close()
	w := Watcher{Repo: t.TempDir(), ID: id}
	for lines := json.NewDecoder(bufio.NewReader(f)); lines.More(); {
		var step struct {
			Write  map[string]string
			Remove []string
		}
		must(t, lines.Decode(&step))
		for path, text := range step.Write {
			write(t, filepath.Join(w.Repo, path), text)
		}
		for _, path := range step.Remove {
			must(t, os.RemoveAll(filepath.Join(w.Repo, path)))
		}
		if w.Changed() {
			states = append(states, w.Read())
		}
	}
	return states
}

func TestProgressOfARealRun(t *testing.T) {
	t.Parallel()
	states := replay(t, "autonomous-completed", "shop-42")
	var got []string
	for _, s := range states {
		got = append(got, string(s.Phase)+": "+s.Detail)
	}
	want := []string{
		"story: writing the story", "story: at the story gate", "research: research", "spec: writing the spec",
		"plan: planning slices", "plan: at the brief gate", "build: build", "build: build 0/3", "build: build 0/3, store",
		"build: build 0/3, store, api", "build: build 0/3, store, api attempt 2 of 3", "build: build 1/3, api attempt 2 of 3",
		"build: build 2/3", "build: build 2/3, ui", "validate: integration tests and validation", "validate: validation GO",
		"validate: at the pre_pr gate", "pr: opening the pull request", "pr: finishing",
	}
	if diff := cmp.Diff(want, slices.Compact(got)); diff != "" {
		t.Error(diff)
	}
	last := states[len(states)-1]
	published := last.PRURL == "https://github.com/example/shop/pull/7" && last.Draft
	if last.Status != Completed || !published || strings.Contains(last.Dir, sandboxesDir) {
		t.Errorf("after the archive: %+v", last)
	}
}

func TestAResumedRunDoesNotShowItsOldPark(t *testing.T) {
	t.Parallel()
	parks := 0
	for _, s := range replay(t, "headless-parked-resumed", "shop-44") {
		if s.Status == Running && (s.Reason != "" || s.Over()) {
			t.Errorf("running, yet: %+v", s)
		} else if s.Status == NeedsHuman {
			parks++
		}
	}
	if parks != 3 {
		t.Errorf("%d parks, want 3", parks)
	}
}

func TestABlockedRunCarriesItsFixes(t *testing.T) {
	t.Parallel()
	states := replay(t, "blocked", "shop-46")
	if got := states[len(states)-1].Fixes; !slices.Equal(got, []string{"quote fields that contain a comma"}) {
		t.Errorf("fixes %q", got)
	}
}

func stateOf(t *testing.T, manifest string) State {
	t.Helper()
	w := Watcher{Repo: t.TempDir(), ID: "42", Secrets: redact.From([]string{"PASSWORD=hunter22"})}
	write(t, filepath.Join(runDirs(w.Repo, "42")[0], manifestFile), manifest)
	return w.Read()
}

func TestHostileManifests(t *testing.T) {
	t.Parallel()
	for manifest, problem := range map[string]string{
		``:                                     "broken",
		`{"status":"completed","pr_url":"http`: "broken",
		`{"version":2,"status":{"is":"done"}}`: "version 2",
		`{"version":1,"status":"done"}`:        `unknown status "done"`,
		`{"status":"completed","terminal_result":{"reason":"` + strings.Repeat("x", maxFile) + `"}}`: "over the limit",
	} {
		if s := stateOf(t, manifest); !strings.Contains(s.Problem, problem) || s.Status != "" {
			t.Errorf("%.40s: %+v, want the problem %q", manifest, s, problem)
		}
	}
	for _, url := range []string{"", "pending", "javascript:alert(1)", `https://example.com/1\nff-00000000 completed`} {
		if s := stateOf(t, `{"status":"completed","pr_url":"`+url+`"}`); s.PRURL != "" {
			t.Errorf("%q passed for a pull request", url)
		}
	}
	s := stateOf(t, `{"status":"needs-human","later_key":[1],
		"terminal_result":{"reason":"hunter22 `+strings.Repeat("x", 9000)+`"}}`)
	if len(s.Reason) > maxReason || !strings.HasPrefix(s.Reason, "[redacted] x") {
		t.Errorf("reason of %d bytes: %.30q", len(s.Reason), s.Reason)
	}
}

func TestPresentStaysInsideTheRun(t *testing.T) {
	t.Parallel()
	outside := filepath.Join(t.TempDir(), "outside.md")
	write(t, outside, "private")
	for artifact, prepare := range map[string]func(path string) error{
		strings.Repeat("../", 20) + outside: func(string) error { return nil },
		outside:                             func(string) error { return nil },
		"link.md":                           func(path string) error { return os.Symlink(outside, path) },
		"fifo.md":                           func(path string) error { return syscall.Mkfifo(path, 0o600) },
	} {
		s := stateOf(t, `{"status":"running","gates":{"story":{"status":"pending","artifact":"`+artifact+`"}}}`)
		must(t, prepare(filepath.Join(s.Dir, artifact)))
		p := Present(s, nil)
		leaked := len(p.Artifacts) > 0 || strings.Contains(p.Summary, "private\n")
		if p.Gate != "story" || leaked || !strings.HasPrefix(p.Summary, "Not shown") {
			t.Errorf("%s: %+v", artifact, p)
		}
	}
}

func TestAPresentationChangesWithAnyArtifact(t *testing.T) {
	t.Parallel()
	s := stateOf(t, `{"status":"running","gates":{"brief":{"status":"pending","artifact":"artifacts/technical-brief.md"}}}`)
	write(t, filepath.Join(s.Dir, "artifacts/technical-brief.md"), "Use hunter22.")
	write(t, filepath.Join(s.Dir, "plan/slices.json"), `{"slices":[{"id":"api","test_plan":["go test"]}]}`)
	before := Present(s, redact.From([]string{"PASSWORD=hunter22"}))
	write(t, filepath.Join(s.Dir, "plan/slices.json"), `{"slices":[{"id":"api","test_plan":[]}]}`)
	after := Present(s, redact.From([]string{"PASSWORD=hunter22"}))
	if before.Digest == after.Digest || after.Summary != "Slices: api (no tests).\nUse [redacted]." {
		t.Errorf("before %+v\nafter %+v", before, after)
	}
}

func FuzzManifest(f *testing.F) {
	f.Add(`{"version":1,"status":"completed","pr_url":"https://example.com/pull/1",
		"validator":{"verdict":"NO-GO","override":{}}}`)
	f.Add(`{"status":"running","gates":{"brief":{"status":"approved"}},"steps":[{"agent":"spec-writer"}],
		"slices":[{"id":"a","status":"review","attempts":2}]}`)
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, data string) {
		m, err := parseManifest([]byte(data))
		if err != nil {
			return
		}
		s := m.state(dir, nil)
		tooLong := len(s.Reason) > maxReason || len(s.Detail) > maxDetail
		if !slices.Contains(Phases, s.Phase) || tooLong || strings.ContainsAny(s.PRURL, " \n") {
			t.Errorf("%+v", s)
		}
	})
}
