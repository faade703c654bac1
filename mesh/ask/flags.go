package ask

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/spf13/pflag"

	"feature-factory/prime/run"
	"feature-factory/profiles"
)

// Flags returns the options of an ask, bound to o. A value that differs from one
// that o already has is an error, so no option silently replaces another.
func Flags(o *run.Options) *pflag.FlagSet {
	fs := pflag.NewFlagSet("ask", pflag.ContinueOnError)
	fs.SortFlags = false
	mode := func(m profiles.Mode, usage string) {
		fs.BoolFunc(string(m), usage, switchOn(setOnce(&o.Mode, func(string) (profiles.Mode, error) { return m, nil })))
	}
	fs.Func("repo", "work in the repository `NAME`", setOnce(&o.Repo, parseName))
	fs.Func("profile", "use the run profile `NAME`, such as quick or careful", setOnce(&o.Profile, parseName))
	mode(profiles.Autonomous, "let the run approve its own gates (the default)")
	mode(profiles.Gated, "wait for an answer at each gate: story, brief and pre_pr")
	mode(profiles.Headless, "park the run at its first gate")
	fs.Func("base", "start from `BRANCH`, and open the pull request against it", setOnce(&o.Base, parseName))
	fs.Func("max-retries", "allow `N` attempts at each step", setOnce(&o.MaxRetries, profiles.ParseCount))
	fs.Func("max-turns", "cap the driver's model calls at `N`", setOnce(&o.Budget.Turns, profiles.ParseCount))
	fs.Func("max-continuations", "nudge an idle driver at most `N` times", setOnce(&o.Budget.Continuations, profiles.ParseCount))
	fs.Func("max-tokens", "cap the driver's tokens at `N`, such as 500k or 2M", setOnce(&o.Budget.Tokens, profiles.ParseCount))
	fs.Func("timeout", "cap the working `TIME`, such as 90m or 2h", setOnce(&o.Budget.Time, profiles.ParseDuration))
	fs.Func("max-cost", "cap the cost in `USD`, specialists included", setOnce(&o.Budget.Cost, profiles.ParseCost))
	fs.Func("notify", "send status at this `LEVEL`: all, phases (the default) or none", setOnce(&o.Notify, parseNotify))
	fs.BoolFunc("again", "start an idea afresh although it was asked before", switchOn(setOnce(&o.Again, strconv.ParseBool)))
	return fs
}

func setOnce[T comparable](field *T, parse func(string) (T, error)) func(string) error {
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

func switchOn(set func(string) error) func(string) error {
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

func parseNotify(s string) (run.Notify, error) {
	level := run.Notify(strings.ToLower(s))
	if !slices.Contains([]run.Notify{run.NotifyAll, run.NotifyPhases, run.NotifyNone}, level) {
		return "", fmt.Errorf("%q is not all, phases or none", s)
	}
	return level, nil
}

// optionName returns the name in a field that is written as an option. Phones
// turn two hyphens into a dash. One hyphen may be a bullet, so it counts only
// before a name that we know.
func optionName(field string) (name string, ok bool) {
	rest, _ := cutFold(field, "--", "—-", "—", "–", "-")
	if first, _ := utf8.DecodeRuneInString(rest); rest == field || !unicode.IsLetter(first) {
		return "", false
	}
	name, _, _ = strings.Cut(rest, "=")
	name = strings.ToLower(strings.TrimRight(name, ",.:;!?"))
	return name, len(field)-len(rest) > 1 || nearestOption(name) != nil
}

func startsOption(s string) bool {
	field, _ := nextField(s)
	_, ok := optionName(field)
	return ok || field == "--"
}

// nearestOption returns the option that name is, or is a slip for.
func nearestOption(name string) (nearest *pflag.Flag) {
	Flags(new(run.Options)).VisitAll(func(f *pflag.Flag) {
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
	f := Flags(o).Lookup(name)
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

// endsWithOption reports whether only its value and courtesies follow the option
// that s starts with. rest is s after the option's name.
func endsWithOption(name, s, rest string) bool {
	const longestValue = 4 // fields, as in "1 hour 30 min"
	for range longestValue {
		_, rest = nextField(rest)
	}
	if !onlyTerms(rest, courtesy) {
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
	return onlyTerms(rest, courtesy)
}
