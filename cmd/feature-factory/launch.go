package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"feature-factory/mesh/wording"
	"feature-factory/prime/admission"
	"feature-factory/prime/agent"
	"feature-factory/prime/factory"
	"feature-factory/prime/util/shell"
)

const (
	defaultPrime = "prime-agent"

	launchIsUnconfined = "This run is unconfined: it works in your checkout, with your files, network and token. " +
		"For a confined one, use: feature-factory run"
)

// launchOptions are the flags of launch. They are those of launch.js, the feature skill's
// own launcher for Prime Agent, so that a script can use either.
type launchOptions struct {
	admission.Launch
	cwd, prime string
	timeoutMS  int
}

// A handle is the line of JSON that names a launched session, in the form that launch.js prints.
type handle struct {
	Socket   string `json:"socket"`
	ActiveID string `json:"activeSessionId"`
	Stop     string `json:"stop"`
	Prompt   string `json:"prompt,omitempty"`
}

func launchCommand() command {
	return command{
		name:    "launch",
		usage:   "[options] -- <feature arguments>",
		summary: "Start a run at once, in place of the feature skill's launch.js",
		examples: []string{
			"launch -- --autonomous 42",
			"launch --cwd ~/src/shop --max-turns 300 -- --autonomous --base main SHOP-42",
		},
		oneExit: true,
		setup: func(flags *pflag.FlagSet) action {
			var o launchOptions
			flags.StringVar(&o.cwd, "cwd", ".", "work in `DIR`")
			flags.StringVar(&o.prime, "prime", "", "run Prime Agent from `EXE` (default "+defaultPrime+")")
			flags.StringVar(&o.Host.Socket, "socket", "",
				"use Prime's daemon at `PATH`, or start one there; it is never shut down")
			flags.StringArrayVar(&o.Host.Skills, "skill", nil, "give the run the skill at `PATH`; may be repeated")
			flags.StringVar(&o.Host.Name, "name", "", "give the Prime session this `NAME`")
			flags.Func("max-turns", "cap the run's model at `N` calls", positive(&o.Budget.Turns))
			flags.Func("max-continuations", "tell an idle model to go on at most `N` times", positive(&o.Budget.Continuations))
			flags.Func("max-tokens", "cap the run's model at `N` tokens", positive(&o.Budget.Tokens))
			flags.Func("timeout-ms", "cap the working time at `N` milliseconds", positive(&o.timeoutMS))
			return func(ctx context.Context, a *app, args []string) error {
				if flags.ArgsLenAtDash() != 0 || len(args) == 0 {
					return usagef("the feature skill's arguments go after --, as in: feature-factory launch -- --autonomous 42")
				}
				o.Arguments = strings.Join(args, " ")
				if err := o.resolve(); err != nil {
					return err
				}
				return launch(ctx, a, o)
			}
		},
	}
}

// positive returns the parser of a flag that stores a positive integer in dst.
func positive(dst *int) func(string) error {
	return func(s string) error {
		n, err := strconv.Atoi(s)
		if err != nil || s[0] < '1' { // Like launch.js, it takes neither a sign nor a leading zero.
			return errors.New("it must be a positive integer")
		}
		*dst = n
		return nil
	}
}

// resolve checks the options as far as that is possible without a service. It also makes absolute
// whatever depends on this process's directory or PATH, since the service has its own.
func (o *launchOptions) resolve() error {
	if _, err := factory.ParseInvocation(o.Arguments); err != nil {
		return usageError{err}
	}
	const longestMS = math.MaxInt64 / int64(time.Millisecond) // A longer time would overflow a Duration.
	o.Budget.Time = time.Duration(min(int64(o.timeoutMS), longestMS)) * time.Millisecond
	o.cwd = absolute(o.cwd)
	o.Host.Skills = allAbsolute(o.Host.Skills)
	for _, path := range append([]string{o.cwd}, o.Host.Skills...) {
		if _, err := os.Stat(path); err != nil {
			return err
		}
	}
	if _, err := factory.Root(o.cwd); err != nil {
		return err
	}
	if o.Host.Socket != "" {
		o.Host.Socket = absolute(o.Host.Socket)
		if size := len(o.Host.Socket); size > agent.MaxSocket {
			return usagef("the path of --socket has %d bytes, over the limit of %d. Choose a shorter one", size, agent.MaxSocket)
		}
	}
	switch exe, err := exec.LookPath(cmp.Or(o.prime, defaultPrime)); {
	case err == nil:
		o.Host.Exe = absolute(exe)
	case o.Host.Socket != "": // If a daemon already listens there, no executable is needed.
		o.Host.Exe = o.prime
	case o.prime != "": // Without --prime it is no error, since config.yaml may name the executable.
		return fmt.Errorf("--prime: %w", err)
	}
	return nil
}

func launch(ctx context.Context, a *app, o launchOptions) error {
	client, err := commander()
	if err != nil {
		return err
	}
	client.Dir = o.cwd
	client.Env = os.Environ()
	launched, err := client.Launch(ctx, o.Launch)
	if err != nil {
		return err
	}
	if launched.ActiveID != "" { // A session exists, so even a failed launch says how to stop it.
		stop := fmt.Sprintf("PRIME_AGENT_DAEMON_SOCKET=%s %s stop %s",
			shell.Quote(launched.Socket), shell.Quote(cmp.Or(o.prime, defaultPrime)), shell.Quote(launched.ActiveID))
		line := handle{Socket: launched.Socket, ActiveID: launched.ActiveID, Stop: stop, Prompt: launched.Prompt}
		if err := a.printJSONLine(line); err != nil {
			return err
		}
		if !launched.OwnCheckout {
			fmt.Fprintln(a.stderr, launchIsUnconfined)
		}
	}
	if launched.Prompt != "" { // The prompt was refused, or is unconfirmed.
		return errors.New(wording.Plain(launched.Failure))
	}
	return nil
}
