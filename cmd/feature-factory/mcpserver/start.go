package mcpserver

import (
	"fmt"
	"slices"
	"strings"

	"feature-factory/mesh/ask"
	"feature-factory/prime/desk"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/profiles"
)

// startOptions returns the options that start_run takes under their own names.
// It takes the modes as one argument, and has nobody to notify.
func startOptions() []desk.Option {
	return slices.DeleteFunc(slices.Clone(desk.Options), func(o desk.Option) bool { return o.Name == "notify" || isMode(o) })
}

func isMode(o desk.Option) bool { return slices.Contains(profiles.Modes, profiles.Mode(o.Name)) }

func startParams(row desk.Row) []param {
	mode := param{name: "mode", kind: text}
	for _, o := range desk.Options {
		if isMode(o) {
			mode.choices = append(mode.choices, o.Name)
			mode.help = strings.TrimSpace(fmt.Sprintf("%s %s: %s.", mode.help, o.Name, o.Help))
		}
	}
	request := param{name: "request", kind: text, help: row.Tool.Operand + " It is required without label."}
	params := append([]param{request, mode}, flagParams(startOptions())...)
	repo := slices.IndexFunc(params, func(p param) bool { return p.name == "repo" })
	params[repo].help += " It may be a path. The default is the repository that this server was started in."
	return params
}

func readStart(args arguments) (desk.Command, error) {
	options := run.Options{Mode: profiles.Mode(args.values["mode"])}
	if err := setFlags(startOptions(), desk.Flags(&options), args); err != nil {
		return desk.Command{}, err
	}
	if args.values["request"] == "" && options.Label == "" {
		return desk.Command{}, refusal.New("request is missing").Then("Give a feature idea or tickets in it, or else give label.")
	}
	request := ask.ReadRequest(args.values["request"], options)
	return request.Command, request.Err()
}
