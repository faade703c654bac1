package factory

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"feature-factory/prime/redact"
)

func TestNoSecretDamagesWhatAResultNeeds(t *testing.T) {
	t.Parallel()
	w := Watcher{Repo: filepath.Join(t.TempDir(), "k8s-operator"), ID: "i18n-42"}
	dir := runDirs(w.Repo, w.ID)[0]
	write(t, filepath.Join(dir, lockFile), `{"session":"prime-agent:0199"}`)
	write(t, filepath.Join(dir, "orders.md"), "The plan.")
	write(t, filepath.Join(dir, "artifacts/technical-brief.md"), "The brief.")
	write(t, filepath.Join(dir, "plan/slices.json"), `{"slices":[{"id":"orders"}]}`)
	write(t, filepath.Join(dir, manifestFile), `{"status":"needs-human","mode":"headless","branch":"feature/i18n-42",
		"pr_url":"https://github.com/example/k8s-operator/pull/7","validator":{"verdict":"GO-WITH-NITS"},
		"gates":{"brief":{"status":"pending","artifact":"orders.md"}},"slices":[{"id":"orders","status":"blocked"}],
		"terminal_result":{"reason":"publishing identity is not set in /home/example/k8s-operator/env"}}`)
	want := w.Read()
	for password := range strings.FieldsSeq(`github example k8s-operator feature/i18n-42 i18n-42 prime-agent
		headless orders blocked identity publishing GO-WITH-NITS artifacts/technical-brief.md`) {
		w := Watcher{Repo: w.Repo, ID: w.ID, Secrets: redact.From([]string{"DB_PASSWORD=" + password})}
		got := w.Read()
		if diff := cmp.Diff(want, got) + cmp.Diff(Present(want, nil), Present(got, w.Secrets)); diff != "" {
			t.Errorf("with the password %s:\n%s", password, diff)
		}
	}
}

func TestAHiddenWordStillChoosesTheRemedy(t *testing.T) {
	t.Parallel()
	m, err := parseManifest([]byte(`{"status":"needs-human","terminal_result":{"reason":"it needs a decision"}}`))
	must(t, err)
	s := m.state(t.TempDir(), redact.From([]string{"DB_PASSWORD=decision"}))
	if s.Reason != "it needs a [redacted]" || !strings.Contains(s.Remedy("/shop", CLI{}), " decide ") {
		t.Errorf("%s: %s", s.Reason, s.Remedy("/shop", CLI{}))
	}
}

func TestATokenLeavesNoField(t *testing.T) {
	t.Parallel()
	const token = "q8Zr4mW1xK9vB2nL7pT5"
	for link, want := range map[string]string{
		"https://bot:" + token + "@github.com/a/b/pull/7": "https://github.com/a/b/pull/7",
		"https://github.com/a/b/pull/7?token=" + token:    "https://github.com/a/b/pull/7",
		"https://github.com/a/" + token + "/pull/7":       "https://github.com/a/[redacted]/pull/7",
	} {
		m := manifest{PRURL: link, Branch: "feature/" + token, Slices: []slice{{ID: token}}}
		s := m.state(t.TempDir(), redact.From([]string{"GH_TOKEN=" + token}))
		if s.PRURL != want || s.Branch != "feature/[redacted]" || s.Slices[0].ID != "[redacted]" {
			t.Errorf("%+v", s)
		}
	}
}

func TestARequestIsNamedWithoutCredentials(t *testing.T) {
	t.Parallel()
	const issue = "github.com/example/shop/issues/78"
	want, _ := ParseReference("https://" + issue)
	for _, word := range []string{"https://me:TOKEN@" + issue, "https://token@" + issue, "https://" + issue + "?token=TOKEN"} {
		if got, _ := ParseReference(word); got != want {
			t.Errorf("%s: %+v", word, got)
		}
	}
	for text, want := range map[string]string{
		"# ghp_" + strings.Repeat("a", 36): "[redacted]",
		"Mirror https://me:TOKEN@" + issue: "Mirror https://" + issue,
	} {
		if got := Title(text); got != want {
			t.Errorf("Title(%q) = %q", text, got)
		}
	}
}
