// Package service runs the program under the user's service manager: systemd on
// Linux, launchd on macOS.
//
// The manager restarts the service however it has ended, until [Service.Stop].
// Stopping, restarting, upgrading and uninstalling it signal the service's own
// process alone, so runs keep working. No secret is written to the unit.
package service

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/google/renameio/v2"

	"feature-factory/cmd/feature-factory/config"
	"feature-factory/cmd/feature-factory/control"
)

// ErrNotInstalled is returned by Stop and Uninstall when there is no unit.
var ErrNotInstalled = errors.New("the service is not installed")

// A Service is the program's unit in one user's service manager.
type Service struct {
	File string // This is the unit or the property list.
	Logs string // This is a command that shows the service's output.

	getenv  func(string) string
	paths   config.Paths
	manager manager
	logged  func(context.Context) string // It reads what the service has logged since Install.
}

// A manager is what differs between systemd and launchd.
type manager interface {
	// render returns the unit that runs command in env.
	render(command []string, env []variable) []byte
	// start starts or restarts the unit in file, and has it start at every login.
	start(ctx context.Context, file string) error
	stop(ctx context.Context) error
	// remove deletes a unit that has been stopped.
	remove(ctx context.Context, file string) error
	// failed reports whether the service has ended badly since start.
	failed(ctx context.Context) bool
	// tail returns a function that reads what the service logs from now on.
	tail() func(context.Context) string
	// advice returns what a user should know of when this manager runs the service.
	advice() string
}

type variable struct{ name, value string }

// New describes the service on goos, which is [runtime.GOOS]. It touches no file.
func New(goos string, getenv func(string) string) (*Service, error) {
	paths, err := config.Locate(getenv)
	if err != nil {
		return nil, err
	}
	s := &Service{getenv: getenv, paths: paths}
	switch home := getenv("HOME"); {
	case goos == "linux":
		configHome := filepath.Dir(filepath.Dir(paths.Config))
		s.manager = systemd{}
		s.File = filepath.Join(configHome, "systemd", "user", unit)
		s.Logs = "journalctl --user --unit " + unit
	case goos == "darwin" && filepath.IsAbs(home):
		log := paths.Log()
		s.manager = launchd{log}
		s.File = filepath.Join(home, "Library", "LaunchAgents", label+".plist")
		s.Logs = fmt.Sprintf("tail -f %q", log)
	default:
		return nil, errors.New("installing the service needs Linux or macOS, and HOME set. " +
			"To run it yourself: feature-factory serve --configured")
	}
	return s, nil
}

// Install writes the unit for binary, an absolute path, and starts it or
// restarts it. It returns what the user should know.
func (s *Service) Install(ctx context.Context, binary string) (notes []string, err error) {
	if !filepath.IsAbs(binary) {
		return nil, fmt.Errorf("the program's path %q is not absolute", binary)
	}
	env, notes := s.environment()
	for _, v := range append(env, variable{"the program's path", binary}) {
		if !utf8.ValidString(v.value) || strings.ContainsFunc(v.value, unicode.IsControl) {
			return nil, fmt.Errorf("%s has a character that a unit cannot hold: %q", v.name, v.value)
		}
	}
	if err := s.paths.Prepare(); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Dir(s.File), 0o700); err != nil {
		return nil, fmt.Errorf("write unit: %w", err)
	}
	isFirstInstall := !s.installed()
	text := s.manager.render([]string{binary, "serve", "--configured", "--wait"}, env)
	if err := renameio.WriteFile(s.File, text, 0o644); err != nil {
		return nil, fmt.Errorf("write unit: %w", err)
	}
	s.logged = s.manager.tail()
	if err := s.manager.start(ctx, s.File); err != nil {
		if isFirstInstall {
			// Without a manager that works, Uninstall could never remove the unit, so it is removed now by either means.
			_ = s.manager.remove(ctx, s.File)
			_ = os.Remove(s.File)
		}
		return nil, fmt.Errorf("the service manager could not start it: %w", err)
	}
	return append(notes, s.manager.advice()), nil
}

// Watch waits until the service that Install has started fails, its time to come up is over, or ctx is done.
// It always returns an error, which as that of a [control.Client.Start] counts only if no service answers.
func (s *Service) Watch(ctx context.Context) error {
	limited, cancel := context.WithTimeout(ctx, control.Patience)
	defer cancel()
	how := "ended as it started"
	if Await(limited, func() bool { return s.manager.failed(limited) }) != nil {
		how = noAnswer
	}
	return failure(how, s.logged(ctx))
}

// Stop stops the service until the next login or Install.
func (s *Service) Stop(ctx context.Context) error {
	if !s.installed() {
		return ErrNotInstalled
	}
	return s.manager.stop(ctx)
}

// Uninstall stops the service and removes its unit. The unit stays if the
// service could not be stopped, because it is what protects the runs.
func (s *Service) Uninstall(ctx context.Context) error {
	if err := s.Stop(ctx); err != nil {
		return err
	}
	return s.manager.remove(ctx, s.File)
}

func (s *Service) installed() bool {
	_, err := os.Lstat(s.File)
	return !errors.Is(err, fs.ErrNotExist)
}

// environment returns the variables for the unit, and notes on those that it leaves out. Anyone on the
// machine may be able to read a unit, so it gets only variables known to hold no secret.
func (s *Service) environment() (env []variable, notes []string) {
	shell, withheld := config.CaptureShell(s.getenv)
	for _, name := range shell.Names() {
		env = append(env, variable{name, shell[name]})
	}
	for _, name := range s.paths.MissingFromEnv(withheld) {
		notes = append(notes, name+" may hold a password, so the service does not get it: "+
			"for runs to use it, put it in "+s.paths.Env+".")
	}
	for _, name := range []string{
		"XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME",
		"REPOWIRE_CONFIG", "REPOWIRE_DAEMON_URL", "REPOWIRE_DAEMON_WS_URL",
		"REPOWIRE_DAEMON__HOST", "REPOWIRE_DAEMON__PORT", "REPOWIRE_DAEMON_HOST", "REPOWIRE_DAEMON_PORT",
	} {
		switch value := s.getenv(name); {
		case value == "":
		case strings.HasSuffix(name, "_URL") && config.MayHoldSecret(value):
			notes = append(notes, name+" may hold a secret, so the service does not get it: set mesh in config.yaml.")
		default:
			env = append(env, variable{name, value})
		}
	}
	if s.getenv("REPOWIRE_AUTH_TOKEN")+s.getenv("REPOWIRE_DAEMON__AUTH_TOKEN") != "" {
		notes = append(notes, "The service does not get this shell's repowire token: it reads the one in repowire's config.yaml.")
	}
	return env, notes
}

// query returns what a program prints, which is nothing if it cannot tell.
func query(ctx context.Context, name string, args ...string) string {
	out, _ := exec.CommandContext(ctx, name, args...).Output()
	return string(bytes.TrimSpace(out))
}

func run(ctx context.Context, name string, args ...string) error {
	out, err := exec.CommandContext(ctx, name, args...).CombinedOutput()
	if err != nil {
		return fmt.Errorf("%s %s: %w: %s", name, strings.Join(args, " "), err, bytes.TrimSpace(out))
	}
	return nil
}
