package control

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"feature-factory/prime/desk"
	"feature-factory/prime/factory"
	"feature-factory/prime/machines"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
)

// A relayed call is one that a member of a pool passes on to its front.
type relayed[In any] struct {
	Caller desk.Caller // It has neither an environment nor a directory.
	// Repo is the repository in which the caller works, as the pool names it. It is "" if that is none.
	Repo string
	In   In
}

// Shift implements [machines.Timed].
func (r *relayed[In]) Shift(by time.Duration) {
	if timed, ok := any(&r.In).(machines.Timed); ok {
		timed.Shift(by)
	}
}

// hider is a reply that may have a caller's secrets in it, unless the desk that made it had the caller's environment.
type hider interface{ Hide(env []string) }

func (m method[In, Out]) topic() machines.Call[relayed[In], Out] {
	return machines.Call[relayed[In], Out](m.path)
}

// HandlePool adds the handlers with which a front answers the calls of its members' shells.
func HandlePool(handlers machines.Handlers, d func() desk.Desk) {
	for _, m := range deskMethods {
		m.handleRelayed(handlers, d)
	}
}

func (m method[In, Out]) handleRelayed(handlers machines.Handlers, current func() desk.Desk) {
	if m.about == nil {
		return
	}
	m.topic().Handle(handlers, func(ctx context.Context, req relayed[In]) (out Out, err error) {
		d := current()
		dir, isServed := d.Pool.CheckoutOf(req.Repo)
		if command, ok := any(req.In).(desk.Command); ok && req.Repo != "" && !isServed && needsOwnRepo(command) {
			return out, refusal.New("the pool's front does not serve %s", req.Repo).
				Then("List it under repos there, or name another repository with --repo.")
		}
		req.Caller.Dir = dir
		return m.do(d, ctx, req.Caller, req.In)
	})
}

// needsOwnRepo reports whether a command would build something in the repository in which its caller works.
func needsOwnRepo(c desk.Command) bool {
	isBare := func(r factory.Reference) bool { return r.Repo == "" }
	namesItsRepo := len(c.References) > 0 && !slices.ContainsFunc(c.References, isBare)
	return c.Verb == desk.Start && c.Options.Repo == "" && !namesItsRepo && !desk.IsID(c.Text)
}

// answer has a call answered by the desk that knows most. On a member that is the front's, unless the front is silent.
func (m method[In, Out]) answer(ctx context.Context, d desk.Desk, req request[In]) (Out, error) {
	if d.Pool == nil || d.Pool.IsFront() || m.about == nil {
		return m.do(d, ctx, req.Caller, req.In)
	}
	about := m.about(req.In)
	if about.local && d.IsOwn(about.run) {
		return m.do(d, ctx, req.Caller, req.In)
	}
	out, err := m.askFront(ctx, d, req)
	mayRepeat := errors.Is(err, machines.ErrUnheard) || about.harmless && machines.IsSilence(err)
	if !mayRepeat || ctx.Err() != nil {
		return out, err
	}

	if run.IsID(about.run) {
		d.Pool.Fetch(ctx, about.run)
	}
	if _, unknown := d.Find(req.Caller, about.run); about.run != "" && unknown != nil {
		return out, err
	}
	d.FrontSilent = true
	return m.do(d, ctx, req.Caller, req.In)
}

// stopLimit is how long a member waits for its front to stop something. The command line gives it five seconds in all.
const stopLimit = 4 * time.Second

func (m method[In, Out]) askFront(ctx context.Context, d desk.Desk, req request[In]) (Out, error) {
	caller := req.Caller
	dir := caller.Dir
	if command, ok := any(&req.In).(*desk.Command); ok {
		dir = takeLocalRepo(command, dir)
		if row, _ := command.Verb.Row(); row.Vital {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, stopLimit)
			defer cancel()
		}
	}
	caller.Env = nil
	caller.Dir = ""
	call := relayed[In]{Caller: caller, Repo: d.Pool.RepoAt(ctx, dir), In: req.In}
	out, err := m.topic().Read(ctx, d.Pool, machines.Address{}, call)
	if reply, ok := any(&out).(hider); ok {
		reply.Hide(req.Caller.Env)
	}
	return out, err
}

// takeLocalRepo takes a --repo that is a folder of this machine's out of a command, and returns it. Otherwise it returns dir.
func takeLocalRepo(c *desk.Command, dir string) string {
	named := c.Options.Repo
	if !strings.ContainsAny(named, "/") && named != "." && named != ".." {
		return dir
	}
	if !filepath.IsAbs(named) {
		named = filepath.Join(dir, named)
	}
	if _, err := factory.Root(named); err != nil {
		return dir
	}
	c.Options.Repo = ""
	return named
}

// A subject is what a member must know of a call to decide where it is answered.
type subject struct {
	run      string // as the call names it; "" for none
	local    bool   // for one of the member's own runs, the front need not be asked
	harmless bool   // it reads or stops, so it may be carried out twice
}

func aboutCommand(c desk.Command) subject {
	row, _ := c.Verb.Row()
	stops := row.Vital && !c.Reads()
	return subject{run: c.Run, local: stops || c.Verb == desk.Diff, harmless: row.Vital || c.Reads()}
}

// aboutRun is the subject of a call that reads the named run.
func aboutRun(name string) subject { return subject{run: name, harmless: true} }

// aboutFiles is the subject of a call that reads the named run's files.
func aboutFiles(name string) subject { return subject{run: name, local: true, harmless: true} }
