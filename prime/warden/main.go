package warden

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"feature-factory/prime/agent"
	"feature-factory/prime/confine"
	"feature-factory/prime/util/sleep"
)

// These are the roles in which this program is started. After an upgrade, a warden starts the new program in the last
// two, so their names and arguments must not change.
const (
	wardenRole   = "warden"
	insideRole   = "warden-inside"
	lifelineRole = "warden-gone"
)

// exitUnstartable is the shell's code for a command that it cannot start.
const exitUnstartable = 126

// mainCalled says that this program calls [Main], and so can be started as a warden.
var mainCalled bool

// Main makes this process a warden, or one of its helpers, if it was started as one, and then does not return.
// A program that supervises runs calls it first in main or in TestMain, just after [guard.Main].
func Main() {
	mainCalled = true
	if len(os.Args) < 3 {
		return
	}
	ctx := context.Background()
	var err error
	switch role, args := os.Args[1], os.Args[2:]; role {
	case wardenRole:
		var spec Spec
		if err = json.NewDecoder(os.Stdin).Decode(&spec); err == nil {
			err = oversee(ctx, spec)
		}
	case insideRole:
		err = runInside(ctx, args[0], args[1:])
	case lifelineRole:
		err = agent.EndMarked(ctx, args[0])
	default:
		return
	}
	os.Exit(exitCode(err))
}

// exitCode returns the code with which a shell would report the end of the command, and prints any other error.
func exitCode(err error) int {
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case err == nil:
		return 0
	case !exited:
		fmt.Fprintln(os.Stderr, confine.StartFailure+err.Error())
		return exitUnstartable
	case exit.Exited():
		return exit.ExitCode()
	default:
		return 128 + int(exit.Sys().(syscall.WaitStatus).Signal())
	}
}

// outlastSignals keeps this process alive while the session's own processes are being asked to end, so that they get
// their time to clean up. An ignored signal would be ignored by them too, so the signals are caught.
func outlastSignals() {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
}

// awaitWorkers returns once the run has no process at work. Prime's workers outlive their daemon, and may start another.
func awaitWorkers(ctx context.Context, runID string) {
	for delay := 2 * time.Millisecond; agent.Working(runID); delay = min(2*delay, 2*time.Second) {
		if sleep.For(ctx, delay) != nil {
			return
		}
	}
}

// command returns a command that writes where this process does.
func command(line []string) *exec.Cmd {
	cmd := exec.Command(line[0], line[1:]...)
	cmd.Stdout = os.Stdout
	cmd.Stderr = os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd
}
