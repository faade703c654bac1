package main

import (
	"log/slog"
	"os"
	"path/filepath"

	"feature-factory/cmd/feature-factory/config"
	"feature-factory/mesh/peer"
	"feature-factory/mesh/repowire"
	"feature-factory/mesh/wording"
	"feature-factory/prime/desk"
	"feature-factory/prime/pool/address"
	"feature-factory/prime/run"
	"feature-factory/prime/settings"
	"feature-factory/prime/supervisor"
)

// fileSettings are what the operator's files say, and where the program keeps its own.
type fileSettings struct {
	config.Config
	paths   config.Paths
	environ []string // This process was started with this environment.
	// shellEnv holds the variables that setup saved from the operator's shell, which take precedence
	// over environ. It is set only where runs are launched or checked: in the service and in doctor.
	shellEnv []string
}

// preparedPaths returns the paths, having made sure that the private ones exist and are ours.
func preparedPaths() (config.Paths, error) {
	paths, err := config.Locate(os.Getenv)
	if err != nil {
		return paths, err
	}
	return paths, paths.Prepare()
}

// loadSettings reads config.yaml. If only that file has a mistake, the paths are returned with the error.
func loadSettings() (fileSettings, error) {
	paths, err := preparedPaths()
	s := fileSettings{paths: paths, environ: os.Environ()}
	if err != nil {
		return s, err
	}
	s.Config, err = config.Load(paths.Config)
	return s, err
}

// supervisorConfig returns the configuration of a supervisor that logs nothing and sees no edits.
func (s fileSettings) supervisorConfig() supervisor.Config {
	return supervisor.Config{
		Settings: settings.Snapshot{
			Machine: settings.Machine{
				Dir:     s.paths.StateDir(),
				Environ: s.environ,
				EnvFile: s.paths.Env,
				ReadEnv: config.ReadEnv,

				Private: []string{filepath.Dir(s.paths.Config)},
				Closed:  s.closedServers,
			},
			Settings: s.forRuns(),
		},
		Rules: run.DefaultRules(),
		Log:   slog.New(slog.DiscardHandler),
		Word:  wording.Event,
	}
}

// closedServers returns the mesh, and the database of the pool if there is one.
func (s fileSettings) closedServers() []settings.Server {
	mesh := settings.Server{Name: "the mesh", Keys: []string{repowire.ConfigPath(os.Getenv)}}
	if endpoint, err := repowire.Discover(s.Mesh, os.Getenv); err == nil {
		mesh.Endpoints = []string{endpoint.Address()}
	}
	if s.Pool.URL == "" {
		return []settings.Server{mesh}
	}
	database := settings.Server{
		Name:      "the pool's database",
		Endpoints: address.AllEndpoints(s.Pool.URL),
		Keys:      address.Files(s.Pool.URL),
	}
	return []settings.Server{mesh, database}
}

// forRuns returns the part of the settings that the supervisor needs.
func (s fileSettings) forRuns() settings.Settings {
	forRuns := settings.Settings{
		Prime:          s.Prime,
		Shell:          s.shellEnv,
		Skills:         s.Skills,
		Bots:           s.Bots,
		Confine:        s.Confine,
		Profiles:       s.Profiles,
		MaxRuns:        s.MaxRuns,
		MaxDailyCost:   s.MaxDailyCost,
		MaxDailyTokens: s.MaxDailyTokens,
		Tags:           s.Pool.Tags,
	}
	for _, repo := range s.Repos {
		if repo.URL != "" {
			repo.Path = s.paths.StateDir().Checkout(repo.Name)
		}
		forRuns.Repos = append(forRuns.Repos, settings.Repo(repo))
	}
	return forRuns
}

// forDesk returns who may do what.
func (s fileSettings) forDesk() desk.Access {
	return desk.Access{Approver: s.Approver, Peers: s.Allow.Peers, Circles: s.Allow.Circles}
}

// forPeer returns the part of the settings that the peer can apply without joining the mesh again.
func (s fileSettings) forPeer() peer.Policy {
	policy := peer.Policy{ReportTo: s.ReportTo}
	for _, trigger := range s.Triggers {
		policy.Triggers = append(policy.Triggers, peer.Trigger(trigger))
	}
	return policy
}
