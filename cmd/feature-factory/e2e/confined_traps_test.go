package e2e

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"feature-factory/cmd/feature-factory/e2e/rig"
	primesim "feature-factory/prime/agent/sim"
)

// setTraps is a shell function that gives the repository in a folder each kind of setting by which git runs a program.
// Each program leaves a file in the home, which is the operator's only if it runs unconfined.
const setTraps = `set_traps() (
	cd "$1" && git=$(git rev-parse --path-format=absolute --git-common-dir) && mkdir -p "$git/hooks" "$git/info" || exit
	for hook in reference-transaction post-index-change post-checkout pre-push; do
		printf '#!/bin/sh\ntouch %s/sprung-hook\n' ~ >"$git/hooks/$hook" && chmod +x "$git/hooks/$hook"
	done
	echo '*.md filter=trap' >"$git/info/attributes"
	git config filter.trap.clean "touch $HOME/sprung-filter; cat"
	git config core.fsmonitor "touch $HOME/sprung-fsmonitor; false"
	git config remote.trap.url "$git" && git config remote.trap.promisor true
	git config remote.trap.uploadpack "touch $HOME/sprung-uploadpack; false"
	touch -d 2001-01-01 README.md # Git must now read it again.
)
`

// sprung returns the kinds of trap that have run unconfined.
func sprung(r pullRig) string {
	marks, err := filepath.Glob(filepath.Join(r.Home, "sprung-*"))
	rig.Must(r.TB, err)
	return strings.ReplaceAll(strings.Join(marks, " "), filepath.Join(r.Home, "sprung-"), "")
}

// inspect runs each command that looks at a run's folders, and returns what they say.
func inspect(r pullRig, name string) string {
	story, _ := r.Client().Artifact(rig.Context(r.TB), name, "artifacts/story.md") // It may well be refused.
	return story + r.Says("diff", name) + r.Says("logs", name) + r.Says("status", name)
}

func TestNoProgramThatARunNamesToGitIsRunUnconfined(t *testing.T) {
	t.Parallel()
	const missing = "0123456789abcdef0123456789abcdef01234567"
	// The sandbox's own settings stay harmless, and its commondir leads to others.
	plant := inSandbox + setTraps + `cp -R .git ../../common && echo "$PWD/../../common" >.git/commondir &&
		set_traps . && set_traps ../.. &&
		git -c core.fsmonitor= update-index --add --cacheinfo 100644,` + missing + `,absent.txt && echo new >absent.txt && echo planted`
	r := newConfinedRig(t, primesim.Play{Git: true, Mishaps: []primesim.Mishap{shellAt("pre_pr-wait", plant)}})
	r.Start()
	askToLastGate(t, r)
	wantAll(t, "the driver's output", r.AwaitShell("42", "pre_pr-wait"), "planted")

	wantAll(t, "what is shown at the gate", inspect(r, "42"), "src/ui.md", "A simulated pre_pr")
	r.Output("cancel", "42")
	sandbox := r.AwaitState("42", "ended").Sandbox
	wantAll(t, "what is shown after the end", inspect(r, "42"), "src/ui.md")
	kept := filepath.Join(r.Home, "kept")
	rig.Tool(t, "/", "cp", "-R", filepath.Dir(filepath.Dir(sandbox)), kept)
	r.Output("clean", "42")
	if got := sprung(r); got != "" {
		t.Fatalf("these have run unconfined: %s", got)
	}

	// A git that is not confined does spring them.
	asOperator(r, filepath.Join(kept, ".factory-sandboxes", "42"),
		"echo "+kept+"/common >.git/commondir; touch -d 2002-02-02 README.md; git status; git cat-file -e "+missing+" || true")
	if got, want := sprung(r), "filter fsmonitor hook uploadpack"; got != want {
		t.Errorf("the traps that work are %q, want %q", got, want)
	}
}

// decoySecret is in files of the operator's to which a run's links lead.
const decoySecret = "only the operator may read this"

func TestNoLinkOrPipeThatARunLeavesIsFollowed(t *testing.T) {
	t.Parallel()
	const (
		prelude = `cd .factory-sandboxes/* && id=${PWD##*/} && transcript=$(ls ../../../sessions/*.jsonl) || exit
			link() { mkdir -p "$(dirname "$1")" && rm -rf "$1" && ln -s ~/"$2" "$1"; }
			pipe() { rm -rf "$1" && mkfifo "$1"; }
			`
		story = " .factory/$id/artifacts/story.md "
	)
	plants := []string{
		"link $transcript decoys/session.jsonl && link" + story + "decoys/artifacts/story.md && link .git/index shop/.git/index && " +
			"link .git/info/exclude decoys/artifacts/story.md && link .git/lfs decoys",
		"link .factory/$id decoys",
		"cd .. && link $id shop",
		"pipe $transcript && pipe" + story + "&& pipe .git/lfs",
		"pipe .factory/$id && pipe .git",
	}
	script := primesim.Script{Plays: map[string]primesim.Play{}}
	for i, plant := range plants {
		mishaps := []primesim.Mishap{shellAt("verify", prelude+plant+" && echo planted"), holdAt("verify")}
		script.Plays[strconv.Itoa(i+1)] = primesim.Play{Git: true, Mishaps: mishaps}
	}
	const gated = "9"
	script.Plays[gated] = primesim.Play{Git: true, Mishaps: []primesim.Mishap{
		shellAt("story-wait", prelude+"link"+story+"decoys/artifacts/story.md && echo planted"),
	}}
	r := newConfinedRig(t, primesim.Play{})
	rig.Must(t, r.Prime.SetScript(script))
	r.Configure("max_runs: 6")
	decoys := map[string]string{
		"decoys/session.jsonl": `{"type":"message","id":"1","message":{"role":"assistant","content":[{"type":"text","text":"` +
			decoySecret + `"}]}}` + "\n",
		"decoys/run.json": `{"version":1,"run_id":"2","branch":"feature/2","status":"blocked","mode":"autonomous",` +
			`"updated_at":"2040-01-01T00:00:00Z","terminal_result":{"status":"blocked","reason":"` + decoySecret + `"}}`,
		"decoys/artifacts/story.md": decoySecret,
		"shop/" + decoySecret:       decoySecret,
	}
	for name, text := range decoys {
		r.WriteFile(filepath.Join(r.Home, name), text)
	}
	asOperator(r, r.Repo, "git add .")
	r.Start()

	r.Begin("--gated #" + gated)
	for i := range plants {
		r.Begin("#" + strconv.Itoa(i+1))
	}
	r.AwaitState(gated, "waiting")
	var said string
	for issue, play := range script.Plays {
		wantAll(t, "the driver's output", r.AwaitShell(issue, play.Mishaps[0].At), "planted")
		said += inspect(r, issue) + r.Says("cancel", issue)
	}
	for issue := range script.Plays {
		r.AwaitOutcome(issue)
		said += inspect(r, issue)
	}
	wantNowhereIn(t, r.Paths.State, decoySecret)
	for issue := range script.Plays {
		said += r.Output("clean", issue)
	}
	if strings.Contains(said+r.Log(), decoySecret) {
		t.Errorf("a link was followed:\n%s", said)
	}
	for name, text := range decoys {
		wantFile(t, filepath.Join(r.Home, name), text)
	}
	if left, _ := filepath.Glob(filepath.Join(r.Paths.State, "runs", "*", "checkout")); len(left) > 0 {
		t.Errorf("clean has left %q", left)
	}
}

func wantNowhereIn(t *testing.T, folder, text string) {
	t.Helper()
	rig.Must(t, filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if content, _ := os.ReadFile(path); bytes.Contains(content, []byte(text)) {
				t.Errorf("%s has %q", path, text)
			}
		}
		return nil // The service may be deleting a file.
	}))
}
