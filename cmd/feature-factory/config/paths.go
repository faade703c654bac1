package config

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"feature-factory/prime/statedir"
)

const (
	program = "feature-factory"

	// maxSocketDir leaves room for a socket's name in the 103 bytes that macOS allows its path.
	maxSocketDir = 70
)

// Paths says where the program keeps its files.
type Paths struct {
	Config  string // This is config.yaml.
	Env     string // This file has the variables that every run gets.
	Shell   string // This file has the [Shell] that setup saved.
	State   string // This directory has the journal and the runs' files.
	Sockets string // This directory is private, and its path has at most 70 bytes.
}

// Locate finds the paths as XDG says, on macOS too. It touches no file.
func Locate(getenv func(string) string) (Paths, error) {
	configDir, err := xdg(getenv, "XDG_CONFIG_HOME", ".config")
	if err != nil {
		return Paths{}, err
	}
	state, err := xdg(getenv, "XDG_STATE_HOME", ".local/state")
	if err != nil {
		return Paths{}, err
	}
	return Paths{
		Config:  filepath.Join(configDir, "config.yaml"),
		Env:     filepath.Join(configDir, "env"),
		Shell:   filepath.Join(state, "shell.json"),
		State:   state,
		Sockets: socketDir(state),
	}, nil
}

// xdg returns the program's folder in the directory that an XDG variable names.
// It ignores a relative value, as the specification requires.
func xdg(getenv func(string) string, variable, underHome string) (string, error) {
	if dir := getenv(variable); filepath.IsAbs(dir) {
		return filepath.Join(dir, program), nil
	}
	if home := getenv("HOME"); filepath.IsAbs(home) {
		return filepath.Join(home, underHome, program), nil
	}
	return "", errors.New("no home directory: set HOME, or XDG_CONFIG_HOME and XDG_STATE_HOME, to an absolute path")
}

// socketDir returns the directory for sockets, which depends only on the user and the state directory.
// It avoids TMPDIR and XDG_RUNTIME_DIR, because they differ between a service, a shell and an MCP client,
// which must all find the same socket. The system also clears /var/tmp far less often than either.
func socketDir(state string) string {
	if dir := filepath.Join(state, "sockets"); len(dir) <= maxSocketDir {
		return dir
	}
	sum := sha256.Sum256([]byte(state))
	return fmt.Sprintf("/var/tmp/%s-%d-%x", program, os.Getuid(), sum[:6])
}

// Control returns the service's socket.
func (p Paths) Control() string { return filepath.Join(p.Sockets, "control.sock") }

// Log returns the log of a service that has neither a terminal nor systemd.
func (p Paths) Log() string { return filepath.Join(p.State, "service.log") }

// StateDir returns the layout of the state directory.
func (p Paths) StateDir() statedir.Dir { return statedir.Dir{Path: p.State, Sockets: p.Sockets} }

// Prepare makes the state and socket directories, open to this user alone.
func (p Paths) Prepare() error {
	for _, dir := range []string{p.State, p.Sockets} {
		if err := makePrivate(dir); err != nil {
			return fmt.Errorf("prepare %s: %w", dir, err)
		}
	}
	return nil
}

// makePrivate makes dir if need be, and closes it to other users. It refuses one that another user could have put there.
func makePrivate(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	info, err := os.Lstat(dir)
	if err != nil {
		return err
	}
	if info.Mode()&fs.ModeSymlink != 0 {
		parent, err := os.Stat(filepath.Dir(dir))
		if err != nil {
			return err
		}
		if parent.Mode()&0o002 != 0 {
			return errors.New("it is a symbolic link in a directory that anyone can write to: remove it, or set XDG_STATE_HOME")
		}
		if info, err = os.Stat(dir); err != nil {
			return err
		}
	}
	if owner := info.Sys().(*syscall.Stat_t).Uid; int(owner) != os.Getuid() {
		return fmt.Errorf("it belongs to user %d: remove it, or set XDG_STATE_HOME", owner)
	}
	return os.Chmod(dir, 0o700)
}
