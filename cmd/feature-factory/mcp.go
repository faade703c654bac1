package main

import (
	"context"

	"github.com/spf13/pflag"

	"feature-factory/cmd/feature-factory/mcpserver"
	"feature-factory/cmd/feature-factory/service"
)

func mcpCommand() command {
	return command{
		name:    "mcp",
		summary: "Serve MCP over stdio, for an agent to start and watch runs",
		setup: func(*pflag.FlagSet) action {
			return withoutArguments("", func(ctx context.Context, a *app) error {
				client, err := commander()
				if err != nil {
					return err
				}
				paths, err := preparedPaths()
				if err != nil {
					return err
				}
				if client.Start != nil {
					client.Start = func() error { return startService(wholeEnvironment) }
					// An agent that waits for a run brings back a service that has died, but not one that was stopped.
					client.StartsToRead = func() bool { return !service.WasStopped(paths) }
				}
				return mcpserver.Serve(ctx, client, a.stdin, a.stdout, a.stderr)
			})
		},
	}
}
