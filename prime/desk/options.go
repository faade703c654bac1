package desk

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/spf13/pflag"

	"feature-factory/prime/run"
	"feature-factory/prime/util/clip"
	"feature-factory/profiles"
)

// A ValueKind is what an option's value is, for a door whose arguments have types.
type ValueKind int

// These are the kinds of value.
const (
	Word     ValueKind = iota
	Count              // a whole number
	BigCount           // a whole number that is often written as 500k or 2M
	Amount             // a number with a fraction
	Switch             // no value at all
)

// A Flag is an option of a command. Its value is stored in a field of a T.
type Flag[T any] struct {
	Name string
	Kind ValueKind
	Help string // with the value's placeholder in backticks
	set  func(*T) setter
}

// An Option is a flag that an asker may give for a run.
type Option = Flag[run.Options]

// Options lists the options of a [Start], in the order that help shows them.
var Options = []Option{
	{
		Name: "repo",
		Kind: Word,
		Help: "work in the repository `NAME`",
		set:  func(o *run.Options) setter { return setOnce(&o.Repo, parseName) },
	},
	{
		Name: "profile",
		Kind: Word,
		Help: "use the run profile `NAME`, such as quick or careful",
		set:  func(o *run.Options) setter { return setOnce(&o.Profile, parseName) },
	},
	modeOption(profiles.Autonomous, "let the run approve its own gates (the default)"),
	modeOption(profiles.Gated, "wait for an answer at each gate: story, brief and pre_pr"),
	modeOption(profiles.Headless, "park the run at its first gate"),
	{
		Name: "base",
		Kind: Word,
		Help: "start from `BRANCH`, and open the pull request against it",
		set:  func(o *run.Options) setter { return setOnce(&o.Base, parseName) },
	},
	{
		Name: "max-retries",
		Kind: Count,
		Help: "allow `N` attempts at each step",
		set:  func(o *run.Options) setter { return setOnce(&o.MaxRetries, profiles.ParseCount) },
	},
	{
		Name: "max-turns",
		Kind: Count,
		Help: "cap the driver's model calls at `N`",
		set:  func(o *run.Options) setter { return setOnce(&o.Budget.Turns, profiles.ParseCount) },
	},
	{
		Name: "max-continuations",
		Kind: Count,
		Help: "nudge an idle driver at most `N` times",
		set:  func(o *run.Options) setter { return setOnce(&o.Budget.Continuations, profiles.ParseCount) },
	},
	{
		Name: "max-tokens",
		Kind: BigCount,
		Help: "cap the driver's tokens at `N`, such as 500k or 2M",
		set:  func(o *run.Options) setter { return setOnce(&o.Budget.Tokens, profiles.ParseCount) },
	},
	{
		Name: "timeout",
		Kind: Word,
		Help: "cap the working `TIME`, such as 90m or 2h",
		set:  func(o *run.Options) setter { return setOnce(&o.Budget.Time, profiles.ParseDuration) },
	},
	{
		Name: "max-cost",
		Kind: Amount,
		Help: "cap the cost in `USD`, specialists included",
		set:  func(o *run.Options) setter { return setOnce(&o.Budget.Cost, profiles.ParseCost) },
	},
	{
		Name: "until",
		Kind: Word,
		Help: "give the result once the pull request has reached this `GOAL`: pr (the default), green or merged",
		set:  func(o *run.Options) setter { return setOnce(&o.Follow.Until, profiles.ParseUntil) },
	},
	{
		Name: "reviewer",
		Kind: Word,
		Help: "have the `PEER` on the mesh review the pull request",
		set:  func(o *run.Options) setter { return setOnce(&o.Follow.Reviewer, parsePeer) },
	},
	{
		Name: "urgent",
		Kind: Switch,
		Help: "go to the head of the queue",
		set:  func(o *run.Options) setter { return switchOn(setOnce(&o.Urgent, strconv.ParseBool)) },
	},
	{
		Name: "after",
		Kind: Word,
		Help: "start only once the pull request of this `RUN` is merged; separate several with commas; none ends the wait",
		set:  func(o *run.Options) setter { return addName(&o.After) },
	},
	{
		Name: "notify",
		Kind: Word,
		Help: "send status at this `LEVEL`: all, phases (the default) or none",
		set:  func(o *run.Options) setter { return setOnce(&o.Notify, parseOneOf(notifyLevels)) },
	},
	{
		Name: "again",
		Kind: Switch,
		Help: "start an idea afresh although it was asked before",
		set:  func(o *run.Options) setter { return switchOn(setOnce(&o.Again, strconv.ParseBool)) },
	},
}

// A setter parses an option's value, and stores it.
type setter = func(string) error

// modeOption returns the switch that chooses a mode, and is named after it.
func modeOption(m profiles.Mode, help string) Option {
	parse := func(string) (profiles.Mode, error) { return m, nil }
	return Option{
		Name: string(m),
		Kind: Switch,
		Help: help,
		set:  func(o *run.Options) setter { return switchOn(setOnce(&o.Mode, parse)) },
	}
}

// Flags returns the options, bound to o. A value that differs from one that o
// already has is an error, so no option silently replaces another.
func Flags(o *run.Options) *pflag.FlagSet { return bind(Options, o) }

func bind[T any](table []Flag[T], into *T) *pflag.FlagSet {
	flags := pflag.NewFlagSet("ask", pflag.ContinueOnError)
	flags.SortFlags = false
	for _, option := range table {
		if option.Kind == Switch {
			flags.BoolFunc(option.Name, option.Help, option.set(into))
		} else {
			flags.Func(option.Name, option.Help, option.set(into))
		}
	}
	return flags
}

// setOnce returns a setter that refuses to replace a field's value with a different one.
func setOnce[T comparable](field *T, parse func(string) (T, error)) setter {
	return func(s string) error {
		var unset T
		v, err := parse(s)
		if err != nil {
			return err
		}
		if *field != unset && *field != v {
			return fmt.Errorf("%q conflicts with %q, which was also given", fmt.Sprint(v), fmt.Sprint(*field))
		}
		*field = v
		return nil
	}
}

// addName returns a setter that adds to a list of names that are separated by commas.
func addName(list *string) setter {
	return func(s string) error {
		name, err := parseName(strings.Trim(s, ", "))
		*list = strings.Trim(*list+","+name, ",")
		return err
	}
}

// switchOn returns a setter for a switch. It refuses a value, as in --urgent=false.
func switchOn(set setter) setter {
	return func(s string) error {
		if s != "true" {
			return errors.New("it takes no value")
		}
		return set(s)
	}
}

func parseName(s string) (string, error) {
	if s == "" || s[0] == '-' || strings.ContainsFunc(s, unicode.IsControl) {
		return "", fmt.Errorf("%q is not a name", s)
	}
	return s, nil
}

func parsePeer(s string) (string, error) {
	if strings.ContainsAny(s, ", ") || len(s) > 64 {
		return "", fmt.Errorf("%q is not the name of one peer", clip.Head(s, 64))
	}
	return parseName(strings.TrimPrefix(s, "@"))
}

var notifyLevels = []run.Notify{run.NotifyAll, run.NotifyPhases, run.NotifyNone}

func parseOneOf[T ~string](values []T) func(string) (T, error) {
	return func(s string) (T, error) {
		if v := T(strings.ToLower(s)); slices.Contains(values, v) {
			return v, nil
		}
		return "", fmt.Errorf("%q is not %s", clip.Head(s, 64), choices(values))
	}
}

// choices lists two values or more, as in "a, b or c".
func choices[T ~string](values []T) string {
	names := make([]string, len(values))
	for i, v := range values {
		names[i] = string(v)
	}
	return strings.Join(names[:len(names)-1], ", ") + " or " + names[len(names)-1]
}
