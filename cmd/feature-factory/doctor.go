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
		name:    "doctor",
		usage:   "[--verify] [--json]",
		summary: "Check everything that a run needs, at no cost",
		setup: func(flags *pflag.FlagSet) action {
			asJSON := jsonFlag(flags)
			verify := flags.Bool("verify", false, "also run each repository's own bootstrap and verify, as a run would")
			return withoutArguments("", func(ctx context.Context, a *app) error {
				return runDoctor(ctx, a, doctor.Options{Verify: *verify, Progress: a.stderr}, *asJSON)
			})
		},
	}
}

func runDoctor(ctx context.Context, a *app, options doctor.Options, asJSON bool) error {
	machine, err := describeMachine()
	if err != nil {
		return err
	}
	report := doctor.Examine(ctx, machine, options)
	if err := ctx.Err(); err != nil {
		return err // Checks that were cut short prove nothing.
	}
	if !asJSON {
		report.Print(a.stdout)
	} else if err := a.printJSON(report); err != nil {
		return err
	}
	if !report.OK {
		return exitError(exitFailure)
	}
	return nil
}

// describeMachine reads the settings as a service would if it were started here. A mistake
// in them is no error: it is part of the description, for doctor to report.
func describeMachine() (doctor.Machine, error) {
	binary, err := os.Executable()
	if err != nil {
		return doctor.Machine{}, err
	}
	m := doctor.Machine{Binary: binary, Version: version()}
	m.Paths, m.PathsError = preparedPaths()
	s := fileSettings{paths: m.Paths, environ: os.Environ()}
	if m.PathsError == nil {
		s.Config, m.ConfigError = config.Load(s.paths.Config)
		shell, _ := config.ReadShell(s.paths.Shell) // Doctor reads the file again, and reports a broken one.
		if s.shellEnv, err = shell.Adopt(s.environ); err != nil {
			return doctor.Machine{}, err
		}
	}
	m.Config = s.Config
	m.Supervisor = s.supervisorConfig()
	return m, nil
}
