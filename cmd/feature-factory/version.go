package main

import (
	"cmp"
	"context"
	"fmt"
	"runtime/debug"

	"github.com/spf13/pflag"
)

const release = "0.3.0"

// commit is set by the Makefile. After a plain go build it is empty, and the toolchain's record is used.
var commit string

func buildCommit() string {
	if info, ok := debug.ReadBuildInfo(); ok && commit == "" {
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				return setting.Value[:min(len(setting.Value), 12)]
			}
		}
	}
	return cmp.Or(commit, "unknown")
}

func version() string { return fmt.Sprintf("%s (commit %s)", release, buildCommit()) }

func versionCommand() command {
	return command{
		name:    "version",
		usage:   "[--json]",
		summary: "Print the version and its commit",
		setup: func(flags *pflag.FlagSet) action {
			asJSON := jsonFlag(flags)
			return func(_ context.Context, a *app, _ []string) error {
				if *asJSON {
					return a.printJSON(map[string]string{"version": release, "commit": buildCommit()})
				}
				_, err := fmt.Fprintln(a.stdout, "feature-factory", version())
				return err
			}
		},
	}
}
