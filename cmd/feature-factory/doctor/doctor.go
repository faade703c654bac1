// Package doctor says what would keep a run from succeeding on this machine.
//
// It makes the checks of a launch with the launch's own code, and adds those too
// slow for one. It opens Prime sessions but prompts none, so it calls no model,
// and it ends every process that it starts. No finding holds a secret. Prime, and
// a repository's own commands, are confined just as they would be in a run.
//
// While a service runs, the checks that depend on an environment are made inside
// it, so they judge what its runs get.
package doctor

import (
	"context"
	"io"
	"os"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"feature-factory/cmd/feature-factory/config"
	"feature-factory/cmd/feature-factory/control"
	"feature-factory/prime/confinement"
	"feature-factory/prime/desk"
	"feature-factory/prime/factory"
	"feature-factory/prime/redact"
	"feature-factory/prime/settings"
	"feature-factory/prime/supervisor"
)

const (
	checkTimeout = 2 * time.Minute
	// callTimeout is how long one program or server gets to answer.
	callTimeout = 20 * time.Second
	// maxParallel limits how many checks run together, since most of them start programs.
	maxParallel = 6
)

// A Machine is what the program has found of its own settings.
type Machine struct {
	Binary, Version string

	Paths       config.Paths
	PathsError  error // If it is set, nothing else can be checked.
	Config      config.Config
	ConfigError error // If it is set, only what needs no settings is checked.
	Supervisor  supervisor.Config
}

// A checker makes the checks of one machine, and holds what several of them need to know.
type checker struct {
	Machine
	client  *control.Client // It is nil inside the service.
	service control.Info    // It is zero if no service runs.
	targets []target
	trials  confinement.Trials
}

// A target is a repository to check, with the environment that its runs would get.
// If there is no repository at all, there is one target, whose Path is empty.
type target struct {
	settings.Repo
	env []string // It is nil until the env files have been read.
}

// uncloned reports whether the target is a repository by URL that no ask has needed yet.
func (repo target) uncloned() bool {
	_, err := os.Lstat(repo.Path)
	return repo.URL != "" && err != nil
}

type check func(context.Context) []Finding

// Options say what is checked beyond the usual.
type Options struct {
	// Verify runs each repository's own bootstrap and verify, which may take many minutes.
	Verify bool
	// Progress is told of each repository before its commands are run. Verify needs it.
	Progress io.Writer
}

// Examine makes every check, and reports them in a fixed order.
func Examine(ctx context.Context, m Machine, options Options) Report {
	if m.PathsError != nil {
		return newReport(nil, topic{"state", "State directory"}.fail(m.PathsError))
	}
	c := &checker{Machine: m, client: &control.Client{Socket: m.Paths.Control(), Version: m.Version, Role: desk.Operator}}
	serviceFindings := c.findService(ctx)
	c.findTargets()

	checkEnvironment, verify := c.checkEnvironment, c.verify
	if c.service.PID != 0 && serviceFindings[0].Status != Fail { // A service that fails must be replaced anyway.
		checkEnvironment, verify = c.askService, c.askServiceToVerify
	}
	findings := slices.Concat(
		c.checkConfig(), serviceFindings, c.checkMembership(), c.checkShell(), c.checkSpawn(), c.checkDisk(), checkEnvironment(ctx))
	if m.ConfigError == nil {
		findings = append(findings, c.checkOrphans(ctx)...)
	}
	if m.ConfigError == nil && options.Verify {
		findings = append(findings, c.verifyEach(ctx, verify, options.Progress)...)
	}
	return newReport(redact.From(m.Supervisor.Settings.Environ), findings)
}

// checkEnvironment makes the checks that depend on this process's environment.
// Its findings are free of the secrets in that, and in the env files.
func (c *checker) checkEnvironment(ctx context.Context) []Finding {
	var findings []Finding
	var checks []check
	if c.ConfigError == nil {
		checks = append(checks, c.checkMesh, c.checkDatabase, c.checkPoolDefaults)
	}
	secrets := redact.From(c.Supervisor.Settings.Environ)
	for _, repo := range c.targets {
		var err error
		repo.env, err = c.Supervisor.Settings.Environment(repo.Repo, nil)
		findings = append(findings, repo.label(c.checkEnv(repo.Repo, err))...)
		if err != nil {
			continue
		}
		secrets = secrets.With(redact.From(repo.env))
		targetChecks := []func(context.Context, target) []Finding{c.checkNode, c.checkToken}
		if c.ConfigError == nil {
			targetChecks = append(targetChecks,
				c.checkConfinement, c.checkPoolRuns, c.checkPrime, c.checkRepo, c.checkRights, c.checkLabel, c.checkHost)
		}
		for _, targetCheck := range targetChecks {
			checks = append(checks, func(ctx context.Context) []Finding { return repo.label(targetCheck(ctx, repo)) })
		}
	}
	return newReport(secrets, append(findings, runChecks(ctx, checks)...)).Findings
}

// runChecks makes several checks at once, and returns their findings in order.
func runChecks(ctx context.Context, checks []check) []Finding {
	results := make([][]Finding, len(checks))
	var g errgroup.Group
	g.SetLimit(maxParallel)
	for i, check := range checks {
		g.Go(func() error {
			ctx, cancel := context.WithTimeout(ctx, checkTimeout)
			defer cancel()
			results[i] = check(ctx)
			return nil
		})
	}
	_ = g.Wait() // A check reports its failure as a finding, never as an error.
	return slices.Concat(results...)
}

// findTargets lists the repositories that are configured or served. Without any, it takes the working directory's, as serve does.
func (c *checker) findTargets() {
	repos := slices.Clone(c.Supervisor.Settings.Repos)
	for _, served := range c.service.Repos {
		if !slices.ContainsFunc(repos, func(r settings.Repo) bool { return r.Name == served.Name }) {
			repos = append(repos, served)
		}
	}
	if len(repos) == 0 {
		root, _ := factory.Root(".") // It is "" outside a repository.
		repos = []settings.Repo{{Path: root}}
	}
	for _, repo := range repos {
		c.targets = append(c.targets, target{Repo: repo})
	}
}

// label marks findings as this repository's.
func (repo target) label(findings []Finding) []Finding {
	for i := range findings {
		if repo.Name != "" {
			findings[i].Repos = []string{repo.Name}
		}
	}
	return findings
}
