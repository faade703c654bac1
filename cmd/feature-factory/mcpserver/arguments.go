package mcpserver

import (
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/mark3labs/mcp-go/mcp"

	"feature-factory/prime/redact"
	"feature-factory/prime/refusal"
)

// A kind is a type in JSON Schema.
type kind string

const (
	text    kind = "string"
	integer kind = "integer"
	number  kind = "number"
	boolean kind = "boolean"
	array   kind = "array"
	object  kind = "object"
)

// A param declares one argument of a tool, for its schema and for its validation.
type param struct {
	name     string
	kind     kind
	help     string
	required bool
	choices  []string
	units    bool // It is a number that may also be given as text with a unit, such as "2M".
}

func (p param) schema() map[string]any {
	schema := map[string]any{"description": p.help}
	if p.units {
		schema["anyOf"] = []map[string]kind{{"type": p.kind}, {"type": text}}
	} else {
		schema["type"] = p.kind
	}
	if p.choices != nil {
		schema["enum"] = p.choices
	}
	return schema
}

// arguments are those of one call, each as it would be typed on a command line.
// One that was left out, null, blank or false is "". None has credentials in a URL.
type arguments struct {
	values   map[string]string
	progress mcp.ProgressToken // It is nil unless the caller wants to hear of progress.
}

// bind checks a call against params. mcp-go's validator would refuse what models
// often send, such as null for an optional argument or "Gated", and it names no fix.
func bind(params []param, req mcp.CallToolRequest) (arguments, error) {
	args := arguments{values: map[string]string{}}
	if req.Params.Meta != nil {
		args.progress = req.Params.Meta.ProgressToken
	}
	raw := []byte(req.Params.RawArguments)
	if !utf8.Valid(raw) { // The raw bytes are checked, because decoding has replaced any that were invalid.
		return args, refusal.New("the arguments are not UTF-8 text, so nothing was done").Then("Send them as UTF-8.")
	}
	if quoted, ok := req.Params.Arguments.(string); ok { // Some clients pass on a model's JSON as a string.
		raw = []byte(quoted)
	}
	var names []string
	for _, p := range params {
		names = append(names, p.name)
	}
	takes := req.Params.Name + " takes: " + strings.Join(names, ", ")
	var given map[string]any
	if len(raw) > 0 && json.Unmarshal(raw, &given) != nil {
		return args, refusal.New("the arguments are not a JSON object").Then("%s.", takes)
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if !slices.Contains(names, name) {
			return args, refusal.New("unknown argument %q, so nothing was done", name).Then("%s.", takes)
		}
	}
	for _, p := range params {
		value, err := p.read(given[p.name])
		if err != nil {
			return args, err
		}
		args.values[p.name] = value
	}
	return args, nil
}

// booleans holds the spellings of a boolean that have one reading, each with its value as an argument.
var booleans = map[string]string{"true": "true", "1": "true", "false": "", "0": "", "": ""}

// asText returns a JSON value as it would be typed on a command line, and whether the parameter can take it.
func (p param) asText(given any) (value string, fits bool) {
	switch v := given.(type) {
	case nil:
		return "", true
	case string: // A number in quotes is left to its parser.
		return strings.TrimSpace(strings.TrimPrefix(redact.URLs(v), "\ufeff")), true
	case float64:
		// Where text is wanted, only a ticket's kind of number is surely what was meant: 1.10 arrives as 1.1.
		isTicketNumber := v == math.Trunc(v) && v >= 1 && v < 1<<53
		return strconv.FormatFloat(v, 'f', -1, 64), p.kind != text || isTicketNumber
	case bool:
		return strconv.FormatBool(v), p.kind == boolean
	default:
		return "", false
	}
}

// read checks the JSON value that was given for the parameter, and returns it as an argument.
func (p param) read(given any) (string, error) {
	value, fits := p.asText(given)
	if fits && p.kind == boolean {
		value, fits = booleans[strings.ToLower(value)]
	}
	switch {
	case !fits:
		return "", refusal.New("%s must be a JSON %s", p.name, p.kind).Then("%s", p.help)
	case value == "" && p.required:
		return "", refusal.New("%s is missing", p.name).Then("%s", p.help)
	case value == "" || p.choices == nil:
		return value, nil
	case !slices.Contains(p.choices, strings.ToLower(value)):
		return "", refusal.New("%s cannot be %q", p.name, value).Then("Use one of: %s.", strings.Join(p.choices, ", "))
	}
	return strings.ToLower(value), nil
}

// wholeNumber returns the named argument, which must be at least minimum. If it was left out, it returns fallback.
func (a arguments) wholeNumber(name string, minimum, fallback int) (int, error) {
	value := a.values[name]
	if value == "" {
		return fallback, nil
	}
	n, err := strconv.Atoi(value)
	if err != nil || n < minimum {
		return 0, refusal.New("%s cannot be %q", name, value).Then("Give a whole number from %d, or leave it out.", minimum)
	}
	return n, nil
}
