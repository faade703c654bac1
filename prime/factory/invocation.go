package factory

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"feature-factory/prime/redact"
	"feature-factory/prime/util/lazy"
	"feature-factory/profiles"
)

// Skill names the Prime skill that drives a run.
const Skill = "feature"

const validID lazy.Regexp = `^[a-z0-9]([a-z0-9._-]*[a-z0-9])?$`

// An Invocation is the skill's command line.
type Invocation struct {
	Mode       profiles.Mode
	Base       string
	MaxRetries int    // zero leaves it to the repository
	Request    string // the skill stops reading options at its first word
}

// Prompt returns the message that starts the run, and that resumes it.
func (in Invocation) Prompt() string {
	words := []string{"/skill:" + Skill}
	if in.Mode != profiles.Gated {
		words = append(words, "--"+string(in.Mode))
	}
	words = append(words, "--base", in.Base)
	if in.MaxRetries > 0 {
		words = append(words, "--max-retries", strconv.Itoa(in.MaxRetries))
	}
	return strings.Join(append(words, in.Request), " ")
}

// ParseInvocation reads arguments as the skill would, and refuses what the
// skill would refuse only after a model had been paid to read them. It drops
// the credentials in URLs.
func ParseInvocation(args string) (Invocation, error) {
	in := Invocation{Mode: profiles.Gated}
	args = redact.URLs(args)
	for {
		option, rest := cutWord(args)
		switch option {
		case "--background":
			return in, errors.New("--background is not supported: a launched run is already detached")
		case "--autonomous", "--headless":
			mode := profiles.Mode(option[2:])
			if in.Mode != profiles.Gated && in.Mode != mode {
				return in, errors.New("--autonomous and --headless conflict; choose one")
			}
			in.Mode = mode
		case "--base", "--max-retries":
			var value string
			value, rest = cutWord(rest)
			if err := in.set(option, value); err != nil {
				return in, err
			}
		case "":
			return in, errors.New("the request is missing")
		default:
			in.Request = strings.TrimSpace(args)
			return in, nil
		}
		args = rest
	}
}

func (in *Invocation) set(option, value string) error {
	switch {
	case value == "":
		return fmt.Errorf("%s needs a value", option)
	case option == "--base" && in.Base != "", option == "--max-retries" && in.MaxRetries != 0:
		return fmt.Errorf("%s is given twice", option)
	case option == "--base":
		in.Base = value
		return nil
	}
	n, err := strconv.ParseUint(value, 10, 53)
	if err != nil || n == 0 {
		return fmt.Errorf("--max-retries must be a positive integer, not %q", value)
	}
	in.MaxRetries = int(n)
	return nil
}

func cutWord(s string) (word, rest string) {
	s = strings.TrimSpace(s)
	if i := strings.IndexFunc(s, unicode.IsSpace); i >= 0 {
		return s[:i], s[i:]
	}
	return s, ""
}

// PredictID returns the id that the driver should derive from a request that
// it gets as written, with branch checked out. It returns "" where the driver
// will refuse. Only a resolver can make it wrong.
func PredictID(request, branch string) string {
	if ref, ok := ParseReference(request); ok {
		return ref.ID
	}
	for _, text := range []string{request, branch} {
		if keys := ticketKeys(text); len(keys) == 1 {
			return keys[0]
		} else if len(keys) > 1 {
			return ""
		}
	}
	slug := strings.Join(strings.FieldsFunc(fold(request), func(r rune) bool { return !isAlnum(r) }), "-")
	if len(slug) > 250 {
		return ""
	}
	return slug
}

// ticketKeys lists the distinct tokens of the form abc-123, in lower case.
func ticketKeys(text string) []string {
	var keys []string
	for token := range strings.FieldsFuncSeq(text, func(r rune) bool { return r != '-' && !isAlnum(r) }) {
		parts := strings.Split(strings.ToLower(token), "-")
		for i := 1; i < len(parts); i++ {
			name, number := parts[i-1], parts[i]
			startsWithLetter := name != "" && name[0] >= 'a'
			isNumber := number != "" && number[0] != '0' && strings.Trim(number, "0123456789") == ""
			if startsWithLetter && isNumber {
				keys = append(keys, name+"-"+number)
			}
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

func isAlnum(r rune) bool { return r < unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r)) }

// fold lowers the case and takes the accents off.
func fold(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Mn, r) {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFKD.String(s))
}
