package mcpserver

import (
	"strings"

	"github.com/spf13/pflag"

	"feature-factory/prime/desk"
	"feature-factory/prime/refusal"
)

func paramName(flag string) string { return strings.ReplaceAll(flag, "-", "_") }

// kinds holds the JSON type of each kind of flag.
var kinds = map[desk.ValueKind]kind{
	desk.Word:     text,
	desk.Count:    integer,
	desk.BigCount: integer,
	desk.Amount:   number,
	desk.Switch:   boolean,
}

// flagParams returns a parameter for each of a table's flags.
func flagParams[T any](table []desk.Flag[T]) (params []param) {
	for _, f := range table {
		help := strings.ToUpper(f.Help[:1]) + strings.ReplaceAll(f.Help[1:], "`", "") + "."
		params = append(params, param{name: paramName(f.Name), kind: kinds[f.Kind], units: f.Kind == desk.BigCount, help: help})
	}
	return params
}

// setFlags gives a table's flags the values of their arguments.
func setFlags[T any](table []desk.Flag[T], flags *pflag.FlagSet, args arguments) error {
	for _, f := range table {
		if value := args.values[paramName(f.Name)]; value != "" {
			if err := flags.Lookup(f.Name).Value.Set(value); err != nil {
				return refusal.New("%s: %v", paramName(f.Name), err).Then("Correct it and call again.")
			}
		}
	}
	return nil
}
