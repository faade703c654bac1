package sim_test

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"feature-factory/prime/agent/sim"
)

const (
	revision = "You are revising an open pull request.\nPlease rename it."
	branch   = "feature/42"
	renamed  = "REPLY 1: Good idea.\nDONE: renamed"
)

// revising leaves a session ready in a clone, with a rule for the first message.
func revising(t *testing.T, d sim.Dialect, play sim.Play) *rig {
	t.Helper()
	play.Rules = append(play.Rules, sim.Rule{When: "rename", Run: sim.Commit("a b/it's.md", "$new %s\n"), Say: renamed})
	r := install(t, sim.Script{Dialect: d, Plays: map[string]sim.Play{branch: play}})
	r.git(r.repo, "branch", branch)
	r.boot()
	r.openClone(r.repo)
	return r
}

// openClone turns the rig to a new session in a new clone.
func (r *rig) openClone(from string) {
	r.Helper()
	r.repo = r.TempDir()
	r.file += "2"
	r.git(r.repo, "clone", "--branch", branch, from, ".")
	r.git(r.repo, "remote", "remove", "origin")
	r.create(object{})
}

func (r *rig) revisions() string {
	return r.git(r.repo, "rev-list", "--count", "--grep=^Revise", "HEAD")
}

func TestReviserFollowsRules(t *testing.T) {
	t.Parallel()
	failing := sim.Rule{When: "FAIL", Run: `echo "$FACTORY_PUBLISHING_IDENTITY"; exit 3`, Say: "STUCK: no idea"}
	r := revising(t, sim.V010, sim.Play{Rules: []sim.Rule{failing}})
	r.equal(r.say(revision), renamed)
	r.equal(r.read(r.repo, "a b/it's.md"), "$new %s\n")
	r.call("kill")
	r.create(object{})
	r.prompt("FAIL: the rename broke it")
	r.equal(r.next(sim.Ran).Text, "simulated-bot\nexit status 3")
	r.equal(r.next(sim.Idle).Text, "STUCK: no idea")
	r.equal([]string{r.say("try again"), r.say("try again"), r.revisions()}, "[DONE: revised DONE: revised 3]")
	r.equal([]int{r.count(sim.Is(sim.Prompt, branch)), r.count(sim.Is(sim.ModelCall, branch)), r.count(wasted)}, "[4 8 0]")

	r.equal([]string{r.say(revision), r.revisions()}, []string{renamed, "3"})
	r.equal(r.count(wasted), 2) // These are the prompt and its call.
}

func TestReviserFinishesItsRule(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	for _, step := range []string{"revise", "revised"} {
		for _, kind := range []sim.Trouble{sim.Hold, sim.EndTurn, sim.ProviderError} {
			t.Run(step+" "+string(kind), func(t *testing.T) {
				t.Parallel()
				r := revising(t, sim.V010, mishaps(sim.Mishap{At: step, Kind: kind}))
				r.prompt(revision)
				if kind == sim.Hold {
					r.next(sim.Held)
					r.call("kill")
					r.check(r.Release(branch))
					r.create(object{})
				} else {
					r.next(sim.Idle)
				}
				r.equal(r.say("go on"), renamed)
				r.equal([]any{r.revisions(), r.count(sim.Is(sim.Ran, branch)), r.count(wasted)}, "[1 1 0]")
			})
		}
	}
}

func TestReviserSurvivesACrash(t *testing.T) {
	t.Parallel()
	r := revising(t, sim.V010, mishaps(sim.Mishap{At: "revised", Kind: sim.CrashWorker}))
	r.prompt(revision)
	r.next(sim.Struck)
	r.next(sim.WorkerStart)
	r.equal([]any{r.say("go on"), r.revisions(), r.count(wasted)}, []any{renamed, 1, 0})
}

func TestSteerGetsItsOwnRule(t *testing.T) {
	t.Parallel()
	bothDialects(t, func(t *testing.T, d sim.Dialect) { //nolint:thelper // a test body
		r := revising(t, d, mishaps(sim.Mishap{At: "revise", Kind: sim.Hold}))
		r.prompt(revision)
		r.next(sim.Held)
		r.do(object{"type": "steer", "message": "and one thing more"})
		r.check(r.Release(branch))
		r.equal([]string{r.next(sim.Idle).Text, r.revisions()}, "[DONE: revised 2]")
	})
}

func TestReviserLoopsAndWaits(t *testing.T) {
	t.Parallel()
	play := mishaps(sim.Mishap{At: "revise", Kind: sim.ToolLoop, Times: 5}, sim.Mishap{At: "revised", Kind: sim.Command})
	r := revising(t, sim.V010, play)
	r.equal(r.say(revision), "The tests are running.")
	r.check(r.Release(branch))
	r.equal([]any{r.next(sim.Idle).Text, r.count(sim.Is(sim.ModelCall, branch))}, []any{renamed, 8})
}

func TestAbortStopsARulesCommand(t *testing.T) {
	t.Parallel()
	r := revising(t, sim.V010, sim.Play{Rules: []sim.Rule{{Run: "touch began; sleep 600"}}})
	r.prompt(revision)
	r.until(func() bool {
		_, err := os.Stat(filepath.Join(r.repo, "began"))
		return err == nil
	})
	r.call("abort")
	r.contains(r.next(sim.Ran).Text, syscall.SIGTERM.String())
}

func TestSecondReviser(t *testing.T) {
	t.Parallel()
	r := revising(t, sim.V010, sim.Play{})
	r.say(revision)
	r.call("kill")
	firstClone, firstFile := r.repo, r.file
	r.openClone(firstClone)
	r.say(revision)

	other, err := sim.NewRepo(t.TempDir())
	r.check(err)
	r.git(other, "branch", branch)
	r.openClone(other)
	r.say(revision)
	r.equal(r.count(wasted), 0)

	r.repo = firstClone
	r.file = firstFile
	r.create(object{}) // The first reviser is now open beside the second. Both are idle.
	r.equal(r.count(sim.Is(sim.SecondDriver, branch)), 1)
}
