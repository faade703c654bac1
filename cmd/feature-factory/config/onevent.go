package config

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"feature-factory/prime/util/unattended"
)

// sessionVariables say who the user is, and how to reach their desktop.
var sessionVariables = []string{
	"HOME", "USER", "LOGNAME", "SHELL", "TMPDIR", "TZ", "LANG", "LANGUAGE",
	"DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "DBUS_SESSION_BUS_ADDRESS",
}

// shellCommand reads a command for /bin/sh. Its error does not quote the command, which may hold a secret.
func shellCommand(s string) (string, error) {
	if strings.Contains(s, "\x00") {
		return "", errors.New(`a command cannot hold a NUL: put it after >- on a line of its own, where \0 is no escape`)
	}
	if isSwitch(s) {
		return "", errors.New("it takes a shell command: write one, or remove the key to turn it off")
	}
	return text(s)
}

// EventEnv returns the file whose variables are for the command of on_event, and for no run.
func (p Paths) EventEnv() string { return filepath.Join(filepath.Dir(p.Config), "on_event.env") }

// EventOutput returns the file that has what the command of on_event wrote when it last failed.
func (p Paths) EventOutput() string { return filepath.Join(p.State, "on_event.out") }

// EventEnvironment returns the environment for the command of on_event: the variables of [Paths.EventEnv], laid over a few
// of own, which is the service's. Those are chosen by name, since the rest may hold the GitHub token and the models' keys.
func (p Paths) EventEnvironment(own []string) ([]string, error) {
	fromFile, err := ReadEnv(p.EventEnv())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var inherited []string
	for _, entry := range own {
		name, _, _ := strings.Cut(entry, "=")
		listed := slices.Contains(sessionVariables, name) || slices.Contains(shellVariables, name)
		if listed || strings.HasPrefix(name, "LC_") || strings.HasPrefix(name, "XDG_") {
			inherited = append(inherited, entry)
		}
	}
	return unattended.With(inherited, fromFile...), nil
}
