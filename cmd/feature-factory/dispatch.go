package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/spf13/pflag"

	"feature-factory/cmd/feature-factory/control"
	"feature-factory/cmd/feature-factory/setup"
	"feature-factory/mesh/ask"
	"feature-factory/mesh/wording"
	"feature-factory/prime/desk"
	"feature-factory/prime/refusal"
)

// dispatchCommand returns the command that setup puts in front of repowire's command for spawning a pi agent.
func dispatchCommand() command {
	return command{
		name:     "dispatch",
		hidden:   true,
		verbatim: true,
		setup:    func(*pflag.FlagSet) action { return dispatch },
	}
}

// dispatch starts the service if the spawn is for this program. Otherwise it becomes the user's own pi command.
func dispatch(ctx context.Context, a *app, args []string) error {
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	configured := setup.InSpawnDir(dir)
	if own := setup.OwnCommand(args); own != nil && !configured {
		path, err := exec.LookPath(own[0])
		if err != nil {
			return err
		}
		return syscall.Exec(path, own, os.Environ())
	}

	restoreTerminal := setup.HoldTerminal(a.stdin)
	defer restoreTerminal()
	spawn := setup.FindSpawn(ctx, os.Getenv, dir)
	if configured {
		dir = "" // The spawn folder is no repository, even if it lies inside one.
	}
	var code int // It is set before served is closed.
	served := make(chan struct{})
	go func() {
		defer close(served)
		err := serve(ctx, a, serveOptions{circle: spawn.Circle, configured: configured})
		code = reportError(a.stderr, serveCommand(), err)
	}()
	watchStart := func() error {
		select {
		case <-served:
			if code != 0 {
				return errors.New("the service could not start, for the cause above")
			}
		case <-time.After(control.Patience):
		}
		return nil
	}

	// The opening message is read even if the service has failed, or another was already running.
	// Left unread, it would reach the terminal's shell, which would run it as commands.
	var answer string
	switch message, err := spawn.Opening(a.stdin); {
	case err != nil:
		answer = wording.Failure("", &refusal.Error{Cause: err.Error()})
	case message != "":
		answer = answerOpening(ctx, dir, message, watchStart)
	}
	if answer != "" {
		fmt.Fprintf(a.stdout, "In reply to the opening message:\n%s\n", answer)
	}
	<-served
	return exitError(code)
}

// answerOpening treats a spawn's opening message as an ask. It comes from an
// unnamed peer, so it gets a stranger's rights although the socket is the operator's.
func answerOpening(ctx context.Context, dir, text string, watchStart func() error) string {
	paths, err := preparedPaths()
	if err != nil {
		return wording.Failure("", err)
	}
	client := operatorClient(paths, watchStart)
	info, err := client.Info(ctx)
	if err != nil {
		return wording.Failure("", err)
	}
	client.Dir = dir
	client.Role = desk.Stranger
	reading := ask.Read(text, info.Name).Unattended()
	reply, err := reading.Submit(func(c desk.Command) (desk.Reply, error) { return client.Do(ctx, c) })
	if err != nil {
		return wording.Unanswered(reading, err)
	}
	answer := wording.Mesh.Answer(reading, reply)
	if len(reply.Admissions) > 0 {
		answer += "\nThe spawner is not known, so it will not be told the result. Any peer can ask: result RUN"
	}
	return answer
}
