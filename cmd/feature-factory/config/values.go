package config

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"feature-factory/mesh/repowire"
	"feature-factory/prime/factory"
	"feature-factory/prime/redact"
	"feature-factory/prime/run"
	"feature-factory/profiles"
)

// Each function in this file parses one kind of value. Its error says what to write instead.

var errEmpty = errors.New("the value is empty: fill it in or remove it")

func text(s string) (string, error) {
	if s = strings.TrimSpace(s); s == "" {
		return "", errEmpty
	}
	if strings.Contains(s, "\x00") { // No path, argument or variable can hold one.
		return "", errors.New(`the value has a NUL character, as "\0" gives: put it in single quotes`)
	}
	return s, nil
}

// word reads one word. It refuses "a, b", which would otherwise pass for one name that nobody has.
func word(s string) (string, error) {
	s, err := text(s)
	if strings.ContainsFunc(s, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
		return "", fmt.Errorf("%q is not one word: where several are allowed, write [a, b]", s)
	}
	return s, err
}

// peer reads a peer's name, with or without its @.
func peer(s string) (string, error) {
	return word(strings.TrimPrefix(strings.TrimSpace(s), "@"))
}

// MeshName returns s if the mesh accepts it as the name of a peer or a circle.
func MeshName(s string) (string, error) {
	s, err := text(s)
	if err == nil && !regexp.MustCompile(`^[a-zA-Z0-9._-]{1,64}$`).MatchString(s) {
		return "", fmt.Errorf("%q: a name or a circle has at most 64 letters, digits, dots, hyphens and underscores", s)
	}
	return s, err
}

func ownName(s string) (string, error) {
	s, err := peer(s)
	if err != nil {
		return "", err
	}
	return MeshName(s)
}

// oneOf returns the choice that s names, in any letter case.
func oneOf(s, kind string, choices []string) (string, error) {
	s = strings.TrimSpace(s)
	for _, choice := range choices {
		if strings.EqualFold(s, choice) {
			return choice, nil
		}
	}
	return "", fmt.Errorf("unknown %s %q: use one of %s", kind, s, strings.Join(choices, ", "))
}

func slots(s string) (int, error) {
	n, err := strconv.Atoi(strings.TrimSpace(s))
	if err != nil || n < 1 {
		return 0, fmt.Errorf("%q is not a positive whole number such as 2", s)
	}
	return n, nil
}

// costCap reads an amount, or "none", which lifts the cap. Only the operator may do that, so an ask has no such word.
func costCap(s string) (float64, error) {
	if strings.EqualFold(strings.TrimSpace(s), "none") {
		return profiles.NoCostCap, nil
	}
	cost, err := profiles.ParseCost(s)
	if err != nil {
		return 0, fmt.Errorf("%w; for no cap, write none", err)
	}
	return cost, nil
}

// tokenCap reads a count, or "none", which lifts the cap.
func tokenCap(s string) (int, error) {
	if strings.EqualFold(strings.TrimSpace(s), "none") {
		return -1, nil
	}
	count, err := profiles.ParseCount(s)
	if err != nil {
		return 0, fmt.Errorf("%w; for no cap, write none", err)
	}
	return count, nil
}

func mode(s string) (profiles.Mode, error) {
	m, err := oneOf(s, "mode", []string{string(profiles.Autonomous), string(profiles.Gated), string(profiles.Headless)})
	return profiles.Mode(m), err
}

func thinking(s string) (string, error) { return oneOf(s, "level", profiles.ThinkingLevels) }

func model(s string) (string, error) {
	s, err := word(s)
	if err != nil {
		return "", err
	}
	if provider, id, _ := strings.Cut(s, "/"); provider == "" || id == "" {
		return "", fmt.Errorf("%q is not a model: write provider/id", s)
	}
	return s, nil
}

// meshURL reads the address of repowire's daemon. It does not quote a bad one, which may hold a password.
func meshURL(s string) (string, error) {
	s = strings.TrimSpace(s)
	u, err := url.Parse(s)
	if err != nil || u.Host == "" || !slices.Contains([]string{"http", "https", "ws", "wss"}, u.Scheme) {
		return "", errors.New("expected a URL such as http://127.0.0.1:8377")
	}
	// The mesh's client has rules of its own, and here a breach of them gets a line number.
	_, err = repowire.Discover(s, func(string) string { return "" })
	return s, err
}

// path makes s absolute. A relative path starts at the file that names it.
func (r *reader) path(s string) (string, error) {
	s, err := text(s)
	if err != nil {
		return "", err
	}
	s = profiles.ExpandHome(s, os.Getenv("HOME"))
	if strings.HasPrefix(s, "~") || strings.HasPrefix(s, "$") {
		return "", fmt.Errorf("%q: only ~/ is expanded, so write the path in full", s)
	}
	if !filepath.IsAbs(s) {
		s = filepath.Join(filepath.Dir(r.file), s)
	}
	return filepath.Abs(s)
}

// executable reads a program's path, or a bare name that is left to be found on PATH.
func (r *reader) executable(s string) (string, error) {
	if strings.Contains(s, "/") {
		return r.path(s)
	}
	return word(s)
}

// isAddress reports whether git would take s for the address of a remote, and not for a folder.
func isAddress(s string) bool {
	before, _, found := strings.Cut(s, ":")
	return found && !strings.Contains(before, "/")
}

// checkout reads the path of a repository. It does not quote an address, which may hold a password.
func (r *reader) checkout(s string) (string, error) {
	if isAddress(s) {
		return "", errors.New("this is an address: write url in place of path")
	}
	return r.path(s)
}

// remote reads what git can clone. It does not quote a bad value, which may hold a password.
func (r *reader) remote(s string) (string, error) {
	s, err := text(s)
	if err != nil {
		return "", err
	}
	if !isAddress(s) && strings.ContainsAny(s[:1], "/~.") {
		return r.path(s)
	}
	s = strings.TrimRight(s, "/")
	remote := factory.ParseRemote("", s)
	namesProgram := strings.HasPrefix(remote.Repo, ":") // After two colons, as in ext::sh, git expects a program to run.
	hosted := remote.Host != "" && remote.Repo != "" && !namesProgram
	switch {
	case redact.URLs(s) != s:
		return "", errors.New("it has credentials in it: take them out, and put a token in the env file")
	case !hosted && !strings.HasPrefix(s, "file:///"), strings.HasPrefix(s, "-"), strings.ContainsFunc(s, unicode.IsSpace):
		return "", errors.New("expected one address, such as git@github.com:example/shop.git or https://github.com/example/shop")
	}
	return s, nil
}

func yesOrNo(s string) (bool, error) {
	switch strings.ToLower(s) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off":
		return false, nil
	}
	return false, fmt.Errorf("%q is not true or false", s)
}

// isSwitch reports whether a value reads as turning its key on or off, and so is not meant as a name or a command.
func isSwitch(s string) bool {
	_, err := yesOrNo(s)
	return err == nil || strings.EqualFold(s, "none")
}

func label(s string) (string, error) {
	if isSwitch(s) {
		return "", fmt.Errorf("%q does not name a label: write its name, such as factory, or remove the key to turn it off", s)
	}
	return s, run.CheckLabel(s)
}

func onOrOff(s string) (profiles.Switch, error) {
	on, err := yesOrNo(s)
	if on {
		return profiles.On, nil
	}
	return profiles.Off, err
}
