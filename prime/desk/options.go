package desk

import (
	"strconv"

	"github.com/spf13/pflag"

	"feature-factory/prime/run"
	"feature-factory/profiles"
)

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
		Name: "label",
		Kind: Word,
		Help: "in place of a request, build each open GitHub issue that has the label `NAME`, unless it has had a run",
		set:  func(o *run.Options) setter { return setOnce(&o.Label, parseLabel) },
	},
	{
		Name: "profile",
		Kind: Word,
		Help: "use the run profile `NAME`, such as quick or careful",
		set:  func(o *run.Options) setter { return setOnce(&o.Profile, parseName) },
	},
	modeOption(profiles.Autonomous, "let the run approve its own gates (the default)"),
	modeOption(profiles.Gated, "wait for an answer at each gate: story, brief and pre_pr"),
	modeOption(profiles.Headless, "end the run at its first gate, for a person to approve and resume later"),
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
		Help: "send an idle driver at most `N` reminders to go on",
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
		Help: "cap the cost in `USD`, of the driver and its subagents together",
		set:  func(o *run.Options) setter { return setOnce(&o.Budget.Cost, profiles.ParseCost) },
	},
	{
		Name: "until",
		Kind: Word,
		Help: "the `GOAL` at which the run ends: pr (the default) once the pull request exists, " +
			"green once its checks pass, which the run repairs if they fail, or merged",
		set: func(o *run.Options) setter { return setOnce(&o.Follow.Until, profiles.ParseUntil) },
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
		Name: "stack",
		Kind: Switch,
		Help: "do not wait for the merge of --after, but build on that run's branch; with several tickets, chain them in order",
		set:  func(o *run.Options) setter { return switchOn(setOnce(&o.Stack, strconv.ParseBool)) },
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

// modeOption returns the switch that chooses a mode, and is named after it.
func modeOption(m profiles.Mode, help string) Option {
	return Option{
		Name: string(m),
		Kind: Switch,
		Help: help,
		set: func(o *run.Options) setter {
			return switchOn(setOnce(&o.Mode, func(string) (profiles.Mode, error) { return m, nil }))
		},
	}
}

// Flags returns the options, bound to o. A value that differs from one that o
// already has is an error, so no option silently replaces another.
func Flags(o *run.Options) *pflag.FlagSet { return bind(Options, o) }

var notifyLevels = []run.Notify{run.NotifyAll, run.NotifyPhases, run.NotifyNone}
