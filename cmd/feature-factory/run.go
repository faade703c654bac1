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
		name: row.Name, usage: "[options] <ticket... | idea | ->", summary: row.Summary + ", and follow its run", text: true,
		examples: []string{
			"run " + row.Example,
			"run 42 --gated --max-cost 20",
			"run --detach SHOP-42 SHOP-43",
			"run --json - < request.md",
		},
		setup: func(flags *pflag.FlagSet) action {
			var options run.Options
			flags.AddFlagSet(desk.Flags(&options))
			flags.Lookup("repo").Usage = "work in the repository at this path, or served as `NAME` (default: this one)"
			detach := detachFlag(flags)
			asJSON := jsonFlag(flags)
			return func(ctx context.Context, a *app, args []string) error {
				words, err := requestWords(flags, args)
				if err != nil {
					return err
				}
				if flags.ArgsLenAtDash() < 0 && isCommand(words) {
					return usagef("did you mean `feature-factory %s`? To build a feature of that name, put -- before it", strings.Join(words, " "))
				}
				if flags.ArgsLenAtDash() < 0 && areSeveralIdeas(words) {
					return usagef("these read as several requests, which would become one run. Ask for each by itself, or put one request in one pair of quotes")
				}
				text, err := a.text(ctx, words)
				if err != nil {
					return err
				}
				if flags.ArgsLenAtDash() >= 0 {
					text = "-- " + text
				}
				request := ask.ReadRequest(text, options)
				if err := request.Err(); err != nil {
					return err
				}
				return startRuns(ctx, a, request.Command, *detach, *asJSON)
			}
		},
	}
}

func detachFlag(flags *pflag.FlagSet) *bool {
	return flags.Bool("detach", false, "return as soon as the run is admitted")
}

// requestWords returns the words of the request that args start with, having
// parsed the options that follow its references or its closing quote.
func requestWords(flags *pflag.FlagSet, args []string) (words []string, err error) {
	for len(args) > 0 && flags.ArgsLenAtDash() < 0 {
		if len(words) > 0 && strings.HasPrefix(args[0], "-") && (onlyReferences(words) || slices.Equal(words, []string{"-"})) {
			if args, err = parseLeading(flags, args); err != nil {
				return nil, badOption(err)
			}
			if len(args) == 0 {
				break
			}
			if words[0] == "-" {
				return nil, usagef("the request comes from standard input, so %q cannot follow", args[0])
			}
			words[len(words)-1] += "," // as on the mesh, an option ends a reference
		}
		words, args = append(words, args[0]), args[1:]
	}
	words = append(words, args...)
	if len(words) == 0 {
		return nil, usagef("there is no request. Give a ticket, an idea, or - for standard input. In a shell, write #42 as 42")
	}
	switches, rest := splitSwitches(flags, words)
	switch last := words[len(words)-1]; {
	case len(switches) == 0 || flags.ArgsLenAtDash() >= 0:
		return words, nil
	case len(rest) == 1 || hasSpace(rest[0]):
		return rest, badOption(flags.Parse(switches))
	case isSwitch(flags, last):
		return nil, refusal.New("%q comes after the text, where it would have no effect", last).Then("Put options first, or put the idea in quotes.")
	}
	return words, nil
}

// isCommand reports whether words are a subcommand's name, with at most a run after it.
func isCommand(words []string) bool {
	name := strings.ToLower(words[0])
	c, found := findCommand(name)
	return (found && !c.hidden || name == "help") && (len(words) == 1 || len(words) == 2 && (run.IsID(words[1]) || onlyReferences(words[1:])))
}

// areSeveralIdeas reports whether two quoted phrases stand side by side, and are no steer after a ticket.
func areSeveralIdeas(words []string) bool {
	for i := 1; i < len(words); i++ {
		if hasSpace(words[i-1]) && hasSpace(words[i]) {
			return !onlyReferences(words[:1])
		}
	}
	return false
}

func onlyReferences(words []string) bool {
	c := ask.ReadRequest(strings.Join(words, " "), run.Options{}).Command
	return len(c.References) > 0 && c.Text == ""
}

func startRuns(ctx context.Context, a *app, c desk.Command, detach, asJSON bool) error {
	_, reply, err := a.do(ctx, c)
	if err != nil {
		return err
	}
	views, batch := wording.Shell.Views(reply.Runs), len(reply.Admissions) > 1
	if !detach {
		out := a.stdout
		if asJSON {
			out = a.stderr // a gate must still be seen
		}
		f, err := newFollower(a, out)
		if err != nil {
			return err
		}
		if views, err = f.follow(ctx, c, reply); asJSON {
			err = cmp.Or(a.printRuns(views, batch), err)
		}
		return err
	}

	if asJSON {
		err = a.printRuns(views, batch)
		for _, problem := range wording.Problems(reply.Admissions) {
			fmt.Fprintln(a.stderr, problem)
		}
	} else if _, err = fmt.Fprintln(a.stdout, wording.Shell.Reply(c, reply)); views[0].State != run.Ended || batch {
		fmt.Fprintln(a.stderr, "To follow:", watchHint(views))
	}
	return cmp.Or(err, unadmitted(reply.Admissions))
}

// unadmitted returns how to exit if some references of a batch have no run.
func unadmitted(admissions []desk.Admission) (err error) {
	for _, a := range admissions {
		if a.Fault {
			return exitError(exitFailure)
		} else if a.Run == "" {
			err = exitError(exitRefused)
		}
	}
	return err
}
