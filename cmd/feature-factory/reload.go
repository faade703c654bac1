package main

import (
	"context"
	"log/slog"
	"maps"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"feature-factory/cmd/feature-factory/config"
	"feature-factory/prime/desk"
	"feature-factory/prime/pool"
	"feature-factory/prime/settings"
	"feature-factory/prime/supervisor"
	"feature-factory/prime/util/sleep"
)

// reloadInterval is how often config.yaml is read for edits. Each ask has it read as well.
const reloadInterval = time.Second

// liveSettings are the settings of a running service, which follow the operator's edits.
type liveSettings struct {
	paths    config.Paths
	environ  []string // The service was started with this environment.
	file     *config.File
	override func(*fileSettings) // This applies the flags of serve, which take precedence over the file.
	pool     *pool.Pool          // This is nil without a pool.
	lastGood atomic.Pointer[settingsSnapshot]
	edited   chan struct{} // This signals that lastGood has changed.
}

// A settingsSnapshot is the settings at one time when the files had no mistake. It is never modified.
type settingsSnapshot struct {
	fileSettings

	// These are what the settings were made from, by which an edit is noticed.
	source *config.Config
	shell  config.Shell

	// runs is the supervisor's part. It is stored because the supervisor takes a new pointer to mean an edit.
	runs settings.Settings
}

func openSettings(override func(*fileSettings)) (*liveSettings, error) {
	paths, err := preparedPaths()
	if err != nil {
		return nil, err
	}
	l := &liveSettings{
		paths:    paths,
		environ:  os.Environ(),
		file:     config.Open(paths.Config),
		override: override,
		edited:   make(chan struct{}, 1),
	}
	_, err = l.reload()
	return l, err
}

// current returns the last good settings, without reading the file.
func (l *liveSettings) current() *settingsSnapshot { return l.lastGood.Load() }

// desk returns the desk under the name that the service now has.
func (l *liveSettings) desk(sup *supervisor.Supervisor) desk.Desk {
	d := desk.New(sup)
	d.Name = l.current().Name
	if l.pool != nil {
		d.Pool = l.pool
	}
	d.Access = func() desk.Access { return l.current().forDesk() }
	return d
}

// reload reads the files again. It is the supervisor's [supervisor.Config.Reload], and is not safe for
// concurrent use. Everyone else calls [settings.Source.Refresh], which makes one call at a time.
func (l *liveSettings) reload() (*settings.Settings, error) {
	source, err := l.file.Read()
	if err != nil {
		return nil, err
	}
	shell, err := config.ReadShell(l.paths.Shell)
	if err != nil {
		return nil, err
	}
	if last := l.current(); last != nil && last.source == source && maps.Equal(last.shell, shell) {
		return &last.runs, nil
	}

	if last := l.current(); last != nil {
		if err := checkSameSeat(last.Pool, source.Pool); err != nil {
			return nil, err
		}
	}
	s := fileSettings{Config: *source, paths: l.paths, environ: l.environ}
	if s.shellEnv, err = shell.Adopt(l.environ); err != nil {
		return nil, err
	}
	l.override(&s)
	next := &settingsSnapshot{fileSettings: s, source: source, shell: shell, runs: s.forRuns()}
	l.lastGood.Store(next)
	select {
	case l.edited <- struct{}{}:
	default: // A signal is already pending.
	}
	return &next.runs, nil
}

// watch has the supervisor apply edits until ctx is done. It logs each edit, and each mistake, once.
func (l *liveSettings) watch(ctx context.Context, sup *supervisor.Supervisor, log *slog.Logger) {
	loggedSettings := l.current()
	loggedRepos := sup.View.Settings.Current().Repos
	loggedMistake := ""
	for sleep.For(ctx, reloadInterval) == nil {
		if err := sup.View.Settings.Refresh(); err != nil {
			if err.Error() != loggedMistake {
				loggedMistake = err.Error()
				log.Warn("new asks are refused", "cause", err)
			}
			continue
		}
		now := l.current()
		switch {
		case loggedMistake != "":
			log.Info("the configuration is mended, and applies from now on")
		case now != loggedSettings:
			log.Info("the configuration was edited, and applies from now on")
		}
		if now != loggedSettings && !slices.Equal(loggedRepos, sup.View.Settings.Current().Repos) {
			loggedRepos = sup.View.Settings.Current().Repos
			logRepos(log, loggedRepos)
		}
		loggedSettings = now
		loggedMistake = ""
	}
}

// awaitMove waits until ctx is done, or an edit gives the peer another name, circle or mesh than it has in from.
func (l *liveSettings) awaitMove(ctx context.Context, from *settingsSnapshot) {
	for {
		if now := l.current(); now.Name != from.Name || now.Circle != from.Circle || now.Mesh != from.Mesh {
			return
		}
		select {
		case <-l.edited:
		case <-ctx.Done():
			return
		}
	}
}
