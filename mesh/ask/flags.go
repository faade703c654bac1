package ask

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/spf13/pflag"

	"feature-factory/prime/desk"
	"feature-factory/prime/run"
	"feature-factory/profiles"
)

// optionName returns the name in a field that is written as an option. Phones
// turn two hyphens into a dash. That may be punctuation, and one hyphen a bullet,
// so these count only before a name that we know.
func optionName(field string) (name string, ok bool) {
	rest, _ := cutFold(field, "--", "—-", "—", "–", "-")
	if first, _ := utf8.DecodeRuneInString(rest); rest == field || !unicode.IsLetter(first) {
		return "", false
	}
	name, _, _ = strings.Cut(rest, "=")
	name = strings.ToLower(strings.TrimRight(name, ",.:;!?"))
	return name, strings.HasPrefix(field, "--") || nearestOption(name) != nil
}

func startsOption(s string) bool {
	field, _ := nextField(s)
	_, ok := optionName(field)
	return ok || field == "--"
}

// nearestOption returns the option that name is, or is a slip for.
func nearestOption(name string) (nearest *pflag.Flag) {
	desk.Flags(new(run.Options)).VisitAll(func(f *pflag.Flag) {
		if oneSlip(name, f.Name) {
			nearest = f
		}
	})
	return nearest
}

// cutOption applies the option that s starts with to o.
func cutOption(s string, o *run.Options) (rest string, err error) {
	field, rest := nextField(s)
	name, _ := optionName(field)
	f := desk.Flags(o).Lookup(name)
	if f == nil {
		if near := nearestOption(name); near != nil {
			return "", fmt.Errorf("unknown option %q. Did you mean --%s? Send the request again", field, near.Name)
		}
		return "", fmt.Errorf("unknown option %q. Send help for the options, or put -- before an idea that starts like one", field)
	}
	_, value, joined := strings.Cut(field, "=")
	if !joined && f.NoOptDefVal != "" {
		value = f.NoOptDefVal
	} else if !joined {
		if startsOption(rest) || trimBlank(rest) == "" {
			placeholder, _ := pflag.UnquoteUsage(f)
			return "", fmt.Errorf("--%s has no value. Write --%[1]s %s", name, placeholder)
		}
		value, rest = nextField(rest)
	}
	if name == "timeout" {
		value, rest = extendTime(value, rest)
	}
	if err := f.Value.Set(bareValue(value)); err != nil {
		return "", fmt.Errorf("--%s: %w. Correct the options and send the request again", name, err)
	}
	return rest, nil
}

func bareValue(s string) string {
	return strings.Trim(strings.TrimRight(s, ",.:;"), "\"'`“”‘’")
}

// extendTime joins the fields of a time such as "90 min" or "1 hour 30 min".
func extendTime(value, rest string) (longest, after string) {
	longest, after = value, rest
	for range 3 {
		if strings.HasPrefix(strings.TrimLeft(rest, " \t\r"), "\n") {
			break
		}
		var field string
		field, rest = nextField(rest)
		value += " " + field
		if _, err := profiles.ParseDuration(bareValue(value)); err == nil {
			longest, after = value, rest
		}
	}
	return longest, after
}

// strayOption returns an option that ends text or its first line, where it
// would be taken for text although it was probably meant.
func strayOption(text string) (field string, found bool) {
	for _, part := range []string{tailOf(text), openingLine(text)} {
		for part != "" {
			field, rest := nextField(part)
			if name, ok := optionName(field); ok && endsWithOption(name, part, rest) {
				return field, true
			}
			part = rest
		}
	}
	return "", false
}

// endsWithOption reports whether only its value and politeness follow the option
// that s starts with. rest is s after the option's name.
func endsWithOption(name, s, rest string) bool {
	const longestValue = 4 // fields, as in "1 hour 30 min"
	for range longestValue {
		_, rest = nextField(rest)
	}
	if !closings.fill(rest) {
		return false
	}
	f := nearestOption(name)
	if f == nil {
		return false
	}
	rest, err := cutOption(s, new(run.Options))
	if err != nil {
		if _, rest = nextField(s); f.NoOptDefVal == "" {
			_, rest = nextField(rest)
		}
	}
	return closings.fill(rest)
}
