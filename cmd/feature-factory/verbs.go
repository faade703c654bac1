package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"feature-factory/mesh/ask"
	"feature-factory/prime/desk"
	"feature-factory/prime/factory"
)

// A verb is a command that controls a run.
type verb struct {
	ask.Verb
	usage, summary, example string
	all                     bool // "all" may stand for the run
	takes                   operand
}

// An operand is what may follow a verb's run.
type operand int

const (
	optionalReason operand = iota
	optionalGate
	optionalText
	requiredText
)

var verbs = []verb{
	{ask.Cancel, "RUN [<reason>] | all", "Stop a run, and keep its work so far", "cancel ff-3f9a2c1d", true, optionalReason},
	{ask.Steer, "RUN <text | ->", "Tell a run's driver something, or answer its question", `steer 42 "Use the v2 API"`, false, requiredText},
	{ask.Resume, "RUN|all [<text> | -]", "Go on with an ended run, or release a held queue", `resume 42 "The token is renewed"`, true, optionalText},
	{ask.Approve, "RUN [GATE]", "Approve the gate at which a run waits", "approve ff-3f9a2c1d brief", false, optionalGate},
	{ask.Changes, "RUN <text | ->", "Ask for changes at a gate", `changes 42 "Leave the admin pages out"`, false, requiredText},
	{ask.Stop, "RUN [<reason>]", "End a run at its gate; with none open, cancel it", "stop ff-3f9a2c1d", false, optionalReason},
}

func verbCommand(name ask.Verb) command {
	v := verbs[slices.IndexFunc(verbs, func(v verb) bool { return v.Verb == name })]
	return command{
		name: string(name), usage: "[--json] " + v.usage, summary: v.summary, examples: []string{v.example},
		text: v.takes >= optionalText, setup: v.setup,
	}
}

func (v verb) setup(flags *pflag.FlagSet) action {
	asJSON := jsonFlag(flags)
	return func(ctx context.Context, a *app, args []string) error {
		c, words, err := v.read(flags, args)
		if err != nil {
			return err
		}
		if c.Text, err = a.text(ctx, words); err != nil {
			return err
		}
		if c.Text = strings.TrimSpace(c.Text); c.Text == "" && v.takes == requiredText {
			return usagef("the text is missing. Say what the driver should do")
		}
		client, err := commander()
		if err != nil {
			return err
		}
		if v.Verb == ask.Resume {
			client.Env = os.Environ()
		}
		// Given keeps an answer from deciding a gate that opens while the service starts.
		reply, err := client.Do(ctx, desk.Request{Command: c, Given: time.Now()})
		if err != nil {
			return err
		}
		if reply.Standby != "" {
			fmt.Fprintf(a.stderr, "Done without the service, which will tell the askers when it is back: %s\n", reply.Standby)
		}
		return a.printReply(reply, *asJSON, c.All)
	}
}

// read returns the command that args give, and the words of its text.
func (v verb) read(flags *pflag.FlagSet, args []string) (c ask.Command, words []string, err error) {
	c.Verb = v.Verb
	if len(args) > 1 {
		args, words = args[:1], args[1:]
	}
	if c.Run, err = runArg(args); err != nil {
		return c, nil, err
	}
	if v.all && strings.EqualFold(strings.TrimSpace(c.Run), "all") {
		c.Run, c.All = "", true
	}
	switch switches, rest := splitSwitches(flags, words); {
	case len(words) == 0:
	case v.takes == optionalReason:
		if reason := strings.Join(words, " "); c.All || !ask.IsReason(reason) {
			err = usagef("it takes one run and acts at once, and %q follows. To go ahead: feature-factory %s %s", reason, v.Verb, strings.TrimPrefix(args[0], "#"))
		}
		words = nil
	case v.takes == optionalGate:
		c.Gate = strings.NewReplacer("-", "_", " ", "_").Replace(strings.ToLower(strings.TrimSpace(strings.Join(words, " "))))
		if !slices.Contains(factory.Gates, c.Gate) {
			err = usagef("%q is not a gate: they are %s. To approve in part: feature-factory changes RUN <text>",
				strings.Join(words, " "), strings.Join(factory.Gates, ", "))
		}
		words = nil
	case flags.ArgsLenAtDash() >= 0:
	case words[0] == "--":
		words = words[1:]
	case len(switches) > 0 && (len(rest) == 0 || len(rest) == 1 && (hasSpace(rest[0]) || rest[0] == "-")):
		// Outside the quotes, so they are no words of the text.
		words, err = rest, badOption(flags.Parse(switches))
	}
	return c, words, err
}
