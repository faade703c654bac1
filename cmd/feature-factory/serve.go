package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/spf13/pflag"
	"golang.org/x/sync/errgroup"

	"feature-factory/cmd/feature-factory/config"
	"feature-factory/cmd/feature-factory/control"
	"feature-factory/cmd/feature-factory/doctor"
	"feature-factory/cmd/feature-factory/screen"
	"feature-factory/cmd/feature-factory/service"
	"feature-factory/cmd/feature-factory/tracker"
	"feature-factory/mesh/peer"
	"feature-factory/mesh/repowire"
	"feature-factory/prime/desk"
	"feature-factory/prime/factory"
	"feature-factory/prime/settings"
	"feature-factory/prime/statedir"
	"feature-factory/prime/supervisor"
	"feature-factory/prime/util/sleep"
)

// serveOptions are the flags of serve, which take precedence over config.yaml.
type serveOptions struct {
	repos, skills             []string
	name, circle, mesh, prime string
	maxRuns                   int
	configured, wait          bool
}

func serveCommand() command {
	return command{
		name:     "serve",
		usage:    "[options]",
		summary:  "Run the service in this terminal, and join the repowire mesh",
		examples: []string{"serve", "serve --repo ~/src/shop --repo ~/src/billing --max-runs 4"},
		setup: func(flags *pflag.FlagSet) action {
			var o serveOptions
			flags.StringArrayVar(&o.repos, "repo", nil, "serve the repository at `PATH`; may be repeated (default: this one)")
			flags.BoolVar(&o.configured, "configured", false, "serve only the repositories in config.yaml")
			flags.BoolVar(&o.wait, "wait", false, "if a service is running, wait until it ends, and then take its place")
			flags.StringVar(&o.name, "name", "", "join the mesh as `NAME` (default feature-factory)")
			flags.StringVar(&o.circle, "circle", "", "join this `CIRCLE` of the mesh")
			flags.StringVar(&o.mesh, "mesh", "", "the repowire daemon's `URL` (default: as repowire is configured)")
			flags.StringVar(&o.prime, "prime", "", "run Prime Agent from `EXE` (default prime-agent)")
			flags.StringArrayVar(&o.skills, "skill", nil, "give runs the skill at `PATH`; may be repeated")
			flags.IntVar(&o.maxRuns, "max-runs", 0, "work on `N` runs at once (default 2)")
			return func(ctx context.Context, a *app, args []string) error {
				switch {
				case len(args) > 0:
					return usagef("%q is not an option; name a repository with --repo", args[0])
				case flags.Changed("max-runs") && o.maxRuns < 1:
					return usagef("--max-runs must be at least 1")
				}
				for _, name := range []*string{&o.name, &o.circle} {
					valid, err := config.MeshName(*name)
					if *name != "" && err != nil {
						return usageError{err}
					}
					*name = valid
				}
				return serve(ctx, a, o)
			}
		},
	}
}

// serve runs the service until ctx is done. If one is running already, it hands that its repositories and returns.
func serve(ctx context.Context, a *app, o serveOptions) error {
	// A write to a log whose reader has gone would end the process. The signal is
	// caught and not ignored, because the runs' processes would inherit an ignored one.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	keepHeapSmall()
	log, flush := screen.Logger(a.stderr)
	defer flush()
	slog.SetDefault(log) // Libraries such as net/http log there.

	live, err := openSettings(o.override)
	if err != nil {
		return err
	}
	s := live.current().fileSettings
	cfg := s.supervisorConfig()
	cfg.Log = log
	cfg.Reload = live.reload
	live.pool = newPool(s)
	if live.pool != nil {
		cfg.Join = live.pool.Join
	}
	extra, err := o.extraRepos(cfg.Settings.Repos)
	if err != nil {
		return err
	}
	if _, err := repowire.Discover(s.Mesh, os.Getenv); err != nil {
		return err
	}

	if o.wait && s.paths.StateDir().IsHeld() {
		log.Info("another service is running; this one takes its place when it ends")
		for s.paths.StateDir().IsHeld() {
			if sleep.For(ctx, time.Second) != nil {
				return nil // It was stopped while it waited.
			}
		}
	}

	sup, err := openOrHandOver(ctx, cfg, func() error { return handOver(ctx, a, s, extra) })
	if sup == nil {
		return err
	}
	defer sup.Close()
	if err := recordSecretNames(s.paths); err != nil { // A full disk must not keep the service from holding the caps.
		log.Warn("cannot note the names of its secrets, so a service that takes its place may lack them", "error", err)
	}
	if err := cmp.Or(service.NoteStart(s.paths), sup.View.Settings.Serve(extra...)); err != nil {
		return err
	}
	return openDoors(ctx, sup, live, log)
}

// openOrHandOver opens the supervisor. If another service has the state directory, it calls handOver
// instead, and returns no supervisor. A service that has the directory but does not answer is
// just starting or just stopping, so then both are tried again.
func openOrHandOver(ctx context.Context, cfg supervisor.Config, handOver func() error) (*supervisor.Supervisor, error) {
	warning := time.AfterFunc(control.Patience/2, func() {
		cfg.Log.Warn("not started yet: another service may hold " + cfg.Settings.Dir.Path + " without answering")
	})
	defer warning.Stop()
	try := func() (*supervisor.Supervisor, error) {
		sup, err := supervisor.Open(cfg)
		if !errors.Is(err, statedir.ErrRunning) {
			return sup, backoff.Permanent(err)
		}
		err = handOver()
		if errors.Is(err, control.ErrNoService) {
			return nil, statedir.ErrRunning
		}
		return nil, backoff.Permanent(err)
	}
	return backoff.Retry(ctx, try,
		backoff.WithBackOff(backoff.NewConstantBackOff(20*time.Millisecond)), backoff.WithMaxElapsedTime(30*time.Second))
}

// override lays the flags that were given over the settings.
func (o serveOptions) override(s *fileSettings) {
	s.Name = cmp.Or(o.name, s.Name)
	s.Circle = cmp.Or(o.circle, s.Circle)
	s.Mesh = cmp.Or(o.mesh, s.Mesh)
	s.MaxRuns = cmp.Or(o.maxRuns, s.MaxRuns)
	s.Prime = cmp.Or(o.prime, s.Prime)
	if strings.Contains(s.Prime, "/") {
		s.Prime = absolute(s.Prime)
	}
	if len(o.skills) > 0 {
		s.Skills = allAbsolute(o.skills)
	}
}

// absolute resolves a path against the working directory, since runs have another.
func absolute(path string) string {
	abs, err := filepath.Abs(path)
	if err != nil {
		return path // There is no working directory, so whoever uses the path will refuse it.
	}
	return abs
}

func allAbsolute(paths []string) (fixed []string) {
	for _, path := range paths {
		fixed = append(fixed, absolute(path))
	}
	return fixed
}

// extraRepos returns the repositories to serve besides the configured ones. Without --repo or --configured,
// that is the working directory's. Being in none is an error only if there would be nothing to serve.
func (o serveOptions) extraRepos(configured []settings.Repo) ([]settings.Repo, error) {
	paths := o.repos
	if len(paths) == 0 && !o.configured {
		if _, err := factory.Root("."); err == nil || len(configured) == 0 {
			paths = []string{"."}
		}
	}
	var repos []settings.Repo
	for _, path := range allAbsolute(paths) {
		root, err := factory.Root(path)
		if err != nil {
			return nil, err
		}
		repos = append(repos, settings.Repo{Path: root})
	}
	return repos, nil
}

// handOver gives repositories to the service that is already running.
func handOver(ctx context.Context, a *app, s fileSettings, repos []settings.Repo) error {
	client := &control.Client{Socket: s.paths.Control(), Version: version(), Role: localRole()}
	if err := client.Serve(ctx, repos); err != nil {
		return err
	}
	info, err := client.Info(ctx)
	if err != nil {
		return err
	}
	fmt.Fprintf(a.stdout, "%s is already running (pid %d), with its own flags and environment. It now serves: %s\n",
		info.Name, info.PID, repoPaths(info.Repos))
	fmt.Fprintln(a.stdout, "To use this shell's instead, first: feature-factory service stop")
	return nil
}

func repoPaths(repos []settings.Repo) string {
	var paths []string
	for _, repo := range repos {
		paths = append(paths, repo.Path)
	}
	return cmp.Or(strings.Join(paths, ", "), "no repository")
}

// openDoors serves the mesh and the local socket until ctx is done or the peer is killed.
func openDoors(ctx context.Context, sup *supervisor.Supervisor, live *liveSettings, log *slog.Logger) error {
	listener, err := control.Listen(live.paths.Control())
	if err != nil {
		return err
	}
	logRepos(log, sup.View.Settings.Current().Repos)

	examiner := &doctor.Examiner{Machine: func() doctor.Machine {
		configErr := sup.View.Settings.Refresh()
		s := live.current()
		return doctor.Machine{Paths: s.paths, Config: s.Config, ConfigError: configErr, Supervisor: s.supervisorConfig()}
	}}
	defer examiner.Close()

	g, ctx := errgroup.WithContext(ctx)
	g.Go(func() error {
		sup.AwaitFirstPolls(ctx)
		return control.Serve(ctx, listener, func() desk.Desk { return live.desk(sup) }, version(), examiner.Handler())
	})
	g.Go(func() error {
		live.watch(ctx, sup, log)
		return nil
	})
	voice := ctx
	if live.pool != nil {
		servePool(live.pool, func() desk.Desk { return live.desk(sup) })
		var hush context.CancelFunc
		voice, hush = live.pool.WhileFront(ctx)
		defer hush()
	}
	if live.pool == nil || live.pool.IsFront() {
		g.Go(func() error { return stayOnMesh(voice, sup, live, log) })
		g.Go(func() error {
			tracker.Run(voice, live.desk(sup), sup.Journal(), tracker.DefaultPace(), log)
			return nil
		})
		g.Go(func() error { return announceEvents(voice, sup, live, log) })
	}
	g.Go(func() error { return awaitEviction(ctx, sup) })
	err = g.Wait()
	if errors.Is(err, repowire.ErrKilled) {
		log.Info(err.Error())
		err = nil
	} else if err != nil {
		log.Error(err.Error()) // The log never blocks, where printing the error could wait for ever on a full pipe.
		err = exitError(exitFailure)
	}
	log.Info(fmt.Sprintf("stopping; the next start goes on with %d unfinished runs", sup.View.Queue.Load().Unfinished()))
	return err
}

// awaitEviction waits until ctx is done, or the service has lost its state directory. In that case
// it ends the runs, which no later service would know of, and tells their askers.
func awaitEviction(ctx context.Context, sup *supervisor.Supervisor) error {
	select {
	case <-ctx.Done():
		return nil
	case <-sup.Evicted():
	}
	err := sup.EndAfterEviction(context.WithoutCancel(ctx)) // Even a signal must not cut this short.
	if !errors.Is(err, statedir.ErrRunning) {
		awaitDeliveries(ctx, sup.Journal())
	}
	return err
}

func logRepos(log *slog.Logger, repos []settings.Repo) {
	log.Info("serving "+repoPaths(repos), "version", version())
	for _, repo := range repos {
		if _, err := factory.Root(repo.Path); err != nil && repo.URL == "" {
			log.Warn("asks for " + repo.Name + " will be refused: " + repo.Path + " is not a git repository")
		}
	}
}

// stayOnMesh runs the peer, and starts it again whenever an edit gives it another
// name, circle or mesh. Its pending messages are in the journal, so this loses nothing.
func stayOnMesh(ctx context.Context, sup *supervisor.Supervisor, live *liveSettings, log *slog.Logger) error {
	for ctx.Err() == nil {
		s := live.current()
		stay, leave := context.WithCancel(ctx)
		go func() {
			live.awaitMove(stay, s)
			leave()
		}()
		err := peer.Run(stay, live.desk(sup), peer.Config{
			Find:   func() (repowire.Endpoint, error) { return repowire.Discover(s.Mesh, os.Getenv) },
			Circle: s.Circle, Path: s.paths.State, Store: peer.StoreIn(sup.Journal()),
			Policy: func() peer.Policy { return live.current().forPeer() },
			Pace:   peer.DefaultPace(), Log: log,
		})
		leave()
		if err != nil {
			return err
		}
	}
	return nil
}
