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

// optionName returns the name in a field that is written as an option. Phones turn two hyphens
// into a dash. A dash may also be punctuation, and one hyphen a bullet, so those two count only
// before a name that we know.
func optionName(field string) (name string, ok bool) { return flagName(field, nearestOption) }

func flagName(field string, nearest func(string) *pflag.Flag) (name string, ok bool) {
	rest, dashed := cutFold(field, "--", "—-", "—", "–", "-")
	if !dashed || !unicode.IsLetter(firstRune(rest)) {
		return "", false
	}
	name, _, _ = strings.Cut(rest, "=")
	name = strings.ToLower(strings.TrimRight(name, ",.:;!?"))
	return name, strings.HasPrefix(field, "--") || nearest(name) != nil
}

func startsOption(s string) bool {
	field, _ := nextField(s)
	_, ok := optionName(field)
	return ok || field == "--"
}

// nearestOption returns the option that name is, or is one letter away from. It is nil if there is none.
func nearestOption(name string) *pflag.Flag { return nearestIn(desk.Flags(new(run.Options)), name) }

func nearestIn(flags *pflag.FlagSet, name string) (nearest *pflag.Flag) {
	flags.VisitAll(func(f *pflag.Flag) {
		if withinOneTypo(name, f.Name) {
			nearest = f
		}
	})
	return nearest
}

// cutOption applies the option that s starts with to o.
func cutOption(s string, o *run.Options) (rest string, err error) {
	field, _ := nextField(s)
	name, _ := optionName(field)
	f := desk.Flags(o).Lookup(name)
	if f == nil {
		if near := nearestOption(name); near != nil {
			return "", fmt.Errorf("unknown option %q. Did you mean --%s? Send the request again", field, near.Name)
		}
		return "", fmt.Errorf("unknown option %q. Send `help` for the options, or put -- before an idea that starts like one",
			field)
	}
	rest, err = setFlag(f, s)
	if err != nil {
		return "", fmt.Errorf("%w. Correct the options and send the request again", err)
	}
	return rest, nil
}

// setFlag gives f the value that follows its name at the start of s.
func setFlag(f *pflag.Flag, s string) (rest string, err error) {
	field, rest := nextField(s)
	_, value, joined := strings.Cut(field, "=")
	if !joined && f.NoOptDefVal != "" {
		value = f.NoOptDefVal
	} else if !joined {
		if startsOption(rest) || trimBlank(rest) == "" {
			placeholder, _ := pflag.UnquoteUsage(f)
			return "", fmt.Errorf("--%s has no value. Write --%[1]s %s", f.Name, placeholder)
		}
		value, rest = nextValue(rest)
	}
	switch f.Name {
	case "timeout":
		value, rest = extend(value, rest, isDuration)
	case "since", "before":
		value, rest = extend(value, rest, desk.IsTime)
	case "outcome":
		value, rest = extend(value, rest, desk.AreOutcomes)
	case "after":
		value, rest, err = extendRuns(value, rest)
		if err != nil {
			return "", err
		}
	}
	if err := f.Value.Set(bareValue(value)); err != nil {
		return "", fmt.Errorf("--%s: %w", f.Name, err)
	}
	return rest, nil
}

// readFilters reads the filters of a list, and reports whether they are all of s.
func readFilters(s string) (filter desk.Filter, whole bool, err error) {
	flags := desk.FilterFlags(&filter)
	for err == nil && !closings.fill(s) {
		field, rest := nextField(s)
		name, ok := flagName(field, func(name string) *pflag.Flag { return nearestIn(flags, name) })
		_, rest = nextField(rest)
		f := flags.Lookup(name)
		switch {
		case ok && f != nil:
			s, err = setFlag(f, s)
		case ok && (closings.fill(rest) || startsOption(rest)):
			err = fmt.Errorf("unknown filter %q. They are %s", field, desk.FilterNames())
		default: // It is prose, as "List --verbose among the options in the help" is.
			return desk.Filter{}, false, nil
		}
	}
	return filter, err == nil, err
}

const quotes = "\"'`“”‘’"

// nextValue is nextField for a value that may be in quotes, with spaces.
func nextValue(s string) (value, rest string) {
	s = trimStart(s)
	value, rest = nextField(s)
	opening, size := utf8.DecodeRuneInString(s)
	if strings.ContainsRune(quotes, opening) && !strings.ContainsAny(value[size:], quotes) {
		if end := strings.IndexAny(openingLine(rest), quotes); end >= 0 {
			_, rest = nextField(rest[end:])
		}
	}
	return s[:len(s)-len(rest)], rest
}

func unquoted(s string) string { return strings.Trim(s, quotes) }

func bareValue(s string) string { return unquoted(strings.TrimRight(s, ",.:;")) }

// extendRuns joins the fields of a list of runs. After a comma and a space, a
// ticket may as well be the one to build, and to guess wrong would cost a run.
func extendRuns(value, rest string) (names, after string, err error) {
	for strings.HasSuffix(value, ",") {
		field, more := nextField(rest)
		name, named := asRun(bareValue(field))
		if _, ticket := asTicket(name); ticket {
			return "", "", fmt.Errorf("it is not clear whether %s is a run to wait for or the work to build. "+
				"Separate the runs with commas and no spaces, and put no comma before the work, as in: --after 40,41 42", name)
		}
		if !named {
			break
		}
		value += field
		rest = more
	}
	all := strings.Split(bareValue(value), ",")
	for i, name := range all {
		all[i] = unquoted(trimBlank(name))
	}
	return strings.Join(all, ","), rest, nil
}

func isDuration(s string) bool {
	_, err := profiles.ParseDuration(s)
	return err == nil
}

// extend joins the fields of a value such as "90 min" or "1 hour 30 min", as far as they are valid together.
func extend(value, rest string, valid func(string) bool) (longest, after string) {
	longest = value
	after = rest
	for range 3 {
		if next := strings.TrimLeft(rest, " \t\r"); next == "" || next[0] == '\n' {
			break
		}
		var field string
		field, rest = nextField(rest)
		value += " " + field
		if valid(bareValue(value)) {
			longest = value
			after = rest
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
	const longestValue = 4 // "1 hour 30 min" has four fields.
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
		_, rest = nextField(s)
		if f.NoOptDefVal == "" {
			_, rest = nextField(rest)
		}
	}
	return closings.fill(rest)
}
