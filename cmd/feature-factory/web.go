package main

import (
	"context"
	"fmt"
	"math"
	"os"

	"github.com/spf13/pflag"
	"golang.org/x/sync/errgroup"

	"feature-factory/cmd/feature-factory/control"
	"feature-factory/cmd/feature-factory/web"
	"feature-factory/prime/desk"
)

func webCommand() command {
	return command{
		name:     "web",
		usage:    "[--port N] [--no-open]",
		summary:  "Watch runs, answer their gates and see the spend in a browser",
		examples: []string{"web", "web --port 7420 --no-open"},
		setup: func(flags *pflag.FlagSet) action {
			port := flags.Int("port", 0, "listen on port `N` of 127.0.0.1 (default any that is free)")
			noOpen := flags.Bool("no-open", false, "print the link, and open no browser")
			return withoutArguments("", func(ctx context.Context, a *app) error {
				if *port < 0 || *port > math.MaxUint16 {
					return usagef("--port %d is not from 1 to %d", *port, math.MaxUint16)
				}
				server, err := web.Listen(web.Config{Port: *port, Client: pageClient})
				if err != nil {
					return err
				}
				fmt.Fprintln(a.stdout, server.Link())
				fmt.Fprintln(a.stderr, "Whoever has that link can act as you. Ctrl-C ends the page, and the runs go on.")
				g, ctx := errgroup.WithContext(ctx)
				g.Go(func() error { return server.Serve(ctx) })
				if !*noOpen && localRole() == desk.Operator {
					if err := server.Open(ctx); err != nil {
						fmt.Fprintf(a.stderr, "Open it yourself: %v\n", err)
					}
				}
				return g.Wait()
			})
		},
	}
}

// pageClient returns the client that the command line would use for a verb. Every verb that
// reads gets this process's environment too, so that its secrets are hidden from the page.
func pageClient(verb desk.Verb) (*control.Client, error) {
	newClient := commander
	if verb.Reads() {
		newClient = reader
	}
	client, err := newClient()
	if err != nil {
		return nil, err
	}
	if verb.Reads() || usesCallersEnvironment(verb) {
		client.Env = os.Environ()
	}
	return client, nil
}
