//go:build realprime

package realprime

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"feature-factory/cmd/feature-factory/e2e/rig"
	"feature-factory/mesh/repowire"
	meshsim "feature-factory/mesh/repowire/sim"
	"feature-factory/prime/agent"
	"feature-factory/prime/agent/agenttest"
	primesim "feature-factory/prime/agent/sim"
	"feature-factory/prime/confine/confinetest"
)

const realIdea = "Export orders as CSV"

// dropConfig removes .factory.json. No one form of it suits every version of the feature skill, and an idea needs none.
const dropConfig = "git rm -q .factory.json && git commit -qm 'Drop the resolver' && git push -q"

// realCompletedAck is [rig.CompletedAck] for either of the scripted models, of which the default has no price.
var realCompletedAck = strings.Replace(rig.CompletedAck, `\$\d+\.\d\d`, `(?:no price|\$\d+\.\d\d)`, 1)

// A realRig is a rig with the real Prime, whose model the test plays call by call.
type realRig struct {
	*rig.Rig
	real    agenttest.Prime
	asker   *meshsim.Agent
	earlier []string // the runs that the test has moved on from
	shared  string   // a folder that both the test and a confined run may write
	cli     string   // the feature skill's factory.js, as the driver runs it; "" for none

	calls chan modelCall
	made  atomic.Int32 // calls that Prime has made
	taken int32        // those that the test has expected
	call  modelCall    // the last of those

	reviews atomic.Int32 // the calls that Prime has made for itself, which get no answer
}

type modelCall struct {
	messages []agenttest.Message
	reply    chan agenttest.Reply
}

// newRealRig makes a machine on the mesh at ep, whose runs are confined. It starts nothing.
func newRealRig(t *testing.T, ep repowire.Endpoint) *realRig {
	t.Helper()
	r := &realRig{Rig: rig.OnMesh(t, primesim.Script{}, ep), calls: make(chan modelCall)}
	r.real = agenttest.Install(t, r.Home, r.model)
	r.Env = append(r.Env, r.real.Env...)
	r.installCLI()
	r.shared = filepath.Join(r.Home, "shared")
	rig.Must(t, os.CopyFS(r.shared, os.DirFS("testdata")))
	if runtime.GOOS == "linux" {
		confinetest.Need(t)
	}
	r.confine("{write: [" + r.shared + "]}")
	r.inRepo(dropConfig)
	t.Cleanup(func() {
		dirs, _ := os.ReadDir(filepath.Join(r.Paths.State, "runs")) // It is missing if nothing was launched.
		for _, dir := range dirs {
			rig.Must(t, agent.EndMarked(context.WithoutCancel(t.Context()), dir.Name()))
		}
	})
	return r
}

// installCLI puts the feature skill's CLI, if there is one, beside the stand-in for the skill. A confined run sees it there.
func (r *realRig) installCLI() {
	r.TB.Helper()
	r.cli = os.Getenv("FACTORY_CLI")
	if r.cli == "" {
		return
	}
	modules := filepath.Join(filepath.Dir(r.real.Skill), "node_modules")
	rig.Must(r.TB, os.Mkdir(modules, 0o700))
	rig.Must(r.TB, os.Symlink(filepath.Dir(filepath.Dir(r.cli)), filepath.Join(modules, "feature-factory")))
}

// confine gives the setting of that name a value, from now on. It replaces config.yaml.
func (r *realRig) confine(value string) {
	r.TB.Helper()
	r.Confine = "confine: " + value
	r.Configure("")
}

// idleRealRig marks the test as parallel, and makes a machine with an asker on a simulated mesh. It starts no service.
func idleRealRig(t *testing.T) *realRig {
	t.Helper()
	t.Parallel()
	daemon, err := meshsim.Start(meshsim.Options{})
	rig.Must(t, err)
	t.Cleanup(daemon.Stop)
	r := newRealRig(t, daemon.Endpoint())
	r.asker = r.Join("asker")
	return r
}

// servingRealRig is idleRealRig with the service on the mesh.
func servingRealRig(t *testing.T) *realRig {
	t.Helper()
	r := idleRealRig(t)
	r.serveReal()
	return r
}

// serveReal starts the service, and returns once it is on the mesh.
func (r *realRig) serveReal() { r.Start("--prime", r.real.Exe, "--skill", r.real.Skill) }

// replaceGH keeps doctor from asking the real GitHub whose token it has.
func (r *realRig) replaceGH() {
	r.TB.Helper()
	r.ReplaceGH()
	r.Env = append(r.Env, "PATH="+r.Programs()+":"+os.Getenv("PATH")) // This takes the simulated Prime off PATH again.
}

// shell runs a script in the repository, where `factory` is the feature skill's CLI.
func (r *realRig) shell(script string) (string, error) {
	cmd := exec.Command("sh", "-ec", `cli=$0; factory() { node "$cli" "$@"; }; `+script, r.cli)
	cmd.Dir = r.Repo
	cmd.Env = append([]string{"GIT_AUTHOR_NAME=Test", "GIT_COMMITTER_NAME=Test", "EMAIL=test@example.invalid"}, r.Env...)
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func (r *realRig) inRepo(script string) {
	r.TB.Helper()
	if out, err := r.shell(script); err != nil {
		r.TB.Fatalf("%s: %v\n%s", script, err, out)
	}
}

// ask sends an ask, and returns its id.
func (r *realRig) ask(text string) string {
	r.TB.Helper()
	return r.Ask(r.asker, text)
}

// acked waits for the answer to an ask, which must match the pattern.
func (r *realRig) acked(id, pattern string) {
	r.TB.Helper()
	rig.AwaitAck(r.TB, r.asker, id, pattern)
}

// view returns the one run that the test is about.
func (r *realRig) view() rig.Run {
	r.TB.Helper()
	runs := slices.DeleteFunc(r.List(), func(v rig.Run) bool { return slices.Contains(r.earlier, v.ID) })
	if len(runs) != 1 {
		r.TB.Fatalf("want one run, got: %+v", runs)
	}
	return runs[0]
}

// moveOn returns the present run, and makes the rig's methods mean the next one.
func (r *realRig) moveOn() rig.Run {
	r.TB.Helper()
	v := r.view()
	r.earlier = append(r.earlier, v.ID)
	return v
}

func (r *realRig) model(ctx context.Context, c agenttest.Call) (reply agenttest.Reply) {
	r.made.Add(1)
	if len(c.Tools) == 0 {
		r.reviews.Add(1)
		<-ctx.Done() // A real model would not answer before the run has ended.
		return reply
	}
	call := modelCall{c.Messages, make(chan agenttest.Reply, 1)}
	select {
	case r.calls <- call:
	case <-ctx.Done():
	}
	select {
	case reply = <-call.reply:
	case <-ctx.Done():
	}
	return reply
}

// expect waits for the next model call, whose last message must match the pattern.
func (r *realRig) expect(pattern string) {
	r.TB.Helper()
	select {
	case r.call = <-r.calls:
		r.taken++
	case <-rig.Context(r.TB).Done():
		r.TB.Fatalf("Prime made no model call that ends with %q; the asker has: %+v", pattern, r.asker.Received())
	}
	if last := r.call.messages[len(r.call.messages)-1]; !regexp.MustCompile(pattern).MatchString(string(last.Text)) {
		r.TB.Fatalf("the model was given, as %s:\n%s\nwant %q", last.Role, last.Text, pattern)
	}
}

func (r *realRig) say(words string) { r.call.reply <- agenttest.Reply{Words: words} }

// python has Prime run code, and waits for the model call that follows.
func (r *realRig) python(code string) {
	r.TB.Helper()
	r.call.reply <- agenttest.Reply{Python: code + "\nprint('tool', 'done')"}
	r.expect("tool done")
}

// drive takes steps of testdata/driver.py, one in each model call.
func (r *realRig) drive(steps ...string) {
	r.TB.Helper()
	r.driveRun(r.view(), steps...)
}

// driveRun is drive for a test that cannot ask the service for the run.
func (r *realRig) driveRun(v rig.Run, steps ...string) {
	r.TB.Helper()
	for _, step := range steps {
		r.python(r.codeFor(v, step))
	}
}

// codeFor returns the Python that takes one step.
func (r *realRig) codeFor(v rig.Run, step string) string {
	script := filepath.Join(r.shared, "driver.py")
	mode := strings.Replace(v.Mode, "gated", "interactive", 1)
	file := filepath.Join(r.Paths.State, "runs", v.ID, "sessions", v.ID+".jsonl")
	driver := fmt.Sprintf("runpy.run_path(%q)['driver'](%q, %q, %q, %q)", script, v.FactoryID, mode, file, r.cli)
	return "import os, runpy\n" + driver + "." + step
}

// lastRead returns the last message that the model has been given.
func (r *realRig) lastRead() string { return string(r.call.messages[len(r.call.messages)-1].Text) }

// begin asks for the idea, and drives the run until it holds the feature skill's lock.
func (r *realRig) begin(options string) (askID string) {
	r.TB.Helper()
	askID = r.ask(options + " " + realIdea)
	r.expect(`(?s)Stand-in body.*--base main \S+ ` + realIdea)
	r.drive("start()")
	return askID
}

// finish drives a run that has just begun to its end.
func (r *realRig) finish(askID string) (ack string) {
	r.TB.Helper()
	r.drive("present()", "approve()", "build()", "complete()", "archive()")
	r.say("The pull request is open.")
	ack = rig.AwaitAck(r.TB, r.asker, askID, realCompletedAck)
	r.wantNothingLeft()
	return ack
}

// wantTold checks how many of the user's messages in the conversation so far hold text.
func (r *realRig) wantTold(text string, want int) {
	r.TB.Helper()
	got := 0
	for _, m := range r.call.messages {
		if m.Role == "user" && strings.Contains(string(m.Text), text) {
			got++
		}
	}
	if got != want {
		r.TB.Errorf("the driver was told %q %d times, want %d", text, got, want)
	}
}

func (r *realRig) wantNoOtherCalls() {
	r.TB.Helper()
	if extra := r.made.Load() - r.taken; extra != 0 {
		r.TB.Errorf("Prime made %d model calls that nothing called for", extra)
	}
}

// wantNothingLeft checks that an ended run has nothing that could spend, or listen.
func (r *realRig) wantNothingLeft() {
	r.TB.Helper()
	r.wantNoSession()
	r.WantNoSockets(r.real.Temp)
}

// wantNoSession is wantNothingLeft for a run that has not ended, and so keeps its temporary files.
func (r *realRig) wantNoSession() {
	r.TB.Helper()
	if _, found := agent.Marked(r.view().ID); found {
		r.TB.Error("a process of the run is left")
	}
	r.WantNoSockets(r.Paths.Sockets)
	r.wantNoOtherCalls()
}
