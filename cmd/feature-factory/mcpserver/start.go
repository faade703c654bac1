package mcpserver

import (
	"fmt"
	"strings"

	"github.com/spf13/pflag"

	"feature-factory/mesh/ask"
	"feature-factory/prime/desk"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/profiles"
)

// options are the flags of an ask that start_run takes under their own names.
// It takes the modes as one argument, and has nobody to notify.
func options() []param {
	return []param{
		{name: "repo", kind: text, help: " It may be a path. The default is the repository that this server was started in."},
		{name: "profile", kind: text},
		{name: "base", kind: text},
		{name: "max_retries", kind: integer},
		{name: "max_turns", kind: integer},
		{name: "max_continuations", kind: integer},
		{name: "max_tokens", kind: integer, units: true},
		{name: "timeout", kind: text},
		{name: "max_cost", kind: number},
		{name: "again", kind: boolean},
	}
}

func flagName(p param) string { return strings.ReplaceAll(p.name, "_", "-") }

func startParams() []param {
	flags := ask.Flags(new(run.Options))
	usage := func(name string) string {
		_, usage := pflag.UnquoteUsage(flags.Lookup(name))
		return usage
	}
	request := param{
		name: "request", kind: text, required: true,
		help: "A feature idea, with acceptance criteria, scope limits and known facts; or tickets, such as #42, SHOP-7 or an issue's URL.",
	}
	mode := param{name: "mode", kind: text, choices: []string{string(profiles.Autonomous), string(profiles.Gated), string(profiles.Headless)}}
	for _, m := range mode.choices {
		mode.help = strings.TrimSpace(fmt.Sprintf("%s %s: %s.", mode.help, m, usage(m)))
	}
	params := []param{request, mode}
	for _, p := range options() {
		help := usage(flagName(p))
		p.help = strings.ToUpper(help[:1]) + help[1:] + "." + p.help
		params = append(params, p)
	}
	return params
}

func readStart(args arguments) (desk.Request, error) {
	o := run.Options{Mode: profiles.Mode(args.values["mode"])}
	flags := ask.Flags(&o)
	for _, p := range options() {
		if value := args.values[p.name]; value != "" {
			if err := flags.Lookup(flagName(p)).Value.Set(value); err != nil {
				return desk.Request{}, refusal.New("%s: %v", p.name, err).Then("Correct it and call again.")
			}
		}
	}
	c := ask.ReadRequest(args.values["request"], o)
	if c.Verb == ask.Refused {
		return desk.Request{}, &refusal.Error{Cause: c.Why}
	}
	return desk.Request{Command: c}, nil
}
