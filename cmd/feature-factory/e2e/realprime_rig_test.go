//go:build realprime

package e2e

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"feature-factory/mesh/meshtest"
	"feature-factory/mesh/repowire"
	meshsim "feature-factory/mesh/repowire/sim"
	"feature-factory/prime/agent"
	"feature-factory/prime/agent/agenttest"
	primesim "feature-factory/prime/agent/sim"
	"feature-factory/prime/desk"
	"feature-factory/prime/journal"
	"feature-factory/prime/run"
)

const realIdea = "Export orders as CSV"

// realCompletedAck is completedAck for either of the scripted models, of which the default has no price.
var realCompletedAck = strings.Replace(completedAck, `\$\d+\.\d\d`, `(?:no price|\$\d+\.\d\d)`, 1)

// A realRig is a rig with the real Prime, whose model the test plays call by call.
type realRig struct {
	*rig
	real    agenttest.Prime
	ctx     context.Context
	service *service
	asker   *meshsim.Agent
	earlier []string // the runs that the test has moved on from

	calls chan modelCall
	made  atomic.Int32 // calls that Prime has made
	taken int32        // those that the test has expected
	call  modelCall    // the last of those

	reviews atomic.Int32 // the calls that Prime made for itself, which get no answer
}

type modelCall struct {
	messages []agenttest.Message
	reply    chan agenttest.Reply
}

// newRealRig makes a machine on the mesh at ep, and starts nothing.
func newRealRig(t *testing.T, ep repowire.Endpoint) *realRig {
	t.Helper()
	r := &realRig{rig: newRig(t, primesim.Script{}, ep), ctx: patient(t), calls: make(chan modelCall)}
	r.real = agenttest.Install(t, r.home, r.model)
	r.env = append(append(r.env, r.real.Env...), "FACTORY_CLI="+os.Getenv("FACTORY_CLI"))
	// No one form of this file suits every version of the factory, and an idea needs none.
	r.inRepo("git rm -q .factory.json && git commit -qm 'Drop the resolver' && git push -q")
	t.Cleanup(func() {
		dirs, _ := os.ReadDir(filepath.Join(r.paths.State, "runs")) // none if nothing was launched
		for _, dir := range dirs {
			must(t, agent.EndMarked(context.WithoutCancel(t.Context()), dir.Name()))
		}
		if log, _ := os.ReadFile(r.logFile()); t.Failed() {
			t.Logf("the service's log:\n%s", log)
		}
	})
	return r
}

// idleRealRig makes a machine with an asker, on a simulated mesh of its own.
func idleRealRig(t *testing.T) (*realRig, repowire.Endpoint) {
	t.Helper()
	t.Parallel()
	daemon, err := meshsim.Start(meshsim.Options{})
	must(t, err)
	t.Cleanup(daemon.Stop)
	r := newRealRig(t, daemon.Endpoint())
	r.asker = meshtest.Join(t, daemon.Endpoint(), meshsim.AgentConfig{Name: "asker", Path: r.repo})
	return r, daemon.Endpoint()
}

// servingRealRig is idleRealRig with the service on the mesh.
func servingRealRig(t *testing.T) *realRig {
	t.Helper()
	r, ep := idleRealRig(t)
	r.serveReal()
	awaitPeer(t, ep)
	return r
}

func (r *realRig) serveReal() { r.service = r.serve("--prime", r.real.Exe, "--skill", r.real.Skill) }

// replaceGH keeps doctor from asking the real GitHub whose token it has.
func (r *realRig) replaceGH() {
	r.tb.Helper()
	r.program("gh", "echo simulated-bot")
	r.env = append(r.env, "PATH="+r.programs()+":"+os.Getenv("PATH")) // without the simulated Prime
}

// shell runs a script in the repository, where `factory` is the CLI that FACTORY_CLI names.
func (r *realRig) shell(script string) (string, error) {
	cmd := exec.Command("sh", "-ec", `factory() { node "$FACTORY_CLI" "$@"; }; `+script)
	cmd.Dir, cmd.Env = r.repo, append([]string{"GIT_AUTHOR_NAME=Test", "GIT_COMMITTER_NAME=Test", "EMAIL=test@example.invalid"}, r.env...)
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func (r *realRig) inRepo(script string) {
	r.tb.Helper()
	if out, err := r.shell(script); err != nil {
		r.tb.Fatalf("%s: %v\n%s", script, err, out)
	}
}

// ask sends an ask, and returns its id.
func (r *realRig) ask(text string) string {
	r.tb.Helper()
	id, err := r.asker.Ask(r.ctx, "feature-factory", text)
	must(r.tb, err)
	return id
}

// acked waits for the answer to an ask, which must match the pattern.
func (r *realRig) acked(id, pattern string) {
	r.tb.Helper()
	awaitAck(r.tb, r.asker, id, pattern)
}

// view returns the one run that the test is about.
func (r *realRig) view() desk.View {
	r.tb.Helper()
	reply, err := r.client().Do(r.ctx, desk.Command{Verb: desk.List})
	must(r.tb, err)
	reply.Runs = slices.DeleteFunc(reply.Runs, func(v desk.View) bool { return slices.Contains(r.earlier, v.ID) })
	if len(reply.Runs) != 1 {
		r.tb.Fatalf("want one run, got: %+v", reply.Runs)
	}
	return reply.Runs[0]
}

// moveOn returns the present run, and makes the rig's methods mean the next one.
func (r *realRig) moveOn() desk.View {
	r.tb.Helper()
	v := r.view()
	r.earlier = append(r.earlier, v.ID)
	return v
}

func (r *realRig) stored() run.Run {
	r.tb.Helper()
	j, err := journal.Open(filepath.Join(r.paths.State, "journal.db"))
	must(r.tb, err)
	defer j.Close()
	stored, err := j.Run(r.view().ID)
	must(r.tb, err)
	return stored
}

// session connects to the run's daemon, as a person at Prime's own command line would.
func (r *realRig) session() (*agent.Client, run.Session) {
	r.tb.Helper()
	stored := r.stored()
	c, err := agent.Dial(r.ctx, filepath.Join(r.paths.Sockets, cmp.Or(stored.Session.Socket, stored.ID+".sock")))
	must(r.tb, err)
	r.tb.Cleanup(func() { c.Close() })
	return c, stored.Session
}

func (r *realRig) model(ctx context.Context, c agenttest.Call) (reply agenttest.Reply) {
	r.made.Add(1)
	if len(c.Tools) == 0 {
		r.reviews.Add(1)
		<-ctx.Done() // a real model is slower than the end of a run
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
	r.tb.Helper()
	select {
	case r.call = <-r.calls:
		r.taken++
	case <-r.ctx.Done():
		r.tb.Fatalf("Prime made no model call that ends with %q; the asker has: %+v", pattern, r.asker.Received())
	}
	if last := r.call.messages[len(r.call.messages)-1]; !regexp.MustCompile(pattern).MatchString(string(last.Text)) {
		r.tb.Fatalf("the model was given, as %s:\n%s\nwant %q", last.Role, last.Text, pattern)
	}
}

func (r *realRig) say(words string) { r.call.reply <- agenttest.Reply{Words: words} }

// python has Prime run code, and waits for the model call that follows.
func (r *realRig) python(code string) {
	r.tb.Helper()
	r.call.reply <- agenttest.Reply{Python: code + "\nprint('tool', 'done')"}
	r.expect("tool done")
}

// drive takes steps of testdata/driver.py, one in each model call.
func (r *realRig) drive(steps ...string) {
	r.tb.Helper()
	script, err := filepath.Abs("testdata/driver.py")
	must(r.tb, err)
	v := r.view()
	mode := strings.Replace(string(v.Mode), "gated", "interactive", 1)
	file := filepath.Join(r.paths.State, "runs", v.ID, "sessions", v.ID+".jsonl")
	for _, step := range steps {
		r.python(fmt.Sprintf("import os, runpy\nrunpy.run_path(%q)['Driver'](%q, %q, %q).%s", script, v.FactoryID, mode, file, step))
	}
}

// begin asks for the idea, and drives the run until it holds the factory's lock.
func (r *realRig) begin(options string) (askID string) {
	r.tb.Helper()
	askID = r.ask(options + " " + realIdea)
	r.expect(`(?s)Stand-in body.*--base main \S+ ` + realIdea)
	r.drive("start()")
	return askID
}

// finish drives a run that has just begun to its end.
func (r *realRig) finish(askID string) (ack string) {
	r.tb.Helper()
	r.drive("present()", "approve()", "build()", "complete()", "archive()")
	r.say("The pull request is open.")
	ack = awaitAck(r.tb, r.asker, askID, realCompletedAck)
	r.wantNothingLeft()
	return ack
}

// wantTold checks how many of the user's messages in the conversation so far hold text.
func (r *realRig) wantTold(text string, want int) {
	r.tb.Helper()
	got := 0
	for _, m := range r.call.messages {
		if m.Role == "user" && strings.Contains(string(m.Text), text) {
			got++
		}
	}
	if got != want {
		r.tb.Errorf("the driver was told %q %d times, want %d", text, got, want)
	}
}

func (r *realRig) wantNoOtherCalls() {
	r.tb.Helper()
	if extra := r.made.Load() - r.taken; extra != 0 {
		r.tb.Errorf("Prime made %d model calls that nothing called for", extra)
	}
}

// wantNothingLeft checks that an ended run has nothing that could spend, or listen.
func (r *realRig) wantNothingLeft() {
	r.tb.Helper()
	if _, found := agent.Marked(r.view().ID); found {
		r.tb.Error("a process of the run is left")
	}
	r.wantNoSockets(r.paths.Sockets, r.real.Temp)
	r.wantNoOtherCalls()
}
