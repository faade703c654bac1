// Package doctor says what would keep a run from succeeding on this machine.
//
// It makes the checks of a launch with the launch's own code, and adds those too
// slow for one. It opens Prime sessions but prompts none, so it calls no model,
// and it ends every process that it starts. No finding holds a secret.
package doctor

import (
	"context"
	"os"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"feature-factory/cmd/feature-factory/config"
	"feature-factory/cmd/feature-factory/control"
	"feature-factory/prime/factory"
	"feature-factory/prime/redact"
	"feature-factory/prime/supervisor"
)

const (
	checkTimeout = 2 * time.Minute
	callTimeout  = 20 * time.Second // for one program or server to answer
	atOnce       = 6                // checks, of which each repository has one that starts a Prime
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
	service control.Info // zero if none runs
	sites   []site
}

// A site is where a run would work. Without a repository its Path is empty.
type site struct {
	supervisor.Repo
	env []string
}

type check func(context.Context) []Finding

// Examine makes every check, and reports them in a fixed order.
func Examine(ctx context.Context, m Machine) Report {
	if m.PathsError != nil {
		return newReport(nil, topic{"state", "State directory"}.fail(m.PathsError))
	}
	e := &exam{Machine: m}
	first := slices.Concat(e.checkConfig(), e.findService(ctx), e.findSites())

	checks := []check{e.checkSpawn, e.checkDisk}
	if m.ConfigError == nil {
		checks = append(checks, e.checkMesh, e.checkOrphans)
	}
	for _, s := range e.sites {
		siteChecks := []func(context.Context, site) []Finding{e.checkNode, e.checkToken}
		if m.ConfigError == nil {
			siteChecks = append(siteChecks, e.checkPrime, checkRepo, e.checkHost)
		}
		for _, c := range siteChecks {
			checks = append(checks, func(ctx context.Context) []Finding { return s.label(c(ctx, s)) })
		}
	}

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

	secrets := redact.From(os.Environ())
	for _, s := range e.sites {
		secrets = secrets.With(redact.From(s.env))
	}
	return newReport(secrets, slices.Concat(first, slices.Concat(results...)))
}

// findSites takes the repositories that are served, or else the one that serve would take.
func (e *exam) findSites() (findings []Finding) {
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
		env, err := e.Launch.Environment(repo, nil)
		s := site{repo, env}
		findings = append(findings, s.label(e.checkEnv(repo, err))...)
		if err == nil {
			e.sites = append(e.sites, s)
		}
	}
	return findings
}

func (s site) label(findings []Finding) []Finding {
	for i := range findings {
		if s.Name != "" {
			findings[i].Repos = []string{s.Name}
		}
	}
	return findings
}
