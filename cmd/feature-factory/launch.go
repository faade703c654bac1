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
	"feature-factory/prime/agent"
	"feature-factory/prime/factory"
	"feature-factory/prime/supervisor"
	"feature-factory/prime/util/shell"
)

const defaultPrime = "prime-agent"

// launchOptions are the flags of the Prime adapter's launch.js.
type launchOptions struct {
	supervisor.Launch
	cwd, prime string
	timeoutMS  int
}

// A handle is the line that launch.js prints.
type handle struct {
	Socket   string `json:"socket"`
	ActiveID string `json:"activeSessionId"`
	Stop     string `json:"stop"`
	Prompt   string `json:"prompt,omitempty"`
}

func launchCommand() command {
	return command{
		name: "launch", usage: "[options] -- <feature arguments>", summary: "Start a run at once, as launch.js does, and supervise it",
		examples: []string{"launch -- --autonomous 42", "launch --cwd ~/src/shop --max-turns 300 -- --autonomous --base main SHOP-42"},
		oneExit:  true,
		setup: func(flags *pflag.FlagSet) action {
			var o launchOptions
			flags.StringVar(&o.cwd, "cwd", ".", "work in `DIR`")
			flags.StringVar(&o.prime, "prime", "", "Prime Agent's `EXE` (default "+defaultPrime+")")
			flags.StringVar(&o.Host.Socket, "socket", "", "use the daemon at `PATH`, or start one there; it is never shut down")
			flags.StringArrayVar(&o.Host.Skills, "skill", nil, "give the run the skill at `PATH`; may be repeated")
			flags.StringVar(&o.Host.Name, "name", "", "the session's `NAME`")
			flags.Func("max-turns", "cap the driver's model calls at `N`", positive(&o.Budget.Turns))
			flags.Func("max-continuations", "nudge an idle driver at most `N` times", positive(&o.Budget.Continuations))
			flags.Func("max-tokens", "cap the driver's tokens at `N`", positive(&o.Budget.Tokens))
			flags.Func("timeout-ms", "cap the working time at `N` milliseconds", positive(&o.timeoutMS))
			return func(ctx context.Context, a *app, args []string) error {
				if flags.ArgsLenAtDash() != 0 || len(args) == 0 {
					return usagef("the feature's arguments go after --")
				}
				o.Arguments = strings.Join(args, " ")
				if err := o.settle(); err != nil {
					return err
				}
				return launch(ctx, a, o)
			}
		},
	}
}

func positive(n *int) func(string) error {
	return func(s string) (err error) {
		if *n, err = strconv.Atoi(s); err != nil || s[0] < '1' {
			return errors.New("it must be a positive integer")
		}
		return nil
	}
}

// settle refuses what can be refused without a service, and fixes whatever
// depends on this process's directory or PATH, since the service has its own.
func (o *launchOptions) settle() error {
	if _, err := factory.ParseInvocation(o.Arguments); err != nil {
		return usageError{err}
	}
	o.Budget.Time = time.Duration(min(int64(o.timeoutMS), math.MaxInt64/int64(time.Millisecond))) * time.Millisecond
	o.cwd, o.Host.Skills = absolute(o.cwd), allAbsolute(o.Host.Skills)
	for _, path := range append([]string{o.cwd}, o.Host.Skills...) {
		if _, err := os.Stat(path); err != nil {
			return err
		}
	}
	if _, err := factory.Root(o.cwd); err != nil {
		return err
	}
	if o.Host.Socket != "" {
		if o.Host.Socket = absolute(o.Host.Socket); len(o.Host.Socket) > agent.MaxSocket {
			return usagef("the path of --socket has %d bytes, over the limit of %d", len(o.Host.Socket), agent.MaxSocket)
		}
	}
	switch exe, err := exec.LookPath(cmp.Or(o.prime, defaultPrime)); {
	case err == nil:
		o.Host.Exe = absolute(exe)
	case o.Host.Socket != "": // a daemon that listens there needs none
		o.Host.Exe = o.prime
	case o.prime != "": // and without --prime, the configuration may name one
		return fmt.Errorf("--prime: %w", err)
	}
	return nil
}

func launch(ctx context.Context, a *app, o launchOptions) error {
	client, err := commander()
	if err != nil {
		return err
	}
	client.Dir, client.Env = o.cwd, os.Environ()
	l, err := client.Launch(ctx, o.Launch)
	if err != nil {
		return err
	}
	if l.ActiveID != "" { // a session exists, so even a failure says how to stop it
		stop := fmt.Sprintf("PRIME_AGENT_DAEMON_SOCKET=%s %s stop %s", shell.Quote(l.Socket), shell.Quote(cmp.Or(o.prime, defaultPrime)), shell.Quote(l.ActiveID))
		if err := a.printJSONLine(handle{Socket: l.Socket, ActiveID: l.ActiveID, Stop: stop, Prompt: l.Prompt}); err != nil {
			return err
		}
	}
	if l.Prompt != "" {
		return errors.New(wording.Plain(l.Failure))
	}
	return nil
}
