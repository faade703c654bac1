// Package doctor says what would keep a run from succeeding on this machine.
//
// It makes the checks of a launch with the launch's own code, and adds those too
// slow for one. It opens Prime sessions but prompts none, so it calls no model,
// and it ends every process that it starts. No finding holds a secret.
//
// While a service runs, the checks that depend on an environment are made inside
// it, so they judge what its runs get.
package doctor

import (
	"context"
	"os"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"feature-factory/cmd/feature-factory/config"
	"feature-factory/cmd/feature-factory/control"
	"feature-factory/prime/desk"
	"feature-factory/prime/factory"
	"feature-factory/prime/redact"
	"feature-factory/prime/supervisor"
)

const (
	checkTimeout = 2 * time.Minute
	callTimeout  = 20 * time.Second // for one program or server to answer
	atOnce       = 6                // how many checks run together, since one for each repository starts a Prime
)

// A Machine is what the program has found of its own settings.
type Machine struct {
	Binary, Version string

	Paths       config.Paths
	PathsError  error // if set, nothing else can be checked
	Config      config.Config
	ConfigError error // if set, only what needs no settings is checked
	Launch      supervisor.Config
}

// An exam is a machine, and what several checks need to know of it.
type exam struct {
	Machine
	client  *control.Client // nil inside the service
	service control.Info    // zero if none runs
	sites   []site
}

// A site is where a run would work. Without a repository its Path is empty.
type site struct {
	supervisor.Repo
	env []string // nil until the env files are read
}

// uncloned reports whether it is a repository by URL that no ask has needed yet.
func (s site) uncloned() bool {
	_, err := os.Lstat(s.Path)
	return s.URL != "" && err != nil
}

type check func(context.Context) []Finding

// Examine makes every check, and reports them in a fixed order.
func Examine(ctx context.Context, m Machine) Report {
	if m.PathsError != nil {
		return newReport(nil, topic{"state", "State directory"}.fail(m.PathsError))
	}
	e := &exam{Machine: m, client: &control.Client{Socket: m.Paths.Control(), Version: m.Version, Role: desk.Operator}}
	service := e.findService(ctx)
	e.findSites()

	environment := e.checkEnvironment
	if e.service.PID != 0 && service[0].Status != Fail { // one that fails must be replaced anyway
		environment = e.askService
	}
	findings := slices.Concat(e.checkConfig(), service, e.checkShell(), e.checkSpawn(), e.checkDisk(), environment(ctx))
	if m.ConfigError == nil {
		findings = append(findings, e.checkOrphans()...)
	}
	return newReport(redact.From(m.Launch.Environ), findings)
}

// checkEnvironment makes the checks that depend on this process's environment.
// Its findings are free of the secrets in that, and in the env files.
func (e *exam) checkEnvironment(ctx context.Context) []Finding {
	var findings []Finding
	var checks []check
	if e.ConfigError == nil {
		checks = append(checks, e.checkMesh)
	}
	secrets := redact.From(e.Launch.Environ)
	for _, s := range e.sites {
		var err error
		s.env, err = e.Launch.Environment(s.Repo, nil)
		if findings = append(findings, s.label(e.checkEnv(s.Repo, err))...); err != nil {
			continue
		}
		secrets = secrets.With(redact.From(s.env))
		siteChecks := []func(context.Context, site) []Finding{e.checkNode, e.checkToken}
		if e.ConfigError == nil {
			siteChecks = append(siteChecks, e.checkPrime, checkRepo, e.checkRights, e.checkHost)
		}
		for _, c := range siteChecks {
			checks = append(checks, func(ctx context.Context) []Finding { return s.label(c(ctx, s)) })
		}
	}
	return newReport(secrets, append(findings, makeAll(ctx, checks)...)).Findings
}

// makeAll makes several checks at once, and returns their findings in order.
func makeAll(ctx context.Context, checks []check) []Finding {
	results := make([][]Finding, len(checks))
	var g errgroup.Group
	g.SetLimit(atOnce)
	for i, c := range checks {
		g.Go(func() error {
			ctx, cancel := context.WithTimeout(ctx, checkTimeout)
			defer cancel()
			results[i] = c(ctx)
			return nil
		})
	}
	_ = g.Wait() // trouble is a finding
	return slices.Concat(results...)
}

// findSites takes the repositories that are served, or else the one that serve would take.
func (e *exam) findSites() {
	repos := slices.Clone(e.Launch.Repos)
	for _, served := range e.service.Repos {
		if !slices.ContainsFunc(repos, func(r supervisor.Repo) bool { return r.Name == served.Name }) {
			repos = append(repos, served)
		}
	}
	if len(repos) == 0 {
		root, _ := factory.Root(".") // "" outside a repository
		repos = []supervisor.Repo{{Path: root}}
	}
	for _, repo := range repos {
		e.sites = append(e.sites, site{Repo: repo})
	}
}

// label marks findings as this repository's.
func (s site) label(findings []Finding) []Finding {
	for i := range findings {
		if s.Name != "" {
			findings[i].Repos = []string{s.Name}
		}
	}
	return findings
}
