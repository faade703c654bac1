package e2e

import (
	"testing"

	"feature-factory/cmd/feature-factory/e2e/rig"
	primesim "feature-factory/prime/agent/sim"
)

func TestTheStartLineNamesCommitsThatAreNotPushed(t *testing.T) {
	t.Parallel()
	r := rig.OnSimulatedMesh(t, primesim.Script{Plays: map[string]primesim.Play{"2": holdAtSpec}})
	rig.Tool(t, r.Repo, "git", "-c", "user.name=Ann", "-c", "user.email=ann@example.invalid",
		"commit", "--allow-empty", "-m", "Ours")
	r.Start()
	const leftOut = "; 1 commit of the local main is not on origin, and is not included"
	rig.Match(t, r.Output("run", "1"), ` started: "#1 Issue 1" .*`+leftOut)
	r.Converse("", "run Add a sitemap", 0, " started"+leftOut)
	r.Ask(r.Alice, "#2")
	rig.AwaitText(t, r.Alice, ` started: .*`+leftOut)
}
