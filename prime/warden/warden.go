package warden

import (
	"context"
	"os/exec"
	"slices"
	"sync"
	"time"

	"feature-factory/prime/confine"
	"feature-factory/prime/guard"
	"feature-factory/prime/util/self"
	"feature-factory/prime/util/sleep"
)

// guardCheck is how often a warden looks for the guard. A running service replaces its guard well within that time.
const guardCheck = 3 * time.Second

// A warden holds what the steps of setting up a command have come to.
type warden struct {
	Spec
	cmd    *exec.Cmd
	inside passage
	duties sync.WaitGroup // Each duty ends with the context.
}

// oversee runs a spec's command, and serves it until nothing of it is left.
func oversee(ctx context.Context, spec Spec) error {
	self.Rename("ff-warden")
	w := &warden{Spec: spec, cmd: command(spec.Command), inside: passage{Run: spec.Run}}
	w.cmd.Dir = spec.CommandDir
	w.cmd.Env = slices.Clone(spec.CommandEnv)
	ctx, stop := context.WithCancel(ctx)
	defer w.duties.Wait()
	defer stop()

	if err := w.setUp(ctx); err != nil {
		return err
	}
	if w.Session == nil {
		return w.run()
	}
	release, err := tieLifeline(w.Run)
	if err != nil {
		return err
	}
	defer release()
	outlastSignals()
	w.duties.Go(func() { keepGuard(ctx, w.Session.Guard) })
	err = w.run()
	awaitWorkers(ctx, w.Run)
	return err
}

// setUp starts what the command depends on, and gives it the environment that leads there.
func (w *warden) setUp(ctx context.Context) error {
	var steps []func(context.Context) error
	if w.Sandbox != nil && w.Session != nil {
		steps = append(steps, w.prepareHome, w.listenForService)
	}
	if w.hasOwnNetwork() {
		steps = append(steps, w.serveProxy)
	}
	if w.GitHub != nil {
		steps = append(steps, w.serveGateway)
	}
	if w.Sandbox != nil {
		steps = append(steps, w.enclose)
	}
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (w *warden) run() error {
	err := confine.Start(w.cmd)
	for _, file := range w.cmd.ExtraFiles {
		file.Close()
	}
	if err != nil {
		return err
	}
	return w.cmd.Wait()
}

// keepGuard starts a guard whenever there has been none for a while, as when it was killed along with the service.
func keepGuard(ctx context.Context, dir guard.Dir) {
	wasMissing := false
	for sleep.For(ctx, guardCheck) == nil {
		isMissing := dir.PID() == 0
		if isMissing && wasMissing {
			_ = dir.Ensure() // If this fails, the next check tries again.
		}
		wasMissing = isMissing
	}
}
