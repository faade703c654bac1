package main

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"feature-factory/mesh/ask"
	"feature-factory/mesh/wording"
	"feature-factory/prime/desk"
	"feature-factory/prime/run"
	"feature-factory/prime/storage"
)

// everyRun is the limit of a listing that leaves no run out.
const everyRun = math.MaxInt32

// A verb is the plain command for one row of [desk.Verbs].
type verb struct{ desk.Row }

func verbCommand(row desk.Row) command {
	switches := "[--json] "
	if row.Awaited {
		switches = "[--detach] " + switches
	}
	return command{
		name:     row.Name,
		usage:    switches + strings.Replace(row.Arguments(), "<text>", "<text | ->", 1),
		summary:  row.Summary,
		examples: []string{strings.TrimSpace(row.Name + " " + row.Example)},
		text:     row.Takes.IsText(),
		setup:    verb{row}.setup,
	}
}

func (v verb) setup(flags *pflag.FlagSet) action {
	var output outputOptions
	output.declareJSON(flags)
	if v.Awaited {
		output.declareDetach(flags)
	}
	var since string
	if v.Takes == desk.Since {
		flags.StringVar(&since, "since", "", "sum up from this `TIME`, as the argument does")
	}
	return func(ctx context.Context, a *app, args []string) error {
		if since != "" {
			args = append([]string{since}, args...)
		}
		c, err := v.command(ctx, a, flags, args)
		if err != nil {
			return err
		}
		if v.Awaited {
			return startRuns(ctx, a, c, output)
		}
		if output.asJSON {
			c.Limit = everyRun
		}
		reply, err := a.do(ctx, c)
		if err != nil {
			return err
		}
		if output.asJSON {
			a.warnOfOutage(reply)
			err = a.printJSON(jsonReply(c, reply))
		} else {
			_, err = fmt.Fprintln(a.stdout, wording.Shell.Reply(c, reply))
		}
		if failedToDelete(reply) {
			return exitError(exitFailure)
		}
		return err
	}
}

// failedToDelete reports whether the reply is that of a clean which could not delete something.
func failedToDelete(reply desk.Reply) bool {
	failed := func(item storage.Item) bool { return item.Stays == storage.StaysFailed }
	return reply.Disk != nil && slices.ContainsFunc(reply.Disk.Items, failed)
}

// jsonReply returns what --json prints for a reply. A command that may be about several runs
// gets an array, however many there are.
func jsonReply(c desk.Command, reply desk.Reply) any {
	switch {
	case reply.Summary != nil:
		return wording.Shell.Summary(*reply.Summary)
	case reply.Disk != nil:
		return reply.Disk
	case c.Verb == desk.Pause:
		return reply.Load
	case c.All || reply.Listing || len(reply.Runs) > 1:
		return wording.Shell.Views(reply.Runs)
	default:
		return wording.Shell.View(reply.Runs[0])
	}
}

// command returns the command that args give. It reads the text from standard input if args say so.
func (v verb) command(ctx context.Context, a *app, flags *pflag.FlagSet, args []string) (desk.Command, error) {
	c, words, err := v.read(flags, args)
	if err != nil {
		return c, err
	}
	if c.Text, err = a.text(ctx, words); err != nil {
		return c, err
	}
	c.Text = strings.TrimSpace(c.Text)
	switch {
	case c.Text == "" && v.Takes.Required():
		return c, usagef("the text is missing. Say what the run should do, as in: feature-factory %s %s", v.Name, v.Example)
	case !v.Takes.IsText() || c.Text == "":
	case isMarkedAsText(args, words):
		c.Text = desk.Literal(c.Text)
	case desk.CheckOneRun(v.Verb, c.Run, c.Text) != nil:
		return c, usagef("it takes one run, and %q follows. Give one command for each run. "+
			"If that is part of the text, put quotes around the whole text", words[0])
	}
	return c, nil
}

// isMarkedAsText reports whether words, which end args, cannot begin with a second run. They
// are in quotes, come from standard input, or follow a colon or "--".
func isMarkedAsText(args, words []string) bool {
	quoted := hasSpace(strings.TrimSpace(words[0]))
	return quoted || words[0] == "-" || strings.HasSuffix(args[0], ":") || args[1] == ":" || args[1] == "--"
}

// read returns the command that args give, without its text, and the words of that text.
func (v verb) read(flags *pflag.FlagSet, args []string) (c desk.Command, words []string, err error) {
	c.Verb = v.Verb
	if v.Takes == desk.Reason && v.Run == desk.NoRun {
		words, err = pauseReason(args)
		return c, words, err
	}
	parts := v.split(args)
	if c.Run, err = v.readRun(parts.run); err != nil {
		return c, nil, err
	}
	if v.Run.TakesAll() && strings.EqualFold(strings.TrimSpace(c.Run), "all") {
		c.Run = ""
		c.All = true
	}
	words = parts.words
	if v.Awaited && !sawDashes(flags) {
		if words, err = parseLeadingSwitches(flags, words); err != nil {
			return c, nil, err
		}
	}

	switch {
	case len(words) == 0:
	case v.Takes == desk.Reason:
		reason := strings.Join(words, " ")
		mayNarrowAll := c.All && !parts.colon // "cancel all queued" must not cancel more than it says.
		if mayNarrowAll || !ask.IsReason(reason) {
			err = usagef("it takes one run and acts at once, and %q follows. To go ahead: feature-factory %s %s",
				reason, v.Verb, strings.TrimPrefix(parts.run[0], "#"))
		}
	case v.Takes == desk.Path && len(words) > 1:
		err = usagef("it takes one file or folder")
	case v.Takes == desk.Since && strings.EqualFold(words[0], "since"):
		words = words[1:]
	case v.Takes == desk.Gate:
		c.Gate, words, err = readApproval(words)
	default:
		words, err = textWords(flags, words)
	}
	return c, words, err
}

// verbArgs are a verb's arguments, split into the run and what follows it.
type verbArgs struct {
	run   []string // This has more than one element only by a mistake of the user's.
	words []string
	colon bool // A colon followed the run, which marks the words as a reason or a text.
}

// split sorts args into the run and the rest. It drops a colon between them, as the mesh does.
func (v verb) split(args []string) verbArgs {
	switch {
	case v.Takes == desk.Nothing || len(args) == 0:
		return verbArgs{run: args}
	case v.Run == desk.NoRun:
		return verbArgs{words: args}
	case v.Takes != desk.Reason && !v.Takes.IsText():
		return verbArgs{run: args[:1], words: args[1:]}
	case len(args) > 1 && args[1] == ":":
		return verbArgs{run: args[:1], words: args[2:], colon: true}
	default:
		name, colon := strings.CutSuffix(args[0], ":")
		return verbArgs{run: []string{name}, words: args[1:], colon: colon}
	}
}

// readRun returns the run that args name, or "" if the verb needs none and they name none.
func (v verb) readRun(args []string) (string, error) {
	switch {
	case v.Run.Required():
		return runArg(args)
	case v.Run != desk.NoRun:
		return optionalRunArg(args)
	case len(args) > 0:
		return "", usagef("it takes no arguments")
	default:
		return "", nil
	}
}

// parseLeadingSwitches parses the switches that words start with, and returns the rest.
func parseLeadingSwitches(flags *pflag.FlagSet, words []string) ([]string, error) {
	for len(words) > 0 && isSwitch(flags, words[0]) {
		if err := flags.Parse(words[:1]); err != nil {
			return nil, badOption(err)
		}
		words = words[1:]
	}
	return words, nil
}

// textWords returns the words of a verb's text. A switch among them is part of the text,
// unless the text is in quotes or comes from standard input, and then the switch is parsed.
func textWords(flags *pflag.FlagSet, words []string) ([]string, error) {
	if sawDashes(flags) {
		return words, nil
	}
	if words[0] == "--" {
		return words[1:], nil
	}
	switches, rest := splitSwitches(flags, words)
	textIsDelimited := len(rest) == 1 && (hasSpace(rest[0]) || rest[0] == "-")
	if len(switches) > 0 && (len(rest) == 0 || textIsDelimited) {
		return rest, badOption(flags.Parse(switches))
	}
	return words, nil
}

// readApproval returns the gate that the words of an approval name, and the commit that may follow it.
func readApproval(words []string) (gate string, commit []string, err error) {
	if last := len(words) - 1; run.IsCommit(words[last]) {
		commit = words[last:]
		words = words[:last]
	}
	if len(words) == 0 {
		return "", commit, nil
	}
	gate = strings.NewReplacer("-", "_", " ", "_").Replace(strings.ToLower(strings.TrimSpace(strings.Join(words, " "))))
	if !slices.Contains(run.GateNames, gate) {
		return "", nil, usagef("%q is not a gate: they are %s. A commit takes 7 hex digits or more. "+
			"To approve in part: feature-factory changes RUN <text>", strings.Join(words, " "), strings.Join(run.GateNames, ", "))
	}
	return gate, commit, nil
}

// pauseReason returns the words of a pause's reason. It refuses those that name a run,
// since whoever typed them did not mean to stop everyone's.
func pauseReason(args []string) ([]string, error) {
	if len(args) > 0 && strings.EqualFold(strings.TrimSuffix(args[0], ":"), "all") {
		args = args[1:]
	}
	words := strings.Fields(strings.TrimPrefix(strings.Join(args, " "), ":"))
	if !ask.IsReason(strings.Join(words, " ")) {
		return nil, usagef("it pauses the whole queue, at once. To stop one run: feature-factory cancel RUN")
	}
	return words, nil
}
