package main

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/spf13/pflag"
	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"feature-factory/prime/redact"
	"feature-factory/prime/refusal"
)

// maxStdin is how many bytes of standard input are read. It is far more than a request
// may have, so that the refusal of a long one can give its real size.
const maxStdin = 16 << 20

// parseLeading parses the options that args start with, and returns the rest.
func parseLeading(flags *pflag.FlagSet, args []string) ([]string, error) {
	// Quoted text may begin like an option, as a list's bullet does.
	end := slices.IndexFunc(args, func(arg string) bool {
		name, _, _ := strings.Cut(arg, "=")
		return strings.HasPrefix(name, "-") && hasSpace(name)
	})
	if end < 0 {
		end = len(args)
	}
	flags.SetInterspersed(false)
	err := flags.Parse(args[:end:end])
	return slices.Concat(flags.Args(), args[end:]), err
}

// sawDashes reports whether the options that have been parsed ended with --, after which everything is text.
func sawDashes(flags *pflag.FlagSet) bool { return flags.ArgsLenAtDash() >= 0 }

// withoutCredentials returns arguments that are safe to send on, and to quote in an error.
func withoutCredentials(args []string) []string {
	clean := make([]string, len(args))
	for i, arg := range args {
		clean[i] = redact.URLs(arg)
	}
	return clean
}

func hasSpace(s string) bool { return strings.ContainsFunc(s, unicode.IsSpace) }

// isSwitch reports whether arg is an option of the command line itself, which the mesh does not have.
func isSwitch(flags *pflag.FlagSet, arg string) bool {
	switch arg {
	case "--help", "-h":
		return true
	case "--json", "--detach":
		return flags.Lookup(strings.TrimPrefix(arg, "--")) != nil
	default:
		return false
	}
}

// splitSwitches sorts args into those that [isSwitch] accepts and the rest.
func splitSwitches(flags *pflag.FlagSet, args []string) (switches, words []string) {
	for _, arg := range args {
		if isSwitch(flags, arg) {
			switches = append(switches, arg)
		} else {
			words = append(words, arg)
		}
	}
	return switches, words
}

// text joins words, or reads standard input if they are a lone "-".
func (a *app) text(ctx context.Context, words []string) (string, error) {
	if !slices.Equal(words, []string{"-"}) {
		return strings.Join(words, " "), nil
	}
	var data []byte
	read := make(chan error, 1)
	go func() { // A read cannot be cancelled, and Ctrl-C must be heard meanwhile.
		var err error
		decoded := transform.NewReader(io.LimitReader(a.stdin, maxStdin), textunicode.BOMOverride(transform.Nop))
		data, err = io.ReadAll(decoded)
		read <- err
	}()
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case err := <-read:
		if err != nil {
			return "", fmt.Errorf("read standard input: %w", err)
		}
		text := string(data)
		return strings.ReplaceAll(redact.URLs(text), "\r\n", "\n"), checkUTF8("standard input", text)
	}
}

// checkUTF8 refuses text in another encoding, whose bytes JSON would replace on
// their way to the service. A NUL is how UTF-16 shows when it has no byte order mark.
func checkUTF8(what, text string) error {
	if utf8.ValidString(text) && !strings.Contains(text, "\x00") {
		return nil
	}
	return refusal.New("%s is not UTF-8 text", what).Then("Convert it, as with `iconv -f WINDOWS-1252 -t UTF-8`, and try again.")
}

// withoutArguments returns the action of a command that takes only options. hint ends the message that says so.
func withoutArguments(hint string, do func(context.Context, *app) error) action {
	return func(ctx context.Context, a *app, args []string) error {
		if len(args) > 0 {
			return usagef("it takes no arguments%s", hint)
		}
		return do(ctx, a)
	}
}

// runArg returns the one run that args name.
func runArg(args []string) (string, error) {
	switch {
	case len(args) == 0 || strings.TrimSpace(args[0]) == "":
		return "", usagef("name a run by its id or its ticket; `feature-factory list` shows them. In a shell, write #42 as 42")
	case len(args) > 1:
		return "", usagef("it takes one run, and %q follows", args[1])
	}
	return args[0], nil
}

// optionalRunArg is [runArg] for a command that may name no run.
func optionalRunArg(args []string) (string, error) {
	if len(args) == 0 {
		return "", nil
	}
	return runArg(args)
}
