package main

import (
	"context"

	"github.com/spf13/pflag"

	"feature-factory/cmd/feature-factory/mcpserver"
)

func mcpCommand() command {
	return command{
		name: "mcp", summary: "Serve MCP over stdio, for an agent to start and follow runs",
		setup: func(*pflag.FlagSet) action {
			return withoutArguments("", func(ctx context.Context, a *app) error {
				service, err := commander()
				if err != nil {
					return err
				}
				if service.Start != nil {
					service.Start = func() error { return startService(wholeEnvironment) }
				}
				return mcpserver.Serve(ctx, service, a.stdin, a.stdout, a.stderr)
			})
		},
	}
}
