//go:build realprime

package e2e

import (
	"bytes"
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"feature-factory/mesh/meshtest"
	"feature-factory/prime/agent"
	"feature-factory/prime/agent/agenttest"
	"feature-factory/prime/factory"
	"feature-factory/prime/run"
)

const nudgeWords = "has work left"

func TestRealMainJob(t *testing.T) {
	t.Parallel()
	daemon := meshtest.Start(t, meshtest.Options{})
	r := newRealRig(t, daemon.Endpoint())
	r.serveReal()
	awaitPeer(t, daemon.Endpoint())
	agent := daemon.MCP(t, r.repo)
	r.asker = agent.Socket(t)

	id, err := agent.Ask(r.ctx, "feature-factory", "--notify all "+realIdea)
	must(t, err)
	r.expect(`(?s)Stand-in body.*--autonomous --base main exportorders-\d+ ` + realIdea)
	awaitText(t, r.asker, `^ff-\w{8} started: "`+realIdea+`" in shop`)
	r.drive("start()")
	awaitText(t, r.asker, `^ff-\w{8} working: `)
	r.finish(id)

	r.wantTold(realIdea, 1)
	r.wantTold(nudgeWords, 0)
	v := r.view()
	if v.Spent.Turns != int(r.taken) || v.Spent.Tokens != 1050*int(r.taken) || v.Sandbox != "" {
		t.Errorf("after %d model calls and the archive, the run is %+v", r.taken, v)
	}
	r.inRepo(`test -f .factory/` + v.FactoryID + `/run.json; test -z "$(git status --porcelain)"`)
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

// awaitWords marks time until the driver has been given text, which arrives at a turn's boundary.
func (r *realRig) awaitWords(text string) {
	r.tb.Helper()
	for !strings.Contains(fmt.Sprint(r.call.messages), text) {
		r.call.reply <- agenttest.Reply{Python: "import time; time.sleep(0.2)"}
		r.expect("")
	}
}

// delegate has the driver start a specialist and end its turn. The call to be answered is then the specialist's.
func (r *realRig) delegate() {
	r.tb.Helper()
	r.call.reply <- agenttest.Reply{Python: `await rlm("Build the slice", name="builder")`}
	var child modelCall
	for range 2 { // in either order
		if r.expect(""); strings.Contains(fmt.Sprint(r.call.messages), "Stand-in body") {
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
	time.Sleep(5 * run.DefaultRules().NudgeAfter) // silence gives no signal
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
	awaitText(t, r.asker, realCompletedAck)
}

func TestRealGate(t *testing.T) {
	r := servingRealRig(t)
	id := r.begin("--gated")
	for _, step := range [][2]string{{"present()", "story"}, {"plan()", "brief"}, {"implement()", "pre_pr"}} {
		r.drive(step[0])
		r.say("Approve?")
		gate := awaitText(t, r.asker, `^ff-\w{8} waiting: approve the `+step[1])
		time.Sleep(3 * run.DefaultRules().NudgeAfter) // silence gives no signal
		r.wantNoOtherCalls()
		if step[1] == "pre_pr" && os.Getenv("FACTORY_CLI") != "" { // without the factory, the sandbox is no clone
			captured(t, r.output("diff", "--json", runID.FindString(gate.Text)), `(?s)"source": "commits".*"patch": "diff --git`)
		}

		must(t, r.asker.Ack(r.ctx, gate.ID, "approve"))
		r.expect(`^approve\n`)
		r.drive("approve('" + step[1] + "')")
		r.wantTold("on the "+step[1]+" gate", 1)
	}
	r.drive("complete()", "archive()")
	r.say("The pull request is open.")
	r.acked(id, realCompletedAck)
	r.wantNothingLeft()
}

func TestRealDriverThatApprovesItselfIsStopped(t *testing.T) {
	r := servingRealRig(t)
	id := r.begin("--gated")
	r.drive("present()", "approve()")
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
	awaitText(t, r.asker, realCompletedAck)
	r.wantNothingLeft()
}

// repeat gives every model call the same reply until the run has ended.
func (r *realRig) repeat(reply agenttest.Reply) {
	r.repeatUntil(reply, func() bool { return r.view().State == run.Ended })
}

func (r *realRig) repeatUntil(reply agenttest.Reply, done func() bool) {
	r.call.reply <- reply
	for !done() {
		select {
		case call := <-r.calls:
			call.reply <- reply
		case <-time.After(50 * time.Millisecond):
		}
	}
	r.taken = r.made.Load() // the last may have been cut off
}

func TestRealCancelEndsBackgroundProcesses(t *testing.T) {
	r := servingRealRig(t)
	id := r.begin("")
	// The pipe has a writer for as long as the process lives.
	pipe := filepath.Join(r.home, "pipe")
	must(t, syscall.Mkfifo(pipe, 0o600))
	fd, err := syscall.Open(pipe, syscall.O_RDONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	must(t, err)
	defer syscall.Close(fd)
	lives := func() bool { _, err := syscall.Read(fd, make([]byte, 1)); return err != nil }
	r.python(fmt.Sprintf("import subprocess\nwith open(%q, 'w') as f: subprocess.Popen(['sleep', '600'], stdout=f, start_new_session=True)", pipe))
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
	flag := filepath.Join(r.home, "asleep")
	r.call.reply <- agenttest.Reply{Python: fmt.Sprintf(
		"import os, time\nopen(%q, 'w').close()\nwhile os.path.exists(%[1]q): time.sleep(0.05)\nprint('tool', 'done')", flag)}
	meshtest.Eventually(r.tb, "the tool to run", func() bool { _, err := os.Stat(flag); return err == nil })
	return func() { must(r.tb, os.Remove(flag)) }
}

func TestRealServiceIsKilled(t *testing.T) {
	r := servingRealRig(t)
	id := r.begin("")
	wake := r.sleepInTool()
	r.service.signal(syscall.SIGKILL)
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
	_, session := r.session()
	worker, err := os.FindProcess(session.Worker)
	must(t, err)
	must(t, worker.Kill())
	r.expect(realIdea)
	r.wantTold(realIdea, 2)
	r.finish(id)
}

func TestRealDaemonIsKilled(t *testing.T) {
	r := servingRealRig(t)
	id := r.begin("")
	wake := r.sleepInTool()
	c, before := r.session()
	daemon, err := os.FindProcess(c.Hello.PID)
	must(t, err)
	must(t, daemon.Kill())
	meshtest.Eventually(t, "the session to show under a new daemon", func() bool { return r.stored().Session.Daemon != before.Daemon })
	wake()
	r.expect("tool done")
	r.finish(id)
	r.wantTold(realIdea, 1)
}

func TestRealSessionIsStoppedByHand(t *testing.T) {
	r := servingRealRig(t)
	id := r.begin("")
	r.sleepInTool()
	c, session := r.session()
	must(t, c.Kill(r.ctx, session.ActiveID)) // as `prime-agent stop` does
	c.Close()
	r.acked(id, `^ff-\w{8} cancelled: its Prime session was stopped by hand`)
	r.wantNothingLeft()
}

func TestRealSecretReachesNoMessage(t *testing.T) {
	r := servingRealRig(t)
	secret := factory.Getenv(r.env, "GH_TOKEN")
	id := r.begin("--notify all")
	r.python("import os; print(os.environ['GH_TOKEN'])")
	if !strings.Contains(fmt.Sprint(r.call.messages), secret) {
		t.Fatal("the run was not given the secret")
	}
	r.drive("park('the push with ' + os.environ['GH_TOKEN'] + ' failed')")
	r.say("I tried " + secret + " in vain.")
	r.acked(id, `^ff-\w{8} needs-human: the push with \S+ failed`)
	r.wantNothingLeft()

	r.service.signal(syscall.SIGTERM)
	log, err := os.ReadFile(r.logFile())
	must(t, err)
	if said := fmt.Sprint(r.asker.Received(), string(log)); strings.Contains(said, secret) {
		t.Errorf("the secret is in: %s", said)
	}
	must(t, filepath.WalkDir(r.paths.State, func(path string, d fs.DirEntry, err error) error {
		if err != nil || strings.HasPrefix(d.Name(), "session") { // Prime's own files
			return cmp.Or(err, fs.SkipDir)
		}
		if data, _ := os.ReadFile(path); bytes.Contains(data, []byte(secret)) { // a directory holds no bytes
			t.Errorf("the secret is in %s", path)
		}
		return nil
	}))
}

func TestRealGateIsShownAfterARestartLosesTheShellsSecrets(t *testing.T) {
	const secret = "Xk9mQ2pLw84hZt61vBn3Rc7y"
	r, _ := idleRealRig(t)
	r.configure("prime: " + r.real.Exe + "\nskills: ~/feature/SKILL.md")
	shell := r.with("STRIPE_KEY="+secret, "GH_ENTERPRISE_TOKEN=9eb594a3c61349c6d419fcab0a02bb638fb01b3d")
	shell.output("run", "--detach", "--gated", realIdea)
	r.expect(realIdea)
	r.drive("start()")
	r.output("service", "stop")

	r.serve()
	r.drive("present()")
	r.say("I have used " + secret + ". Approve?")
	meshtest.Eventually(t, "the gate to be shown", func() bool { return r.view().State == run.Waiting })
	captured(t, r.output("status", r.view().ID), `(?s)> # `+realIdea+`.*I have used \[redacted\]`)
}
