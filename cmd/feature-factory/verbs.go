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
	"feature-factory/prime/supervisor"
)

const everyRun = math.MaxInt32 // as the limit of a listing

// A verb is the plain command for one row of [desk.Verbs].
type verb struct{ desk.Row }

func verbCommand(row desk.Row) command {
	switches := "[--json] "
	if row.Awaited {
		switches = "[--detach] " + switches
	}
	return command{
		name: row.Name, usage: switches + strings.Replace(row.Arguments(), "<text>", "<text | ->", 1),
		summary: row.Summary, examples: []string{strings.TrimSpace(row.Name + " " + row.Example)},
		text: row.Takes.IsText(), setup: verb{row}.setup,
	}
}

func (v verb) setup(flags *pflag.FlagSet) action {
	asJSON, detach := jsonFlag(flags), new(bool)
	if v.Awaited {
		detach = detachFlag(flags)
	}
	since := new(string)
	if v.Takes == desk.Since {
		since = flags.String("since", "", "sum up from this `TIME`, as the argument does")
	}
	return func(ctx context.Context, a *app, args []string) error {
		if *since != "" {
			args = append([]string{*since}, args...)
		}
		c, err := v.command(ctx, a, flags, args)
		if err != nil {
			return err
		}
		if v.Awaited {
			return startRuns(ctx, a, c, *detach, *asJSON)
		}
		if *asJSON {
			c.Limit = everyRun
		}
		_, reply, err := a.do(ctx, c)
		switch {
		case err != nil:
			return err
		case *asJSON:
			a.warnOfOutage(reply)
			err = a.printReply(c, reply)
		default:
			_, err = fmt.Fprintln(a.stdout, wording.Shell.Reply(c, reply))
		}
		if reply.Disk != nil && slices.ContainsFunc(reply.Disk.Holdings, func(h supervisor.Holding) bool { return h.Stays == supervisor.StaysFailed }) {
			return exitError(exitFailure)
		}
		return err
	}
}

// printReply prints a reply as JSON.
func (a *app) printReply(c desk.Command, reply desk.Reply) error {
	switch {
	case reply.Summary != nil:
		return a.printJSON(wording.Shell.Summary(*reply.Summary))
	case reply.Disk != nil:
		return a.printJSON(reply.Disk)
	case c.Verb == desk.Pause:
		return a.printJSON(reply.Load)
	default:
		return a.printRuns(wording.Shell.Views(reply.Runs), c.All || reply.Listing || len(reply.Runs) > 1)
	}
}

// command returns the command that args give, with its text.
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
		return c, usagef("the text is missing. Say what the driver should do")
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

// read returns the command that args give, and the words of its text.
func (v verb) read(flags *pflag.FlagSet, args []string) (c desk.Command, words []string, err error) {
	c.Verb = v.Verb
	if v.Takes == desk.Reason && v.Run == desk.NoRun {
		words, err = pauseReason(args)
		return c, words, err
	}
	if v.Takes != desk.Nothing && v.Run == desk.NoRun {
		args, words = nil, args
	} else if v.Takes != desk.Nothing && len(args) > 1 {
		args, words = args[:1], args[1:]
	}
	var labelled bool // a colon marks the words as a reason or a text
	if (v.Takes == desk.Reason || v.Takes.IsText()) && len(args) > 0 {
		args = slices.Clone(args)
		args[0], words, labelled = cutColon(args[0], words)
	}
	switch {
	case v.Run.Required():
		c.Run, err = runArg(args)
	case v.Run != desk.NoRun:
		c.Run, err = optionalRunArg(args)
	case len(args) > 0:
		err = usagef("it takes no arguments")
	}
	if err != nil {
		return c, nil, err
	}
	if v.Run.TakesAll() && strings.EqualFold(strings.TrimSpace(c.Run), "all") {
		c.Run, c.All = "", true
	}
	for v.Awaited && flags.ArgsLenAtDash() < 0 && len(words) > 0 && isSwitch(flags, words[0]) {
		if err := flags.Parse(words[:1]); err != nil {
			return c, nil, badOption(err)
		}
		words = words[1:]
	}
	switch switches, rest := splitSwitches(flags, words); {
	case len(words) == 0:
	case v.Takes == desk.Reason:
		// After "all", words with no colon may be meant to narrow it.
		if reason := strings.Join(words, " "); c.All && !labelled || !ask.IsReason(reason) {
			err = usagef("it takes one run and acts at once, and %q follows. To go ahead: feature-factory %s %s", reason, v.Verb, strings.TrimPrefix(args[0], "#"))
		}
	case v.Takes == desk.Path && len(words) > 1:
		err = usagef("it takes one file or folder")
	case v.Takes == desk.Since && strings.EqualFold(words[0], "since"):
		words = words[1:]
	case v.Takes == desk.Gate:
		c.Gate, words, err = readApproval(words)
	case flags.ArgsLenAtDash() >= 0:
	case words[0] == "--":
		words = words[1:]
	case len(switches) > 0 && (len(rest) == 0 || len(rest) == 1 && (hasSpace(rest[0]) || rest[0] == "-")):
		// Outside the quotes, so they are no words of the text.
		words, err = rest, badOption(flags.Parse(switches))
	}
	return c, words, err
}

// readApproval returns the gate that the words of an approval name, and the commit that may follow it.
func readApproval(words []string) (gate string, commit []string, err error) {
	if last := len(words) - 1; run.IsCommit(words[last]) {
		words, commit = words[:last], words[last:]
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

// cutColon removes the colon that may part a run from its reason or its text, as on the mesh.
func cutColon(name string, words []string) (run string, reason []string, found bool) {
	if len(words) > 0 && words[0] == ":" {
		return name, words[1:], true
	}
	run, found = strings.CutSuffix(name, ":")
	return run, words, found
}
