//go:build realprime

package realprime

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"feature-factory/prime/agent"
	"feature-factory/prime/agent/agenttest"
)

// obedient runs what follows "@@" in a user's message as Python, and otherwise says that it is done.
func obedient(_ context.Context, call agenttest.Call) agenttest.Reply {
	last := call.Messages[len(call.Messages)-1]
	if _, code, ok := strings.Cut(string(last.Text), "@@"); ok && last.Role == "user" {
		return agenttest.Reply{Python: code}
	}
	return agenttest.Reply{Words: "Done."}
}

type realRun struct {
	*agent.Client
	daemon  agent.Daemon
	config  agent.SessionConfig
	mark    string
	session agent.Session
}

func startReal(t *testing.T) *realRun {
	t.Helper()
	home := shortDir(t)
	p := agenttest.Install(t, home, obedient)
	r := &realRun{mark: rand.Text()}
	env := slices.Concat(p.Env, []string{agent.Mark(r.mark)})
	r.daemon = agent.Daemon{Exe: p.Exe, Socket: home + "/s/d.sock", Dir: home, Log: home + "/log", Env: env}
	r.config = agent.SessionConfig{
		File: home + "/runs/one/session.jsonl", Dir: home, Model: agenttest.PricedModel, Env: r.daemon.Env,
		Skills: []string{p.Skill}, Limits: agent.Limits{Turns: 600, Continuations: 200, Tokens: 6e6, Time: time.Hour},
	}
	check(t, os.MkdirAll(filepath.Dir(r.config.File), 0o700))
	t.Cleanup(func() { check(t, agent.EndMarked(context.WithoutCancel(t.Context()), r.mark)) })
	r.start(t)
	r.create(t)
	return r
}

func (r *realRun) start(t *testing.T) {
	t.Helper()
	c, err := r.daemon.Start(t.Context())
	check(t, err)
	t.Cleanup(func() { c.Close() })
	r.Client = c
}

func (r *realRun) create(t *testing.T) {
	t.Helper()
	r.config.Name = rand.Text()
	var err error
	r.session, err = r.Create(t.Context(), r.config)
	check(t, err)
}

// say prompts the session with the skill's command, and waits until the session file has the expanded prompt.
func (r *realRun) say(t *testing.T, args string) {
	t.Helper()
	text := "/skill:feature " + args
	check(t, r.Prompt(t.Context(), r.session.ActiveID, text))
	r.awaitExpanded(t, text)
}

func (r *realRun) awaitExpanded(t *testing.T, text string) {
	t.Helper()
	eventually(t, "the prompt is expanded", func() bool {
		_, prompts, err := agent.Transcript{}.Advance(r.config.File)
		check(t, err)
		return slices.ContainsFunc(prompts, func(p string) bool { return p != text && agent.Carries(p, text) })
	})
}

func (r *realRun) settle(t *testing.T) {
	t.Helper()
	eventually(t, "the session is idle", func() bool {
		s, err := r.State(t.Context(), r.session.ActiveID)
		return err == nil && !s.Busy && !s.Children
	})
}

func (r *realRun) archived(t *testing.T) bool {
	t.Helper()
	transcript, _, err := agent.Transcript{}.Advance(r.config.File)
	check(t, err)
	return transcript.Archived
}

func TestRealPromptInEveryState(t *testing.T) {
	r := startReal(t)
	ctx, id := t.Context(), r.session.ActiveID
	equal(t, r.session.Model, r.config.Model)
	_, found, err := r.Skill(ctx, id, "feature")
	check(t, err)
	equal(t, found, true)
	models, err := r.Models(ctx, id)
	check(t, err)
	equal(t, slices.Contains(models, r.config.Model), true)

	// The first tool runs until the file "go" exists, so the second prompt is sure to meet a busy session.
	const whileIdle = "/skill:feature idle @@import os, time\nopen('began', 'w').close()\n" +
		"while not os.path.exists('go'): time.sleep(0.01)"
	check(t, r.Prompt(ctx, id, whileIdle))
	eventually(t, "the first tool runs", func() bool { return exists(r.config.Dir + "/began") })
	const whileBusy = "/skill:feature busy @@import time; open('sleeping', 'w').close(); time.sleep(600)"
	check(t, r.Prompt(ctx, id, whileBusy))
	check(t, os.WriteFile(r.config.Dir+"/go", nil, 0o600))
	r.awaitExpanded(t, whileIdle)
	r.awaitExpanded(t, whileBusy)
	eventually(t, "the tool runs", func() bool { return exists(r.config.Dir + "/sleeping") })
	check(t, r.Abort(ctx, id))
	check(t, r.Steer(ctx, id, "aborted @@open('steered', 'w').close()"))
	eventually(t, "the steer is acted on", func() bool { return exists(r.config.Dir + "/steered") })
	r.settle(t)
	check(t, r.Steer(ctx, id, "idle @@open('woken', 'w').close()"))
	eventually(t, "a steer starts an idle session", func() bool { return exists(r.config.Dir + "/woken") })
}

func TestRealUsageSurvivesReopening(t *testing.T) {
	r := startReal(t)
	r.say(t, `@@await rlm("work", name="builder")`)
	var before agent.Usage
	eventually(t, "the child has spent", func() bool {
		r.settle(t)
		before, _ = r.Usage(t.Context(), r.session.ActiveID)
		return before.TotalTokens > before.Tokens
	})
	check(t, r.Kill(t.Context(), r.session.ActiveID))
	check(t, r.Kill(t.Context(), r.session.ActiveID))
	_, err := r.State(t.Context(), r.session.ActiveID)
	wantErr(t, err, agent.ErrUnknownSession)
	equal(t, r.archived(t), true)
	check(t, r.Shutdown(t.Context()))
	check(t, agent.EndMarked(t.Context(), r.mark))

	r.start(t)
	r.create(t)
	equal(t, r.archived(t), false)
	after, err := r.Usage(t.Context(), r.session.ActiveID)
	check(t, err)
	if after.TotalTokens-after.Tokens != before.TotalTokens-before.Tokens || after.Cost < before.Cost-1e-9 {
		t.Errorf("usage went from %+v to %+v", before, after)
	}
}

func TestRealSessionOutlivesItsSupervisor(t *testing.T) {
	r := startReal(t)
	r.say(t, "hello")
	first := r.Hello
	check(t, syscall.Kill(first.PID, syscall.SIGKILL))
	r.start(t)
	equal(t, r.Hello.Identity() == first.Identity(), false)
	r.settle(t)
}

func TestRealCrashedWorker(t *testing.T) {
	r := startReal(t)
	r.say(t, "hello")
	check(t, syscall.Kill(r.session.WorkerPID, syscall.SIGKILL))
	eventually(t, "the crash shows", func() bool {
		s, err := r.State(t.Context(), r.session.ActiveID)
		return err != nil || s.WorkerPID != r.session.WorkerPID
	})
	check(t, r.Kill(t.Context(), r.session.ActiveID))
	r.create(t)
	r.say(t, "again")
}

func TestRealEndMarkedLeavesNothing(t *testing.T) {
	r := startReal(t)
	r.say(t, `@@import os, subprocess, time; p = subprocess.Popen(["sleep", "600"], start_new_session=True); `+
		`open("tmp", "w").write(f"{os.getpid()} {p.pid}"); os.rename("tmp", "pids"); time.sleep(600)`)
	eventually(t, "the tool runs", func() bool { return exists(r.config.Dir + "/pids") })
	var kernel, background int
	written, err := os.ReadFile(r.config.Dir + "/pids")
	check(t, err)
	_, err = fmt.Sscan(string(written), &kernel, &background)
	check(t, err)
	pids := []int{r.Hello.PID, r.session.WorkerPID, kernel, background}
	for _, pid := range pids {
		equal(t, isRunning(t, pid), true)
	}
	check(t, agent.EndMarked(t.Context(), r.mark))
	for _, pid := range pids {
		eventually(t, fmt.Sprint("process ", pid, " has ended"), func() bool { return !isRunning(t, pid) })
	}
	_, err = agent.Dial(t.Context(), r.daemon.Socket)
	wantErr(t, err, agent.ErrNoDaemon)

	r.start(t)
	r.create(t)
	r.say(t, "again")
}
