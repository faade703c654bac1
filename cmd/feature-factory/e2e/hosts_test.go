package e2e

import (
	"slices"
	"strings"
	"testing"

	"feature-factory/cmd/feature-factory/e2e/rig"
	"feature-factory/mesh/meshtest"
	primesim "feature-factory/prime/agent/sim"
	"feature-factory/prime/github/ghtest"
	githubsim "feature-factory/prime/github/sim"
)

// An operator has a repository on an Enterprise Server, and its token in GH_TOKEN.
func TestAServersTokenGoesOnlyToThatServer(t *testing.T) {
	t.Parallel()
	const token = "simulated-token-of-the-server"
	gh := ghtest.Start(t, "simulated-bot")
	r := newSetUpRig(t, primesim.Script{}, meshtest.Start(t, meshtest.Options{}).Endpoint())
	hub := r.Host(githubsim.Options{}).Hub
	r.Program("gh", `exec env `+strings.Join(gh.Env, " ")+` '`+gh.Exe+`' "$@"`)
	r.Env = append(r.Env, "GH_TOKEN=")
	git := func(args ...string) { rig.Tool(t, r.Repo, append([]string{"git"}, args...)...) }
	setVariables := func(variables ...string) {
		r.WriteEnvFile(append(variables, "FACTORY_PUBLISHING_IDENTITY=simulated-bot")...)
	}
	expect := func(want, says, sent string) {
		t.Helper()
		problems, text := diagnose(r)
		// The service that `run` has started may still be joining the mesh.
		problems = slices.DeleteFunc(problems, func(p string) bool { return strings.Contains(p, "mesh") })
		if strings.Join(problems, ", ") != want || !strings.Contains(text, says) {
			t.Fatalf("doctor found %q, want %q and %q:\n%s", problems, want, says, text)
		}
		if got := gh.Sent(); got != sent {
			t.Fatalf("gh sent %q, want %q", got, sent)
		}
	}

	setVariables("GH_TOKEN=" + token)
	git("remote", "remove", "origin")
	expect("fail repo", "sent nowhere", "")

	toFolder := r.NameOrigin("https://git.example/example/shop.git")
	git("update-ref", "refs/remotes/origin/main", "main")
	git("remote", "set-head", "origin", "main")
	const fix = "with its token in GH_ENTERPRISE_TOKEN and not in GH_TOKEN"
	expect("fail token", fix, "")
	r.Converse("", "run 42", 3, "GH_HOST=git.example", fix)
	r.WantPrompts(0)
	if sent := hub.Requests(); len(sent) > 0 {
		t.Fatalf("the API was sent %+v", sent)
	}

	setVariables("GH_HOST=git.example", "GH_ENTERPRISE_TOKEN="+token, toFolder)
	expect("", "it belongs to simulated-bot on git.example", "git.example "+token)
	sent := hub.Requests()
	if len(sent) == 0 || slices.ContainsFunc(sent, func(request githubsim.Request) bool { return request.Token != token }) {
		t.Errorf("the API was sent %+v", sent)
	}
	r.Converse("", "run 42", 0, "completed")
}
