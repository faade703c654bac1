// Package unattended runs programs that nobody is there to answer. [Run] guarantees that:
//
//   - the program has no terminal, and git, ssh and credential managers do not prompt;
//   - when the context ends, so do the program and the children in its process group;
//   - all that the program wrote before it exited reaches its writers, however slow they are;
//   - a child that outlives the program and keeps its output open delays Run only briefly.
package unattended

import (
	"cmp"
	"errors"
	"io"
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

// Getenv returns the last value of a variable in env, which is the one that a started program gets.
func Getenv(env []string, name string) string {
	for _, entry := range slices.Backward(env) {
		if value, found := strings.CutPrefix(entry, name+"="); found {
			return value
		}
	}
	return ""
}

// grace is how long a program has to exit once it is told to, and how long its children have to close
// its output once it has exited. Some never do, such as a shared connection that ssh leaves behind.
const grace = time.Second

// Run runs a command that was made with [exec.CommandContext], and returns the program's error or else a writer's.
// The command's Stdout and Stderr must be comparable. If they are equal, the two streams keep their order.
func Run(cmd *exec.Cmd) error {
	return run(cmd, grace)
}

// CombinedOutput is [Run] for a command without writers. It returns what the program wrote to both streams.
func CombinedOutput(cmd *exec.Cmd) (string, error) {
	var output strings.Builder
	cmd.Stdout = &output
	cmd.Stderr = &output
	err := Run(cmd)
	return output.String(), err
}

func run(cmd *exec.Cmd, grace time.Duration) error {
	outputs, err := redirect(cmd)
	if err == nil {
		err = runInOwnSession(cmd, grace)
	}
	deadline := time.Now().Add(grace)
	for _, o := range outputs {
		err = cmp.Or(err, o.finish(deadline))
	}
	return err
}

// redirect puts a pipe in front of each of the command's writers.
// The caller must finish the outputs that it returns, even after an error.
func redirect(cmd *exec.Cmd) ([]*output, error) {
	var outputs []*output
	pipes := map[io.Writer]io.Writer{}
	for _, w := range []io.Writer{cmd.Stdout, cmd.Stderr} {
		if w == nil || pipes[w] != nil {
			continue
		}
		o, err := newOutput(w)
		if err != nil {
			return outputs, err
		}
		outputs = append(outputs, o)
		pipes[w] = o.writeEnd
	}
	cmd.Stdout = pipes[cmd.Stdout]
	cmd.Stderr = pipes[cmd.Stderr]
	return outputs, nil
}

// runInOwnSession gives the program no terminal to prompt on, and a process group by which its children can be ended.
func runInOwnSession(cmd *exec.Cmd, grace time.Duration) error {
	cmd.Env = Env(cmd.Environ())
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cancelled := false
	cmd.Cancel = func() error {
		cancelled = true
		return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) // Unlike SIGKILL, this lets git remove its lock files.
	}
	cmd.WaitDelay = grace
	err := cmd.Run()
	if cancelled {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // This fails if no child is left, as is usual.
	}
	if errors.Is(err, exec.ErrWaitDelay) { // The program succeeded, and a child holds its input open.
		return nil
	}
	return err
}
