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

// dispatchCommand is what repowire runs for a pi spawn, once setup has been run.
func dispatchCommand() command {
	return command{name: "dispatch", hidden: true, verbatim: true, setup: func(*pflag.FlagSet) action { return dispatch }}
}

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

	defer setup.HoldTerminal(a.stdin)()
	spawn := setup.FindSpawn(ctx, os.Getenv, dir)
	if configured {
		dir = "" // the marker's folder is no repository, though one may hold it
	}
	var code int // set before served is closed
	served := make(chan struct{})
	go func() {
		defer close(served)
		code = exitCode(a.stderr, serveCommand(), serve(ctx, a, serveOptions{circle: spawn.Circle, configured: configured}))
	}()
	watch := func() error {
		select {
		case <-served:
			if code != 0 {
				return errors.New("the service could not start, for the cause above")
			}
		case <-time.After(control.Patience):
		}
		return nil
	}

	// Even a spawn that has failed or handed over stays for its message, to keep it from the shell.
	text, err := spawn.Opening(a.stdin)
	if text != "" {
		text = answerOpening(ctx, dir, text, watch)
	} else if err != nil {
		text = wording.Failure("", &refusal.Error{Cause: err.Error()})
	}
	if text != "" {
		fmt.Fprintf(a.stdout, "In reply to the opening message:\n%s\n", text)
	}
	<-served
	return exitError(code)
}

// answerOpening treats a spawn's opening message as an ask. It comes from an
// unnamed peer, so it gets a stranger's rights although the socket is the operator's.
func answerOpening(ctx context.Context, dir, text string, watch func() error) string {
	paths, err := preparedPaths()
	if err != nil {
		return wording.Failure("", err)
	}
	client := operatorClient(paths, watch)
	info, err := client.Info(ctx)
	if err != nil {
		return wording.Failure("", err)
	}
	client.Dir, client.Role = dir, desk.Stranger
	reading := ask.Read(text, info.Name).Unattended()
	reply, err := reading.Submit(func(c desk.Command) (desk.Reply, error) { return client.Do(ctx, c) })
	if err != nil {
		return wording.Unanswered(reading, err)
	}
	if text = wording.Mesh.Answer(reading, reply); len(reply.Admissions) > 0 {
		text += "\nThe spawner is not known, so it will not be told the result. Any peer can ask: result RUN"
	}
	return text
}
