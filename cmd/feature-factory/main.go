// Command feature-factory builds features on request. As a service it joins the
// repowire mesh and supervises runs in Prime Agent; its other subcommands are
// clients of that service, or set it up.
//
// Each subcommand is a [command], in a file of its name, and [commands] lists them.
// All of them guarantee that:
//
//   - a mistake in the command line exits with 2, a refusal with 3, and any other failure with 1
//     (but every failure of launch exits with 1, as launch.js does);
//   - with --json, standard output holds nothing but JSON;
//   - a command that only reads or stops never starts a service, and works without one;
//   - credentials in a URL are removed from the arguments before anything is sent or quoted.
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
	"feature-factory/prime/warden"
)

// These are the program's exit codes.
const (
	exitFailure     = 1 // Something went wrong, or a run did not complete.
	exitUsage       = 2 // The command line has a mistake.
	exitRefused     = 3 // The request cannot be followed, and the message says what would let it.
	exitInterrupted = 130
)

// A command is one subcommand.
type command struct {
	name     string
	usage    string // This follows the name in a line of usage.
	summary  string
	examples []string
	hidden   bool // Help does not list it.
	verbatim bool // Its arguments are another program's, and are not parsed.
	text     bool // It takes free text, so its options end at the first argument.
	oneExit  bool // Every failure exits with exitFailure.
	// setup declares the command's flags, and returns what runs once they are parsed.
	setup func(*pflag.FlagSet) action
}

// An action carries a command out. args are the arguments that are not options.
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
	// This binary is also the demo's simulated Prime, the guard and the warden. Each of
	// these calls returns at once, unless the process was started in that role.
	sim.Main()
	guard.Main()
	warden.Main()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	code := execute(ctx, &app{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr}, os.Args[1:])
	stop()
	os.Exit(code)
}

// execute runs the command that args name, and returns the exit code.
func execute(ctx context.Context, a *app, args []string) int {
	if len(args) == 0 {
		printCommands(a.stderr)
		return exitUsage
	}
	if args[0] != "dispatch" { // Its arguments and its environment are meant for another program.
		args = withoutCredentials(args)
		unsetGitHookVariables()
	}
	name := strings.ToLower(args[0])
	args = args[1:]
	switch name {
	case "--version":
		name = "version"
	case "help", "--help", "-h":
		if len(args) == 0 {
			printCommands(a.stdout)
			return 0
		}
		name = args[0]
		args = []string{"--help"}
	}
	c, ok := findCommand(name)
	if !ok {
		fmt.Fprintf(a.stderr, "feature-factory: there is no command %q.\n", name)
		fmt.Fprintln(a.stderr, "See `feature-factory help`; to ask for a feature: feature-factory run <request>")
		return exitUsage
	}
	err := c.run(ctx, a, args)
	if ctx.Err() != nil && (errors.Is(err, ctx.Err()) || errors.Is(err, context.Cause(ctx))) {
		fmt.Fprintf(a.stderr, "feature-factory %s: interrupted. `feature-factory status` shows what is under way.\n", c.name)
		return exitInterrupted
	}
	code := reportError(a.stderr, c, err)
	if code != 0 && c.oneExit {
		return exitFailure
	}
	return code
}

// unsetGitHookVariables unsets the variables that git sets for a hook, such as GIT_DIR. A service, a run
// or a git command that inherited them would work on the hook's repository in place of its own.
func unsetGitHookVariables() {
	env := os.Environ()
	kept := factory.WithoutGitContext(env)
	for _, entry := range env {
		if !slices.Contains(kept, entry) {
			os.Unsetenv(variableName(entry))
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

// declare returns the command's flags, and the action that reads them once they are parsed.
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

// reportError prints the error with which a command has ended, if any, and returns the exit code for it.
func reportError(stderr io.Writer, c command, err error) int {
	if err == nil {
		return 0
	}
	if code, ok := errors.AsType[exitError](err); ok {
		return int(code)
	}
	if _, ok := errors.AsType[usageError](err); ok {
		fmt.Fprintf(stderr, "feature-factory %s: %v\n", c.name, err)
		fmt.Fprintf(stderr, "Usage: feature-factory %s %s\nSee `feature-factory %[1]s --help`.\n", c.name, c.usage)
		return exitUsage
	}
	if refusal.Is(err) {
		fmt.Fprintln(stderr, wording.Failure("", err))
		return exitRefused
	}
	fmt.Fprintf(stderr, "feature-factory %s: %v\n", c.name, err)
	return exitFailure
}

// introduction opens the help, and explains the words that the commands' summaries use.
const introduction = `feature-factory builds a feature on request, unattended, and answers with a pull request.

A run is the work on one request; RUN stands for its id or its ticket. Its driver is the model
that does the work, in a working copy called the sandbox. At a gate, a run waits for your approval.
The service is the background process that looks after the runs. It starts when it is needed.
`

func printCommands(w io.Writer) {
	fmt.Fprint(w, introduction+"\nCommands:\n")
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
		const value = "[=true|false]" // pflag shows this after a switch of our own type, where it is only noise.
		usages := strings.ReplaceAll(flags.FlagUsagesWrapped(80), value, strings.Repeat(" ", len(value)))
		fmt.Fprintf(w, "\nOptions:\n%s", usages)
	}
	if len(c.examples) > 0 {
		fmt.Fprintf(w, "\nExamples:\n  feature-factory %s\n", strings.Join(c.examples, "\n  feature-factory "))
	}
}
