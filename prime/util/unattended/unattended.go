// Package unattended starts programs that nobody is there to answer.
package unattended

import (
	"errors"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"
)

// noPrompts turns off each way in which git, ssh or a credential manager asks a person.
var noPrompts = []string{"GIT_TERMINAL_PROMPT=0", "GIT_ASKPASS=", "SSH_ASKPASS_REQUIRE=never", "GCM_INTERACTIVE=never"}

// Env returns env with prompts turned off.
func Env(env []string) []string {
	return With(env, noPrompts...)
}

// With returns env with these NAME=value entries in place of any that have their names.
func With(env []string, entries ...string) []string {
	env = slices.DeleteFunc(slices.Clone(env), func(old string) bool {
		name, _, _ := strings.Cut(old, "=")
		return slices.ContainsFunc(entries, func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
	})
	return append(env, entries...)
}

// Run runs a command that was made with [exec.CommandContext], with no prompts and no
// terminal. When its context ends, so do the program and its children.
func Run(cmd *exec.Cmd) error {
	cmd.Env = Env(cmd.Environ())
	// In a session of its own it has no terminal to prompt on, and its children can be ended with it.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cancelled := false
	cmd.Cancel = func() error {
		cancelled = true
		return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) // this lets git remove its lock files
	}
	cmd.WaitDelay = time.Second // ssh may leave a shared connection that holds the output open
	err := cmd.Run()
	if cancelled {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // most often none is left
	}
	return err
}

// Succeeded reports whether Run's error is none, or says only that the program's output
// was still open after its success. A child may be holding it; but if this process was
// suspended at that moment, the end of the output is lost.
func Succeeded(err error) bool { return err == nil || errors.Is(err, exec.ErrWaitDelay) }
