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
	"feature-factory/prime/supervisor"
)

// reloadEvery is how often the file is read while no ask has it read.
const reloadEvery = time.Second

// liveSettings are the settings of a running service, which follow the operator's edits.
type liveSettings struct {
	paths    config.Paths
	environ  []string // with which the service was started
	file     *config.File
	override func(*settings) // applies the flags, which beat the file
	good     atomic.Pointer[edition]
	edited   chan struct{} // signals that there is a new edition
}

// An edition is one good state of the file and of the shell that setup saved.
type edition struct {
	settings
	source *config.Config
	shell  config.Shell
	runs   supervisor.Settings // kept, since the supervisor takes another pointer for an edit
}

func openSettings(override func(*settings)) (*liveSettings, error) {
	paths, err := preparedPaths()
	if err != nil {
		return nil, err
	}
	l := &liveSettings{paths: paths, environ: os.Environ(), file: config.Open(paths.Config), override: override, edited: make(chan struct{}, 1)}
	_, err = l.reload()
	return l, err
}

// current returns the last good settings, without looking at the file.
func (l *liveSettings) current() *edition { return l.good.Load() }

// desk returns the desk under the name that the factory now has.
func (l *liveSettings) desk(sup *supervisor.Supervisor) desk.Desk {
	return desk.Desk{Supervisor: sup, Name: l.current().Name, Access: func() desk.Access { return l.current().forDesk() }}
}

// reload is the supervisor's [supervisor.Config.Reload]. All others call
// [supervisor.Supervisor.Refresh], which makes one call at a time.
func (l *liveSettings) reload() (*supervisor.Settings, error) {
	c, err := l.file.Read()
	if err != nil {
		return nil, err
	}
	shell, err := config.ReadShell(l.paths.Shell)
	if err != nil {
		return nil, err
	}
	if e := l.current(); e == nil || e.source != c || !maps.Equal(e.shell, shell) {
		s := settings{Config: *c, paths: l.paths, environ: l.environ}
		if s.adopted, err = shell.Adopt(l.environ); err != nil {
			return nil, err
		}
		l.override(&s)
		l.good.Store(&edition{settings: s, source: c, shell: shell, runs: s.forRuns()})
		select {
		case l.edited <- struct{}{}:
		default:
		}
	}
	return &l.current().runs, nil
}

// watch brings edits to the queue until ctx is done, and logs each of them once.
func (l *liveSettings) watch(ctx context.Context, sup *supervisor.Supervisor, log *slog.Logger) {
	logged, trouble, repos := l.current(), "", sup.Repos()
	for tick := time.Tick(reloadEvery); ; {
		select {
		case <-tick:
		case <-ctx.Done():
			return
		}
		if err := sup.Refresh(); err != nil {
			if err.Error() != trouble {
				trouble = err.Error()
				log.Warn("new asks are refused", "cause", err)
			}
			continue
		}
		now := l.current()
		switch {
		case trouble != "":
			log.Info("the configuration is mended, and applies from now on")
		case now != logged:
			log.Info("the configuration was edited, and applies from now on")
		}
		if now != logged && !slices.Equal(repos, sup.Repos()) {
			repos = sup.Repos()
			logRepos(log, repos)
		}
		logged, trouble = now, ""
	}
}

// awaitMove waits until ctx is done, or the settings put the peer elsewhere than from does.
func (l *liveSettings) awaitMove(ctx context.Context, from *edition) {
	for now := l.current(); now.Name == from.Name && now.Circle == from.Circle && now.Mesh == from.Mesh; now = l.current() {
		select {
		case <-l.edited:
		case <-ctx.Done():
			return
		}
	}
}
