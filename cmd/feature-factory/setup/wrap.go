package setup

import (
	"path/filepath"
	"strings"

	"feature-factory/prime/util/shell"
)

// These are the parts of a wrapped command. repowire types it into a shell, with a spawn profile's arguments appended.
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
		own = scriptPrefix + shell.Quote(own+scriptArgs) + scriptSuffix
	}
	return shell.Quote(binary) + dispatchWords + own
}

// unwrap reverses wrap, for binary or a copy of this program elsewhere. For any
// other command, dispatcher is empty and own is that command.
func unwrap(command, binary string) (dispatcher, own string) {
	word, own, ok := strings.Cut(command, dispatchWords)
	dispatcher = shell.Unquote(word)
	isOneWord := shell.Quote(dispatcher) == word
	isThisProgram := dispatcher == binary || strings.Contains(filepath.Base(dispatcher), program)
	if !ok || !isOneWord || !isThisProgram {
		return "", command
	}
	script := shell.Unquote(strings.TrimSuffix(strings.TrimPrefix(own, scriptPrefix), scriptSuffix))
	script = strings.TrimSuffix(script, scriptArgs)
	if wrap(dispatcher, script) == command { // It was wrap that gave the user's command a shell of its own.
		return dispatcher, script
	}
	return dispatcher, own
}
