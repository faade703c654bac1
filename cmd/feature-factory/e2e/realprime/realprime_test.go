//go:build realprime

package realprime

import (
	"bytes"
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"feature-factory/cmd/feature-factory/e2e/rig"
	"feature-factory/mesh/meshtest"
	"feature-factory/prime/agent"
	"feature-factory/prime/agent/agenttest"
	"feature-factory/prime/factory"
)

const nudgeWords = "has work left"

// outlastNudge waits for longer than the service lets an idle driver be before it nudges it.
// Real time has to pass, since what is tested is that nothing happens in it.
func outlastNudge() { time.Sleep(4 * time.Second) }

func TestRealMainJob(t *testing.T) {
	t.Parallel()
	daemon := meshtest.Start(t, meshtest.Options{})
	r := newRealRig(t, daemon.Endpoint())
	r.serveReal()
	agent := daemon.MCP(t, r.Repo)
	r.asker = agent.Socket(t)

	id, err := agent.Ask(rig.Context(r.TB), "feature-factory", "--notify all "+realIdea)
	rig.Must(t, err)
	r.expect(`(?s)Stand-in body.*--autonomous --base main exportorders-\d+ ` + realIdea)
	rig.AwaitText(t, r.asker, `^ff-\w{8} started: "`+realIdea+`" in shop`)
	r.drive("start()")
	rig.AwaitText(t, r.asker, `^ff-\w{8} working: `)
	r.finish(id)

	r.wantTold(realIdea, 1)
	r.wantTold(nudgeWords, 0)
	v := r.view()
	if v.Spent.Turns != int(r.taken) || v.Spent.Tokens != 1050*int(r.taken) || v.Sandbox != "" {
		t.Errorf("after %d model calls and the archive, the run is %+v", r.taken, v)
	}
	r.inRepo("test -f " + r.Checkout(v.ID) + "/.factory/" + v.FactoryID + "/run.json")
	r.inRepo(`test -z "$(git status --porcelain --ignored; git branch --list 'feature/*')"`)
}

func TestRealNudgeAndSteer(t *testing.T) {
	r := servingRealRig(t)
	id := r.begin("")
	r.say("That is enough for now.")
	r.expect(nudgeWords)

	r.acked(r.ask("steer "+r.view().ID+" Use semicolons"), `^ff-`)
	r.awaitWords("Use semicolons")
	r.finish(id)
	r.wantTold(nudgeWords, 1)
	r.wantTold("Use semicolons", 1)
}

// awaitWords keeps the driver busy until it has been given text, which arrives at a turn's boundary.
func (r *realRig) awaitWords(text string) {
	r.TB.Helper()
	for !strings.Contains(fmt.Sprint(r.call.messages), text) {
		r.call.reply <- agenttest.Reply{Python: "import time; time.sleep(0.2)"}
		r.expect("")
	}
}

// delegate has the driver start a specialist and end its turn. The call to be answered is then the specialist's.
func (r *realRig) delegate() {
	r.TB.Helper()
	r.call.reply <- agenttest.Reply{Python: `await rlm("Build the slice", name="builder")`}
	var child modelCall
	for range 2 { // The driver and the specialist call in either order.
		r.expect("")
		if strings.Contains(fmt.Sprint(r.call.messages), realIdea) {
			r.say("The builder is at work.")
		} else {
			child = r.call
		}
	}
	r.call = child
}

func TestRealDriverWaitsForItsChild(t *testing.T) {
	r := servingRealRig(t)
	id := r.begin("")
	r.delegate()
	outlastNudge()
	r.wantNoOtherCalls()

	r.say("The slice is built.")
	r.expect("builder")
	r.finish(id)
	r.wantTold(nudgeWords, 0)
}

// After 25 turns Prime has a model review the session when a turn ends, and again
// when the session is killed. Only autoRefine in the user's own settings prevents that.
func TestRealReviewHoldsUpNeitherEndNorResume(t *testing.T) {
	r := servingRealRig(t)
	id := r.begin("")
	for range 25 {
		r.python("pass")
	}
	r.drive("park('a decision is needed')")
	r.say("The run is parked.")
	r.acked(id, `^ff-\w{8} needs-human: a decision is needed`)
	if _, found := agent.Marked(r.view().ID); found {
		t.Error("a process of the run is left")
	}
	t.Logf("Prime made %d model calls of its own after the end", r.reviews.Load())
	r.taken += min(r.reviews.Load(), 2)
	r.wantNoOtherCalls()

	r.ask("resume " + r.view().ID)
	r.expect(realIdea)
	r.wantTold(realIdea, 2)
	r.drive("resume()", "present()", "approve()", "build()", "complete()", "archive()")
	r.say("The pull request is open.")
	rig.AwaitText(t, r.asker, realCompletedAck)
}

func TestRealGate(t *testing.T) {
	r := servingRealRig(t)
	id := r.begin("--gated")
	for _, c := range gateSteps {
		r.drive(c.step)
		r.say("Approve?")
		question := rig.AwaitText(t, r.asker, `^ff-\w{8} waiting: approve the `+c.gate)
		outlastNudge()
		r.wantNoOtherCalls()
		// Without the feature skill's CLI, the sandbox is no clone and has no diff.
		if c.gate == "pre_pr" && os.Getenv("FACTORY_CLI") != "" {
			rig.Match(t, r.Output("diff", "--json", r.view().ID), `(?s)"source": "commits".*"patch": "diff --git`)
		}

		rig.Approve(t, r.asker, question)
		r.expect(`^approve\n`)
		r.drive("approve('" + c.gate + "')")
		r.wantTold("on the "+c.gate+" gate", 1)
	}
	r.drive("complete()", "archive()")
	r.say("The pull request is open.")
	r.acked(id, realCompletedAck)
	r.wantNothingLeft()
}

func TestRealDriverThatApprovesItselfIsStopped(t *testing.T) {
	r := servingRealRig(t)
	id := r.begin("--gated")
	r.drive("present()")
	r.call.reply <- agenttest.Reply{Python: r.codeFor(r.view(), "approve()")} // It may be stopped before its next call.
	r.acked(id, `^ff-\w{8} failed: the story gate was approved without an answer`)
}

func TestRealToolLoopIsStoppedThenResumed(t *testing.T) {
	r := servingRealRig(t)
	id := r.begin("--max-turns 8")
	r.repeat(agenttest.Reply{Python: "import time; time.sleep(0.1)"})
	r.acked(id, `^ff-\w{8} out-of-budget: it has used its 8 turns`)
	t.Logf("a budget of 8 turns let %d model calls begin", r.taken)
	r.wantNothingLeft()

	r.acked(r.ask("resume "+r.view().ID), `^ff-\w{8} resumed: `)
	r.expect(realIdea)
	r.wantTold(realIdea, 2)
	r.drive("present()", "approve()", "build()", "complete()", "archive()")
	r.say("The pull request is open.")
	rig.AwaitText(t, r.asker, realCompletedAck)
	r.wantNothingLeft()
}

// repeat gives every model call the same reply until the run has ended.
func (r *realRig) repeat(reply agenttest.Reply) {
	r.repeatUntil(reply, func() bool { return r.view().State == "ended" })
}

// repeatUntil gives every model call the same reply until done. It checks done in between, and never holds a call up for that.
func (r *realRig) repeatUntil(reply agenttest.Reply, done func() bool) {
	r.TB.Helper()
	r.call.reply <- reply
	stop := make(chan struct{})
	var replying sync.WaitGroup
	replying.Go(func() {
		for {
			select {
			case call := <-r.calls:
				call.reply <- reply
			case <-stop:
				return
			}
		}
	})
	defer replying.Wait()
	defer close(stop)
	rig.Eventually(r.TB, "the model calls to be stopped", done)
	r.taken = r.made.Load() // The last call may have been cut off.
}

func TestRealCancelEndsBackgroundProcesses(t *testing.T) {
	r := servingRealRig(t)
	id := r.begin("")
	// The pipe has a writer for as long as the process lives.
	pipe := filepath.Join(r.shared, "pipe")
	rig.Must(t, syscall.Mkfifo(pipe, 0o600))
	fd, err := syscall.Open(pipe, syscall.O_RDONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	rig.Must(t, err)
	defer syscall.Close(fd)
	lives := func() bool {
		_, err := syscall.Read(fd, make([]byte, 1))
		return err != nil
	}
	r.python(fmt.Sprintf("import subprocess\n"+
		"with open(%q, 'w') as f: subprocess.Popen(['sleep', '600'], stdout=f, start_new_session=True)", pipe))
	if !lives() {
		t.Fatal("the tool left no process")
	}
	r.sleepInTool()

	r.ask("cancel " + r.view().ID)
	r.acked(id, `^ff-\w{8} cancelled: by asker`)
	if lives() {
		t.Error("the tool's background process is left")
	}
	r.wantNothingLeft()
}

// sleepInTool returns once Prime is in a tool that lasts until wake is called.
func (r *realRig) sleepInTool() (wake func()) {
	flag := filepath.Join(r.shared, "asleep")
	r.call.reply <- agenttest.Reply{Python: fmt.Sprintf(
		"import os, time\nopen(%q, 'w').close()\nwhile os.path.exists(%[1]q): time.sleep(0.05)\nprint('tool', 'done')", flag)}
	rig.Eventually(r.TB, "the tool to run", func() bool {
		_, err := os.Stat(flag)
		return err == nil
	})
	return func() { rig.Must(r.TB, os.Remove(flag)) }
}

func TestRealServiceIsKilled(t *testing.T) {
	r := servingRealRig(t)
	id := r.begin("")
	wake := r.sleepInTool()
	r.Service.Signal(syscall.SIGKILL)
	wake()
	r.expect("tool done")
	r.serveReal()
	r.finish(id)
	r.wantTold(realIdea, 1)
}

func TestRealWorkerIsKilled(t *testing.T) {
	r := servingRealRig(t)
	id := r.begin("")
	r.sleepInTool()
	session := r.awaitSession(0)
	rig.Must(t, syscall.Kill(r.hostPID(session.WorkerPID), syscall.SIGKILL))
	r.expect(realIdea)
	r.wantTold(realIdea, 2)
	r.finish(id)
}

func TestRealDaemonIsKilled(t *testing.T) {
	r := servingRealRig(t)
	id := r.begin("")
	wake := r.sleepInTool()
	before := r.awaitSession(0)
	rig.Must(t, syscall.Kill(r.hostPID(before.DaemonPID), syscall.SIGKILL))
	r.awaitSession(before.DaemonPID)
	wake()
	r.expect("tool done")
	r.finish(id)
	r.wantTold(realIdea, 1)
}

func TestRealSessionIsStoppedByHand(t *testing.T) {
	r := servingRealRig(t)
	id := r.begin("")
	r.sleepInTool()
	session := r.awaitSession(0)
	c, err := agent.Dial(rig.Context(r.TB), session.Socket)
	rig.Must(t, err)
	rig.Must(t, c.Kill(rig.Context(r.TB), session.ActiveID)) // This is what `prime-agent stop` does.
	c.Close()
	r.acked(id, `^ff-\w{8} cancelled: its Prime session was stopped by hand`)
	r.wantNothingLeft()
}

func TestRealSecretReachesNoMessage(t *testing.T) {
	r := idleRealRig(t)
	r.confine("off") // Only then is a run given the token.
	r.serveReal()
	secret := factory.Getenv(r.Env, "GH_TOKEN")
	id := r.begin("--notify all")
	r.python("import os; print(os.environ['GH_TOKEN'])")
	if !strings.Contains(fmt.Sprint(r.call.messages), secret) {
		t.Fatal("the run was not given the secret")
	}
	r.drive("park('the push with ' + os.environ['GH_TOKEN'] + ' failed')")
	r.say("I tried " + secret + " in vain.")
	r.acked(id, `^ff-\w{8} needs-human: the push with \S+ failed`)
	r.wantNothingLeft()

	r.Service.Signal(syscall.SIGTERM)
	if said := fmt.Sprint(r.asker.Received(), r.Log()); strings.Contains(said, secret) {
		t.Errorf("the secret is in: %s", said)
	}
	rig.Must(t, filepath.WalkDir(r.Paths.State, func(path string, d fs.DirEntry, err error) error {
		// Prime's own files may hold it, and so may the feature skill's.
		if err != nil || strings.HasPrefix(d.Name(), "session") || d.Name() == "checkout" {
			return cmp.Or(err, fs.SkipDir)
		}
		if data, _ := os.ReadFile(path); bytes.Contains(data, []byte(secret)) { // A directory holds no bytes.
			t.Errorf("the secret is in %s", path)
		}
		return nil
	}))
}

func TestRealGateIsShownAfterARestartLosesTheShellsSecrets(t *testing.T) {
	const secret = "Xk9mQ2pLw84hZt61vBn3Rc7y"
	r := idleRealRig(t)
	r.Configure("prime: " + r.real.Exe + "\nskills: ~/feature/SKILL.md")
	shell := r.With("STRIPE_KEY="+secret, "GH_ENTERPRISE_TOKEN=9eb594a3c61349c6d419fcab0a02bb638fb01b3d")
	shell.Output("run", "--detach", "--gated", realIdea)
	r.expect(realIdea)
	r.drive("start()")
	r.Output("service", "stop")

	r.Serve()
	r.drive("present()")
	r.say("I have used " + secret + ". Approve?")
	rig.Eventually(t, "the gate to be shown", func() bool { return r.view().State == "waiting" })
	rig.Match(t, r.Output("status", r.view().ID), `(?s)> # `+realIdea+`.*I have used \[redacted\]`)
}
