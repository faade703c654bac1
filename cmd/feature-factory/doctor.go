package main

import (
	"context"
	"os"

	"github.com/spf13/pflag"

	"feature-factory/cmd/feature-factory/config"
	"feature-factory/cmd/feature-factory/doctor"
)

func doctorCommand() command {
	return command{
		name: "doctor", usage: "[--json]", summary: "Check everything that a run needs, at no cost",
		setup: func(flags *pflag.FlagSet) action {
			asJSON := jsonFlag(flags)
			return withoutArguments("", func(ctx context.Context, a *app) error {
				binary, err := os.Executable()
				if err != nil {
					return err
				}
				s := settings{environ: os.Environ()}
				m := doctor.Machine{Binary: binary, Version: version()}
				if s.paths, m.PathsError = preparedPaths(); m.PathsError == nil {
					s.Config, m.ConfigError = config.Load(s.paths.Config)
					// This is what a service would do if it were started here.
					shell, _ := config.ReadShell(s.paths.Shell) // a broken file is one of the findings
					if s.adopted, err = shell.Adopt(s.environ); err != nil {
						return err
					}
				}
				m.Paths, m.Config, m.Launch = s.paths, s.Config, s.supervisorConfig()

				report := doctor.Examine(ctx, m)
				switch {
				case ctx.Err() != nil:
					return ctx.Err() // checks that were cut short prove nothing
				case *asJSON:
					err = a.printJSON(report)
				default:
					report.Print(a.stdout)
				}
				if err == nil && !report.OK {
					return exitError(exitFailure)
				}
				return err
			})
		},
	}
}
