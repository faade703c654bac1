package setup

import (
	"path/filepath"
	"strings"
)

// repowire types a spawn command into a shell and appends a profile's arguments.
const (
	dispatchWords = " dispatch -- "
	scriptPrefix  = "sh -c "
	scriptSuffix  = " sh"
	scriptArgs    = ` "$@"`
)

// wrap returns the shell command that puts binary in front of the user's own.
// One with operators goes to a shell of its own, or its later parts would run
// outside the dispatcher and receive the profile's flag.
func wrap(binary, own string) string {
	if strings.ContainsAny(own, ";&|<>()#`\n") {
		own = scriptPrefix + quote(own+scriptArgs) + scriptSuffix
	}
	return quote(binary) + dispatchWords + own
}

// unwrap reverses wrap, for binary or a copy of this program elsewhere. For any
// other command, dispatcher is empty and own is that command.
func unwrap(command, binary string) (dispatcher, own string) {
	word, own, ok := strings.Cut(command, dispatchWords)
	dispatcher = unquote(word)
	if !ok || quote(dispatcher) != word || dispatcher != binary && !strings.Contains(filepath.Base(dispatcher), program) {
		return "", command
	}
	script := unquote(strings.TrimSuffix(strings.TrimPrefix(own, scriptPrefix), scriptSuffix))
	if script = strings.TrimSuffix(script, scriptArgs); wrap(dispatcher, script) == command {
		return dispatcher, script
	}
	return dispatcher, own
}

// quote makes s one word to a shell.
func quote(s string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./:@,"
	if s != "" && strings.Trim(s, plain) == "" {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}

// unquote reverses quote.
func unquote(word string) string {
	if len(word) < 2 || word[0] != '\'' || word[len(word)-1] != '\'' {
		return word
	}
	return strings.ReplaceAll(word[1:len(word)-1], `'\''`, "'")
}
