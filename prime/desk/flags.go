package desk

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/spf13/pflag"

	"feature-factory/prime/run"
	"feature-factory/prime/util/clip"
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

// A setter parses an option's value, and stores it.
type setter = func(string) error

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

func parseLabel(s string) (string, error) { return s, run.CheckLabel(s) }

func parsePeer(s string) (string, error) {
	if strings.ContainsAny(s, ", ") || len(s) > 64 {
		return "", fmt.Errorf("%q is not the name of one peer", clip.Head(s, 64))
	}
	return parseName(strings.TrimPrefix(s, "@"))
}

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
