package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"feature-factory/cmd/feature-factory/e2e/rig"
	primesim "feature-factory/prime/agent/sim"
	"feature-factory/prime/util/shell"
)

func TestTheCommandsThatSetupSuggestsWorkThroughTheWarden(t *testing.T) {
	t.Parallel()
	needPrograms(t, "gh")
	r := newConfinedRig(t, primesim.Play{})
	toFolder := r.NameOrigin("git@github.com:example/shop.git")
	r.WriteEnvFile("GH_TOKEN="+decoyToken, "FACTORY_PUBLISHING_IDENTITY=simulated-bot", toFolder)
	r.Hosted.AddIssue("Export orders", "As CSV.")

	config := filepath.Join(r.Repo, ".factory.json")
	rig.Must(t, os.Remove(config))
	said := runSetup(r.Rig, "--dry-run")
	rig.Tool(t, r.Repo, "git", "checkout", "--", config)
	var suggested struct{ Resolve, Publish string }
	_, text, _ := strings.Cut(said, "filled in:")
	rig.Must(t, json.NewDecoder(strings.NewReader(text)).Decode(&suggested))

	resolve := "FACTORY_INPUT=https://github.com/example/shop/issues/1 sh -c " + shell.Quote(suggested.Resolve)
	publish := inSandbox + pushOwnBranch + " && echo Body >~/body && PR_DRAFT=true PR_BASE=main FEATURE_BRANCH=feature/42 " +
		"PR_TITLE=Export PR_BODY_FILE=~/body sh -c " + shell.Quote(suggested.Publish)
	rig.Must(t, r.Prime.SetScript(primesim.Script{Default: primesim.Play{
		Publish: true, Mishaps: []primesim.Mishap{shellAt("story", resolve), shellAt("pr", publish)},
	}}))
	r.Start()

	wantAll(t, "the result", r.Output("run", "42"), " completed: ", "/example/shop/pull/2")
	wantAll(t, "what resolve printed", r.AwaitShell("42", "story"), `"run_id":"1"`, `"title":"Export orders"`)
	wantAll(t, "what publish printed", r.AwaitShell("42", "pr"), "/example/shop/pull/2")
	wantPullsOpened(t, r, 1)
	if got := refusalsOf(r, "42"); len(got) > 0 {
		t.Errorf("it was refused %q", got)
	}
}
