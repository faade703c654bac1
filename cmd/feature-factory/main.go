// Command feature-factory builds features on request. As a service it joins the
// repowire mesh and supervises runs in Prime Agent; its other subcommands are
// clients of that service, or set it up.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"text/tabwriter"

	"github.com/spf13/pflag"

	"feature-factory/mesh/wording"
	"feature-factory/prime/agent/sim"
	"feature-factory/prime/factory"
	"feature-factory/prime/guard"
	"feature-factory/prime/refusal"
)

// Exit codes.
const (
	exitFailure     = 1 // also a run that did not complete
	exitUsage       = 2
	exitRefused     = 3
	exitInterrupted = 130 // as a shell reports Ctrl-C
)

// A command is one subcommand.
type command struct {
	name     string
	usage    string // what follows the name
	summary  string
	examples []string
	hidden   bool
	verbatim bool // its arguments are another program's, and are not parsed
	text     bool // it takes free text, so its options end at the first argument
	oneExit  bool // every failure exits with exitFailure
	// setup declares the command's flags, and returns what runs once they are parsed.
	setup func(*pflag.FlagSet) action
}

type action func(ctx context.Context, a *app, args []string) error

// A usageError is a mistake in the command line.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// badOption returns the error of parsing flags, if any, as a usageError.
func badOption(err error) error {
	if err == nil || errors.Is(err, pflag.ErrHelp) {
		return err
	}
	return usageError{err}
}

// An exitError ends the program with that code. Its cause has already been shown.
type exitError int

func (e exitError) Error() string { return fmt.Sprint("exit status ", int(e)) }

func main() {
	sim.Main()
	guard.Main()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	code := execute(ctx, &app{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr}, os.Args[1:])
	stop()
	os.Exit(code)
}

func execute(ctx context.Context, a *app, args []string) int {
	if len(args) == 0 {
		printCommands(a.stderr)
		return exitUsage
	}
	if args[0] != "dispatch" { // its arguments are another program's
		args = withoutCredentials(args)
		leaveGitHook()
	}
	name, args := strings.ToLower(args[0]), args[1:]
	switch {
	case name == "--version":
		name = "version"
	case name != "help" && name != "--help" && name != "-h":
	case len(args) > 0:
		name, args = args[0], []string{"--help"}
	default:
		printCommands(a.stdout)
		return 0
	}
	c, ok := findCommand(name)
	if !ok {
		fmt.Fprintf(a.stderr, "feature-factory: there is no command %q.\nSee `feature-factory help`; to ask for a feature: feature-factory run <request>\n", name)
		return exitUsage
	}
	err := c.run(ctx, a, args)
	if ctx.Err() != nil && (errors.Is(err, ctx.Err()) || errors.Is(err, context.Cause(ctx))) {
		fmt.Fprintf(a.stderr, "feature-factory %s: interrupted. `feature-factory status` shows what is under way.\n", c.name)
		return exitInterrupted
	}
	if code := exitCode(a.stderr, c, err); code == 0 || !c.oneExit {
		return code
	}
	return exitFailure
}

// leaveGitHook unsets what git gives to a hook, so that nothing started from here
// inherits it: no service, no run and no git command.
func leaveGitHook() {
	env := os.Environ()
	kept := factory.WithoutGitContext(env)
	for _, entry := range env {
		if !slices.Contains(kept, entry) {
			name, _, _ := strings.Cut(entry, "=")
			os.Unsetenv(name)
		}
	}
}

func findCommand(name string) (command, bool) {
	for _, c := range commands() {
		if c.name == name {
			return c, true
		}
	}
	return command{}, false
}

func (c command) run(ctx context.Context, a *app, args []string) error {
	flags, act := c.declare()
	args, err := c.parse(flags, args)
	if err == nil {
		err = act(ctx, a, args)
	}
	if errors.Is(err, pflag.ErrHelp) {
		c.printHelp(a.stdout, flags)
		return nil
	}
	return err
}

func (c command) declare() (*pflag.FlagSet, action) {
	flags := pflag.NewFlagSet(c.name, pflag.ContinueOnError)
	flags.SortFlags = false
	flags.SetOutput(io.Discard)
	return flags, c.setup(flags)
}

// parse returns the arguments that are not options.
func (c command) parse(flags *pflag.FlagSet, args []string) ([]string, error) {
	if c.verbatim {
		return args, nil
	}
	if err := checkUTF8("an argument", strings.Join(args, " ")); err != nil {
		return nil, err
	}
	if c.text {
		args, err := parseLeading(flags, args)
		return args, badOption(err)
	}
	err := flags.Parse(args)
	return flags.Args(), badOption(err)
}

func exitCode(stderr io.Writer, c command, err error) int {
	if err == nil {
		return 0
	}
	if code, ok := errors.AsType[exitError](err); ok {
		return int(code)
	}
	if _, ok := errors.AsType[usageError](err); ok {
		fmt.Fprintf(stderr, "feature-factory %s: %v\nUsage: feature-factory %[1]s %[3]s\nSee `feature-factory %[1]s --help`.\n", c.name, err, c.usage)
		return exitUsage
	}
	if refusal.Is(err) {
		fmt.Fprintln(stderr, wording.Failure("", err))
		return exitRefused
	}
	fmt.Fprintf(stderr, "feature-factory %s: %v\n", c.name, err)
	return exitFailure
}

func printCommands(w io.Writer) {
	fmt.Fprint(w, "feature-factory builds a feature on request, unattended, and answers with a pull request.\n\nCommands:\n")
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, c := range commands() {
		if !c.hidden {
			fmt.Fprintf(table, "  %s\t%s\n", c.name, c.summary)
		}
	}
	table.Flush()
	fmt.Fprint(w, "\nSee `feature-factory COMMAND --help`. To try it at no cost: feature-factory demo\n")
}

func (c command) printHelp(w io.Writer, flags *pflag.FlagSet) {
	fmt.Fprintf(w, "%s.\n\nUsage: feature-factory %s\n", c.summary, strings.TrimSpace(c.name+" "+c.usage))
	if flags.HasAvailableFlags() {
		const value = "[=true|false]" // which nobody gives a switch
		usages := strings.ReplaceAll(flags.FlagUsagesWrapped(80), value, strings.Repeat(" ", len(value)))
		fmt.Fprintf(w, "\nOptions:\n%s", usages)
	}
	if len(c.examples) > 0 {
		fmt.Fprintf(w, "\nExamples:\n  feature-factory %s\n", strings.Join(c.examples, "\n  feature-factory "))
	}
}
