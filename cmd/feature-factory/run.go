package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"feature-factory/mesh/ask"
	"feature-factory/mesh/wording"
	"feature-factory/prime/desk"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
)

func runCommand(row desk.Row) command {
	return command{
		name:    row.Name,
		usage:   "[options] <ticket... | idea | ->",
		summary: row.Summary + ", and watch its run",
		text:    true,
		examples: []string{
			"run " + row.Example,
			"run 42 --gated --max-cost 20",
			"run --detach SHOP-42 SHOP-43",
			"run --detach --label factory",
			"run --json - < request.md",
		},
		setup: func(flags *pflag.FlagSet) action {
			var options run.Options
			flags.AddFlagSet(desk.Flags(&options))
			flags.Lookup("repo").Usage = "work in the repository at this path, or served as `NAME` (default: this one)"
			var output outputOptions
			output.declareDetach(flags)
			output.declareJSON(flags)
			return func(ctx context.Context, a *app, args []string) error {
				words, err := requestWords(flags, args)
				if err != nil {
					return err
				}
				if len(words) > 0 && !sawDashes(flags) {
					if err := checkIsOneRequest(words); err != nil {
						return err
					}
				}
				text, err := a.text(ctx, words)
				if err != nil {
					return err
				}
				if sawDashes(flags) {
					text = "-- " + text
				}
				request := ask.ReadRequest(text, options)
				if err := request.Err(); err != nil {
					return err
				}
				return startRuns(ctx, a, request.Command, output)
			}
		},
	}
}

// outputOptions are the flags that say how a verb's answer is shown.
type outputOptions struct {
	detach bool
	asJSON bool
}

func (o *outputOptions) declareDetach(flags *pflag.FlagSet) {
	flags.BoolVar(&o.detach, "detach", false, "return as soon as the run is queued or started")
}

func (o *outputOptions) declareJSON(flags *pflag.FlagSet) {
	flags.BoolVar(&o.asJSON, "json", false, jsonHelp)
}

// checkIsOneRequest refuses words that were most likely not meant as a request, before money is spent on them.
func checkIsOneRequest(words []string) error {
	if isCommand(words) {
		return usagef("did you mean `feature-factory %s`? To build a feature of that name, put -- before it",
			strings.Join(words, " "))
	}
	if areSeveralIdeas(words) {
		return usagef("these read as several requests, which would become one run. " +
			"Give `feature-factory run` once for each, or put one request in one pair of quotes")
	}
	return nil
}

// requestWords returns the words of the request that args start with. It also parses the
// options that follow the request's tickets or its closing quote.
func requestWords(flags *pflag.FlagSet, args []string) (words []string, err error) {
	for len(args) > 0 && !sawDashes(flags) {
		if strings.HasPrefix(args[0], "-") && optionsMayFollow(words) {
			if args, err = parseLeading(flags, args); err != nil {
				return nil, badOption(err)
			}
			if len(args) == 0 {
				break
			}
			if words[0] == "-" {
				return nil, usagef("the request comes from standard input, so %q cannot follow", args[0])
			}
			words[len(words)-1] += "," // As on the mesh, an option ends a ticket.
		}
		words = append(words, args[0])
		args = args[1:]
	}
	words = append(words, args...)
	if len(words) == 0 && flags.Changed("label") {
		return nil, nil
	}
	if len(words) == 0 {
		return nil, usagef("there is no request. Give a ticket, an idea, or - for standard input. In a shell, write #42 as 42")
	}
	switches, rest := splitSwitches(flags, words)
	switch last := words[len(words)-1]; {
	case len(switches) == 0 || sawDashes(flags):
		return words, nil
	case len(rest) == 1 || hasSpace(rest[0]): // The request is one word or is quoted, so the switches are no part of it.
		return rest, badOption(flags.Parse(switches))
	case isSwitch(flags, last):
		return nil, refusal.New("%q comes after the text, where it would have no effect", last).
			Then("Put options first, or put the idea in quotes.")
	}
	return words, nil
}

// optionsMayFollow reports whether the words of a request so far are only tickets, or the - that means
// standard input. After any other word, what looks like an option is part of the idea.
func optionsMayFollow(words []string) bool {
	return len(words) > 0 && (onlyReferences(words) || slices.Equal(words, []string{"-"}))
}

// isCommand reports whether words are a subcommand's name, with at most a run after it.
func isCommand(words []string) bool {
	name := strings.ToLower(words[0])
	c, found := findCommand(name)
	namesCommand := found && !c.hidden || name == "help"
	namesRun := len(words) == 2 && (run.IsID(words[1]) || onlyReferences(words[1:]))
	return namesCommand && (len(words) == 1 || namesRun)
}

// areSeveralIdeas reports whether two quoted phrases are side by side. After a ticket, they are advice on it and do not count.
func areSeveralIdeas(words []string) bool {
	for i := 1; i < len(words); i++ {
		if hasSpace(words[i-1]) && hasSpace(words[i]) {
			return !onlyReferences(words[:1])
		}
	}
	return false
}

// onlyReferences reports whether words name tickets and say nothing else.
func onlyReferences(words []string) bool {
	c := ask.ReadRequest(strings.Join(words, " "), run.Options{}).Command
	return len(c.References) > 0 && c.Text == ""
}

// startRuns carries out a command that makes runs, and watches them to their end unless it is to detach.
func startRuns(ctx context.Context, a *app, c desk.Command, output outputOptions) error {
	reply, err := a.do(ctx, c)
	if err != nil {
		return err
	}
	if output.detach {
		return cmp.Or(a.printAdmissions(c, reply, output), exitForUnadmitted(reply.Admissions))
	}

	progress := a.stdout
	if output.asJSON {
		progress = a.stderr // Standard output is for the JSON, and a gate must still be seen.
	}
	w, err := newWatcher(a, progress)
	if err != nil {
		return err
	}
	views, err := w.watch(ctx, c, reply)
	if output.asJSON {
		return cmp.Or(a.printJSON(oneOrBatch(views, reply.Admissions)), err)
	}
	return err
}

// printAdmissions prints what became of each request, for a caller who does not wait for the runs.
func (a *app) printAdmissions(c desk.Command, reply desk.Reply, output outputOptions) error {
	views := wording.Shell.Views(reply.Runs)
	if output.asJSON {
		err := a.printJSON(oneOrBatch(views, reply.Admissions))
		for _, problem := range wording.Problems(reply.Admissions) {
			fmt.Fprintln(a.stderr, problem)
		}
		return err
	}
	_, err := fmt.Fprintln(a.stdout, wording.Shell.Reply(c, reply))
	if views[0].State != run.Ended || len(reply.Admissions) > 1 {
		fmt.Fprintln(a.stderr, "To follow:", watchHint(views))
	}
	return err
}

// oneOrBatch returns what --json prints: an object for one request, and an array for several,
// even if only one of them got a run.
func oneOrBatch(views []wording.View, admissions []desk.Admission) any {
	if len(admissions) > 1 {
		return views
	}
	return views[0]
}

// exitForUnadmitted returns the error that sets the exit code if some tickets of a batch got no run.
func exitForUnadmitted(admissions []desk.Admission) error {
	var err error
	for _, a := range admissions {
		if a.Fault {
			return exitError(exitFailure)
		}
		if a.Run == "" {
			err = exitError(exitRefused)
		}
	}
	return err
}
