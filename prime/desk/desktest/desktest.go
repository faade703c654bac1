// Package desktest gives the tests of a door a desk with a real service behind it.
// Prime and GitHub are simulated, and runs are not confined.
package desktest

import (
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	primesim "feature-factory/prime/agent/sim"
	"feature-factory/prime/desk"
	"feature-factory/prime/github"
	githubsim "feature-factory/prime/github/sim"
	"feature-factory/prime/guard"
	"feature-factory/prime/pull"
	"feature-factory/prime/run"
	"feature-factory/prime/settings"
	"feature-factory/prime/statedir"
	"feature-factory/prime/supervisor"
	"feature-factory/prime/warden"
	"feature-factory/profiles"
)

// Main is the TestMain of a package whose tests start a service. It fails them if they leave a goroutine behind.
func Main(m *testing.M) {
	PlayRole()
	// The guard of a run that a test leaves live outlasts its service, as it is meant to.
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("feature-factory/prime/guard.Dir.start.func1"))
}

// PlayRole does not return if a service has started the test binary as its Prime, its guard or a warden.
// A TestMain that cannot be [Main] calls it first.
func PlayRole() {
	primesim.Main()
	guard.Main()
	warden.Main()
}

const (
	// Origin is the repository's name on GitHub.
	Origin = "example/shop"
	// Token is the one with which the service calls GitHub.
	Token = "service-token-0123456789"
)

// A Service serves one repository. Its methods are safe for concurrent use.
type Service struct {
	Dir        string // It holds all of the files, and is the service's home.
	Checkout   string
	Prime      *primesim.Sim
	Hub        *githubsim.Server
	Site       *githubsim.Repo
	Supervisor *supervisor.Supervisor
	Desk       desk.Desk

	tb testing.TB

	mu       sync.Mutex // It guards the rest.
	settings *settings.Settings
	broken   error
	env      []string
}

// Start starts a service whose repository has that label, and whose drivers all act as play says. It ends with the test.
// Each of adjust may first change its configuration.
func Start(tb testing.TB, label string, play primesim.Play, adjust ...func(*supervisor.Config)) *Service {
	tb.Helper()
	dir, err := os.MkdirTemp("/tmp", "ff-desk-") //nolint:usetesting // t.TempDir is too long for a socket
	must(tb, err)
	tb.Cleanup(func() { _ = os.RemoveAll(dir) })
	s := &Service{Dir: dir, tb: tb, env: []string{"GH_TOKEN=" + Token, "FACTORY_PUBLISHING_IDENTITY=" + githubsim.Login}}

	var bare string
	s.Checkout, bare, err = primesim.NewHostedRepo(filepath.Join(dir, "github"), primesim.Hosted{})
	must(tb, err)
	passes := func(githubsim.Build) []githubsim.Job { return []githubsim.Job{{Name: "test"}} }
	s.Hub, err = githubsim.Start(githubsim.Options{Limit: 1_000_000, CI: passes})
	must(tb, err)
	tb.Cleanup(s.Hub.Close)
	s.Site = s.Hub.AddRepo(Origin, bare)
	s.Prime, err = primesim.Install(filepath.Join(dir, "prime"), primesim.Script{Default: play})
	must(tb, err)
	tb.Cleanup(s.Prime.Close)

	s.settings = &settings.Settings{
		Prime: s.Prime.Exe, MaxRuns: 2, Profiles: profiles.Builtin(), Confine: settings.Confine{Off: true},
		Repos: []settings.Repo{{Path: s.Checkout, Label: label, EnvFile: s.envFile()}},
	}
	cfg := s.config()
	for _, change := range adjust {
		change(&cfg)
	}
	s.Supervisor, err = supervisor.Open(cfg)
	must(tb, err)
	tb.Cleanup(func() { must(tb, s.Supervisor.Close()) })
	s.Desk = desk.New(s.Supervisor)
	return s
}

func (s *Service) config() supervisor.Config {
	rules := run.DefaultRules()
	rules.NudgeAfter = 100 * time.Millisecond
	rules.Pull = pull.Pace{
		Active: 60 * time.Millisecond, Settle: 50 * time.Millisecond,
		Quiet: time.Hour, Recent: time.Hour, Lag: time.Hour, Appear: time.Hour, Outage: time.Hour,
	}
	state := statedir.Dir{Path: filepath.Join(s.Dir, "state"), Sockets: filepath.Join(s.Dir, "sockets")}
	must(s.tb, os.Mkdir(state.Path, 0o700))
	machine := settings.Machine{
		Dir: state,
		Environ: []string{
			"HOME=" + s.Dir, "TMPDIR=" + s.Dir, "PATH=" + os.Getenv("PATH"),
			"GORACE=atexit_sleep_ms=0", "GIT_ALLOW_PROTOCOL=file:http", "GITHUB_API_URL=" + s.Hub.URL,
		},
		ReadEnv: s.readEnv,
	}
	return supervisor.Config{
		Settings: settings.Snapshot{Machine: machine, Settings: *s.settings},
		Reload:   s.reload,
		Rules:    rules,
		GitHub:   &github.Hub{Unpaced: true},
		Log:      slog.New(slog.NewTextHandler(s.tb.Output(), &slog.HandlerOptions{Level: slog.LevelWarn})),
	}
}

func (s *Service) envFile() string { return filepath.Join(s.Dir, "env") }

func (s *Service) readEnv(path string) ([]string, error) {
	if path != s.envFile() {
		return nil, fs.ErrNotExist
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.env, nil
}

func (s *Service) reload() (*settings.Settings, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.settings, s.broken
}

// Edit changes the configuration and its one repository, and has the service read it.
func (s *Service) Edit(change func(*settings.Settings, *settings.Repo)) {
	s.tb.Helper()
	s.mu.Lock()
	edited := *s.settings
	edited.Repos = slices.Clone(edited.Repos)
	change(&edited, &edited.Repos[0])
	s.settings = &edited
	s.mu.Unlock()
	must(s.tb, s.Desk.Refresh())
}

// BreakSettings has each reading of the configuration fail with err. A nil err mends it.
func (s *Service) BreakSettings(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.broken = err
}

// SwapEnv replaces the variables of the repository's env file, and returns those that it had.
func (s *Service) SwapEnv(env []string) (old []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	old = s.env
	s.env = env
	return old
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}
