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

func paramName(o desk.Option) string { return strings.ReplaceAll(o.Name, "-", "_") }

func startParams(row desk.Row) []param {
	mode := param{name: "mode", kind: text}
	for _, o := range desk.Options {
		if isMode(o) {
			mode.choices, mode.help = append(mode.choices, o.Name), strings.TrimSpace(fmt.Sprintf("%s %s: %s.", mode.help, o.Name, o.Help))
		}
	}
	params := []param{{name: "request", kind: text, required: true, help: row.Tool.Operand}, mode}
	kinds := map[desk.ValueKind]kind{desk.Word: text, desk.Count: integer, desk.BigCount: integer, desk.Amount: number, desk.Switch: boolean}
	for _, o := range startOptions() {
		help := strings.ToUpper(o.Help[:1]) + strings.ReplaceAll(o.Help[1:], "`", "") + "."
		if o.Name == "repo" {
			help += " It may be a path. The default is the repository that this server was started in."
		}
		params = append(params, param{name: paramName(o), kind: kinds[o.Kind], units: o.Kind == desk.BigCount, help: help})
	}
	return params
}

func readStart(args arguments) (desk.Command, error) {
	options := run.Options{Mode: profiles.Mode(args.values["mode"])}
	flags := desk.Flags(&options)
	for _, o := range startOptions() {
		if value := args.values[paramName(o)]; value != "" {
			if err := flags.Lookup(o.Name).Value.Set(value); err != nil {
				return desk.Command{}, refusal.New("%s: %v", paramName(o), err).Then("Correct it and call again.")
			}
		}
	}
	c := ask.ReadRequest(args.values["request"], options)
	if c.Verb == desk.Garbled {
		return desk.Command{}, &refusal.Error{Cause: c.Why}
	}
	return c, nil
}
