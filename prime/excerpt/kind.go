package excerpt

import (
	"slices"
	"strings"

	"feature-factory/prime/util/clip"
	"feature-factory/prime/util/lazy"
)

// A kind is what a line's wording says of it.
type kind int

const (
	other   kind = iota
	routine      // a pass, progress, or a frame of a framework's own stack
	suspect      // it speaks of an error, as programs under test also do when all is well
	failure      // a test runner or a compiler reports a failure
)

// These are matched against the start of a line, less its indentation.
const (
	routineLine lazy.Regexp = `^(?:` +
		`=== (?:RUN|PAUSE|CONT|NAME) |--- (?:PASS|SKIP): |(?:ok|\?) +\t|PASS(?:ED)?(?: |$)|go: downloading ` + // Go, Jest
		`|[✓✔√○↓] |ok \d+ ` + // JavaScript, TAP
		`|\S+::.* (?:PASSED|SKIPPED|XFAIL)\b|\[gw\d+\] \[ *\d+%\] (?:PASSED|SKIPPED)|(?:\S+ )?[.s]+ +\[ *\d+%\]$` + // pytest
		`|test.* \.\.\. (?:ok|ignored|skipped)\b|(?:Compiling|Checking|Download(?:ing|ed)) ` + // cargo, unittest
		`|\[INFO\](?:$| -+$| Running | Download| Tests run: \d+, Failures: 0, Errors: 0)|\S+ > .* PASSED$` + // Maven, Gradle
		`|Passed \S+ \[|\[ +(?:RUN|OK) +\] ` + // .NET, GoogleTest
		`|at (?:org\.(?:junit|apache\.maven|gradle)\.|java\.base/|.*(?:node_modules/|\(node:))` +
		`|##\[endgroup\])`

	failureLine lazy.Regexp = `^(?:` +
		`##\[error\]` +
		`|--- FAIL: |FAIL(?:ED|URE)?\b|panic: |fatal error: |WARNING: DATA RACE` + // Go, and many others
		`|_+ .+ _+$|E {3}|ERROR(?::| \S+\.py\b)|\S+::.* (?:FAILED|ERROR)\b` + // pytest, unittest
		`|● |[✕✗✖×] |not ok \d|\d+\) \S|\d+ failing` + // JavaScript, TAP, RSpec
		`|---- .+ ----$|thread '.* panicked at |test .* \.\.\. FAILED|error(?:\[\w+\])?: ` + // cargo
		`|\[ERROR\] .*(?:<<< |\.(?:java|kt|scala):|:\d+ |Failed to execute)|\S+ > .* FAILED$|e: ` + // Maven, Gradle
		`|Failed \S+ \[|\[ +FAILED +\] ` + // .NET, GoogleTest
		`|\S+\.go:\d+:\d+: |\S+(?::\d+|\(\d+,\d+\))(?::| -) (?:fatal )?error\b` + // compilers
		`)`
)

// jestConsole heads what a test has printed, and looks like the heading of a failure.
const jestConsole = "● Console"

var suspectWords = []string{
	"error", "err!", "fail", "exception", "panic", "fatal", "traceback", "assert", "timed out", "segmentation",
}

// kindOf reads only the start of a line, which keeps a huge log quick.
func kindOf(text string) kind {
	text = clip.Prefix(strings.TrimLeft(text, " \t"), 300)
	switch {
	case routineLine.Matches(text):
		return routine
	case failureLine.Matches(text) && text != jestConsole:
		return failure
	}
	lower := strings.ToLower(text)
	if slices.ContainsFunc(suspectWords, func(word string) bool { return strings.Contains(lower, word) }) {
		return suspect
	}
	return other
}
