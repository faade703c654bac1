package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/pflag"

	"feature-factory/cmd/feature-factory/setup"
	"feature-factory/mesh/ask"
	"feature-factory/prime/desk"
	"feature-factory/prime/refusal"
	"feature-factory/prime/supervisor"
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
	choice := setup.Dispatch(args, dir)
	if choice.Action == setup.Exec {
		path, err := exec.LookPath(choice.Command[0])
		if err != nil {
			return err
		}
		return syscall.Exec(path, choice.Command, os.Environ())
	}

	defer setup.HoldTerminal(a.stdin)()
	spawn := setup.FindSpawn(ctx, os.Getenv, dir)
	o := serveOptions{circle: spawn.Circle, configured: choice.Action == setup.ServeConfigured}
	if o.configured {
		dir = "" // the marker's folder is no repository, though one may hold it
	}
	served := make(chan int, 1)
	go func() { served <- exitCode(a.stderr, serveCommand(), serve(ctx, a, o)) }()

	// Even a spawn that has failed or handed over stays for its message, to keep it from the shell.
	text, err := spawn.Opening(a.stdin)
	if text != "" {
		text, err = answerOpening(ctx, dir, text)
	}
	if err != nil {
		text = ask.Refusal(err)
	}
	if text != "" {
		fmt.Fprintf(a.stdout, "In reply to the opening message:\n%s\n", text)
	}
	return exitError(<-served)
}

// answerOpening treats a spawn's opening message as an ask. It comes from an
// unnamed peer, so it gets a stranger's rights although the socket is the operator's.
func answerOpening(ctx context.Context, dir, text string) (string, error) {
	s, err := loadSettings()
	if err != nil {
		return "", err
	}
	client := startingService(s.paths)
	info, err := client.Info(ctx)
	if err != nil {
		return "", err
	}
	client.Dir, client.Anonymous = dir, true
	cmd := ask.Read(text, info.Name)
	served := func(r supervisor.Repo) bool {
		return strings.EqualFold(r.Name, cmd.Options.Repo) || r.Path == cmd.Options.Repo
	}
	switch {
	case !slices.Contains([]ask.Verb{ask.Start, ask.Status, ask.List, ask.Result, ask.Help, ask.Nothing, ask.Refused}, cmd.Verb):
		return "", refusal.New("a spawn's message does not say who sent it, so it cannot %s a run", cmd.Verb).Then("Send it as an ask.")
	case cmd.Verb == ask.Start && len(s.Allow.Peers)+len(s.Allow.Circles) > 0:
		return "", refusal.New("only some peers may ask, and a spawn's message does not say who sent it").Then("Send it as an ask.")
	case cmd.Options.Repo != "" && !slices.ContainsFunc(info.Repos, served):
		return "", refusal.New("there is no repository %q here", cmd.Options.Repo).Then("These are served: %s.", repoPaths(info.Repos))
	}
	reply, err := client.Do(ctx, desk.Request{Command: cmd})
	if len(reply.Tickets) > 0 {
		reply.Text += "\nThe spawner is not known, so it will not be told the result. Any peer can ask: result RUN"
	}
	return reply.Text, err
}
