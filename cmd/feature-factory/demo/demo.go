// Package demo shows the main job at no cost: the real peer and supervisor,
// between a simulated Prime, a simulated GitHub and, unless the user's own is wanted,
// a simulated mesh. With [Options.Issue] the ask is a label on that GitHub.
//
// It works in a scratch directory, reads none of the user's settings or
// credentials, and leaves no process behind. The directory stays only where the
// demo has pointed to a branch in it.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"feature-factory/mesh/peer"
	"feature-factory/mesh/repowire"
	meshsim "feature-factory/mesh/repowire/sim"
	"feature-factory/mesh/wording"
	primesim "feature-factory/prime/agent/sim"
	"feature-factory/prime/desk"
	"feature-factory/prime/github"
	githubsim "feature-factory/prime/github/sim"
	"feature-factory/prime/run"
	"feature-factory/prime/settings"
	"feature-factory/prime/statedir"
	"feature-factory/prime/supervisor"
	"feature-factory/profiles"
)

// DefaultPace makes the demo last about twenty seconds.
const DefaultPace = 550 * time.Millisecond

// name is the demo's name on the mesh.
const name = "feature-factory"

// Options shape the demo.
type Options struct {
	OwnMesh bool          // Join the user's mesh and wait for asks, in place of playing an asker.
	Web     bool          // Serve the page of a busy service, in place of playing an asker.
	Issue   bool          // Play a team that labels an issue, in place of playing an asker.
	NoOpen  bool          // With Web, open no browser.
	Pace    time.Duration // Each simulated model call takes this long.
	Version string        // With Web, this is the version of the command line that may call the service.
}

// A scratch is the service that the demo sets up, with its repository and its simulators.
type scratch struct {
	Options
	log    *slog.Logger
	out    io.Writer
	dir    string
	repo   string
	origin string // This is the bare repository that the simulated GitHub serves.
	hub    *githubsim.Server
	hosted *githubsim.Repo
	prime  *primesim.Sim

	supervisor *supervisor.Supervisor
	desk       desk.Desk
}

// Run plays the demo, and writes what happens to out.
func Run(ctx context.Context, out io.Writer, o Options) error {
	dir, err := os.MkdirTemp("/tmp", "ff-demo-") // The path must be short, since it will hold sockets.
	if err != nil {
		return err
	}
	if o.OwnMesh || o.Web {
		defer os.RemoveAll(dir)
	}
	s := &scratch{Options: o, log: slog.New(slog.DiscardHandler), out: out, dir: dir}
	if s.repo, s.origin, err = primesim.NewHostedRepo(dir, primesim.Hosted{}); err != nil {
		return err
	}
	if s.hub, err = githubsim.Start(githubsim.Options{CI: checkChangelog}); err != nil {
		return err
	}
	defer s.hub.Close()
	s.hosted = s.hub.AddRepo("example/shop", s.origin)
	script := primesim.Script{Default: primesim.Play{
		Pace:    o.Pace,
		Publish: true,
		Rules:   []primesim.Rule{repair},
		Mishaps: []primesim.Mishap{{At: "build-api", Kind: primesim.EndTurn}}, // The driver stops early, and is nudged.
	}}
	initial := settings.Settings{MaxRuns: 2, Repos: []settings.Repo{{Path: s.repo}}, Profiles: profiles.Builtin()}
	if o.Web {
		script = sceneScript(o.Pace)
		initial.MaxRuns = pageSlots
		initial.MaxDailyCost = pageDailyCap
	}
	if o.Issue {
		script.Default.Pace = o.Pace * 2 / 3 // The gates and the last edits take the rest of the time.
		script.Default.Mishaps = nil
		turnLabelOn(&initial)
	}
	if s.prime, err = primesim.Install(filepath.Join(dir, "prime"), script); err != nil {
		return err
	}
	defer s.prime.Close()
	initial.Prime = s.prime.Exe
	initial.Confine.Off = true // The demo runs no model, and must work without bubblewrap.

	if o.OwnMesh {
		s.log = slog.New(slog.NewTextHandler(out, nil))
	}
	sup, err := supervisor.Open(supervisor.Config{
		Settings: settings.Snapshot{
			Machine: settings.Machine{
				Dir:     statedir.Dir{Path: dir, Sockets: dir},
				Environ: s.environ(),
				ReadEnv: func(string) ([]string, error) { return nil, fs.ErrNotExist },
			},
			Settings: initial,
		},
		Rules:  rules(o.Pace),
		GitHub: &github.Hub{Unpaced: true},
		Log:    s.log,
		Word:   wording.Event,
	})
	if err != nil {
		return err
	}
	defer sup.Close()
	s.supervisor = sup
	s.desk = desk.New(sup)
	s.desk.Name = name

	switch {
	case o.Web:
		return s.showPage(ctx)
	case o.Issue:
		return s.playTeam(ctx)
	case o.OwnMesh:
		return s.serveOwnMesh(ctx)
	default:
		return s.playAsker(ctx)
	}
}

// environ returns the environment of the demo's runs, which has nothing of the user's but PATH.
func (s *scratch) environ() []string {
	return append(primesim.Env(), "HOME="+s.dir, "PATH="+os.Getenv("PATH"), "GITHUB_API_URL="+s.hub.URL)
}

// runPeer keeps the service on the mesh that find gives, until ctx is done.
func (s *scratch) runPeer(ctx context.Context, find func() (repowire.Endpoint, error)) error {
	pace := peer.DefaultPace()
	pace.Gap = 3 * s.Pace // This is the usual two minutes, on the demo's scale.
	store := peer.StoreIn(s.supervisor.Journal())
	return peer.Run(ctx, s.desk, peer.Config{Find: find, Path: s.dir, Store: store, Pace: pace, Log: s.log})
}

// serveOwnMesh waits for asks on the user's own mesh.
func (s *scratch) serveOwnMesh(ctx context.Context) error {
	find := func() (repowire.Endpoint, error) { return repowire.Discover("", os.Getenv) }
	endpoint, err := find()
	if err != nil {
		return err
	}
	// The demo takes another name beside a real service, or real work could be sent to the simulator.
	isRealService := func(p repowire.Peer) bool { return p.Name == name && p.Connected }
	if _, peers, err := repowire.Probe(ctx, endpoint); err == nil && slices.ContainsFunc(peers, isRealService) {
		s.desk.Name = name + "-demo"
	}
	fmt.Fprintf(s.out, `Real:      your mesh, this program, and the git repository %s
Simulated: Prime Agent and its model, which builds the same files whatever is asked; GitHub and its checks.
           The link to the pull request leads nowhere.

Have one of your agents call: ask(%q, "run: --until green Export orders as CSV")
Only the mesh reaches this demo: the MCP tools and the other commands go to your real service.
Ctrl-C ends the demo and deletes the repository.

`, s.repo, s.desk.Name)
	if err := s.runPeer(ctx, find); !errors.Is(err, repowire.ErrKilled) {
		return err
	}
	return nil
}

// playAsker asks for a feature on a simulated mesh, and prints what the asker sees.
func (s *scratch) playAsker(ctx context.Context) error {
	daemon, err := meshsim.Start(meshsim.Options{})
	if err != nil {
		return err
	}
	defer daemon.Stop()
	fmt.Fprint(s.out, `Real:      this program, a scratch git repository, and the testing and pushing of a fix for a failed check.
Simulated: the repowire daemon, Prime Agent and its model, GitHub and its checks. The link and the cost are made up,
           and every wait is shortened.

`)
	serving, stop := context.WithCancel(ctx)
	defer stop()
	g, serving := errgroup.WithContext(serving)
	g.Go(func() error {
		return s.runPeer(serving, func() (repowire.Endpoint, error) { return daemon.Endpoint(), nil })
	})
	g.Go(func() error {
		defer stop()
		return s.converse(serving, daemon.Endpoint())
	})
	if err := g.Wait(); err != nil {
		return err
	}
	return s.showResult(ctx)
}

// completedRun returns the run that has ended last, which must have completed.
func (s *scratch) completedRun() (run.Run, error) {
	runs, err := s.supervisor.Journal().Ended(nil, 1)
	if err != nil || len(runs) == 0 || runs[0].End.Outcome != run.Completed {
		return run.Run{}, errors.Join(errors.New("the run did not complete"), err)
	}
	return runs[0], nil
}

// showBranch prints a run's commits, and where they are.
func (s *scratch) showBranch(ctx context.Context, r run.Run) error {
	log := exec.CommandContext(ctx, "git", "--git-dir", s.origin, "log", "--format=  %h %s", r.Base+".."+r.PullRef().Branch)
	commits, err := log.Output()
	if err != nil {
		return fmt.Errorf("read the feature branch: %w", err)
	}
	fmt.Fprintf(s.out, "\nThe branch %s in %s:\n%s\n", r.PullRef().Branch, s.origin, strings.TrimRight(string(commits), "\n"))
	return nil
}

// showResult prints what the run left behind, and what it did not.
func (s *scratch) showResult(ctx context.Context) error {
	r, err := s.completedRun()
	if err != nil {
		return err
	}
	if err := s.showBranch(ctx, r); err != nil {
		return err
	}
	ledger, err := s.prime.Ledger()
	if err != nil {
		return err
	}
	wasted := 0
	for _, entry := range ledger {
		if entry.Kind == primesim.ModelCall && entry.Waste != "" {
			wasted++
		}
	}
	for _, comment := range s.hosted.Pull(1).CommentsBy(githubsim.Login) {
		_, text, _ := strings.Cut(comment.Body, "\n") // The first line is a hidden marker.
		fmt.Fprintf(s.out, "\nThe comment on the pull request:\n  %s\n", text)
	}
	fmt.Fprintf(s.out, "\nReminders to a model that stopped with work left: %d. ", r.Spend.Used.Continuations)
	fmt.Fprintf(s.out, "Model calls after the end: %d. Processes left: %d.\n", wasted, len(s.prime.Live()))
	return nil
}
