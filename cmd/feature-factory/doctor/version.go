package doctor

import (
	"fmt"
	"slices"
	"strings"

	"feature-factory/prime/refusal"
)

var (
	// minPrime is the first Rust release that gives a session the environment that it is asked to.
	minPrime = version{0, 10, 1}
	// exactPrime is the first release that counts in full what specialists and gateways cost.
	exactPrime = version{0, 10, 4}
)

// judgePrime reports on the Prime at exe by what it has printed for --version.
func judgePrime(t topic, exe, printed string) []Finding {
	switch found := parseVersion(printed); {
	case found.before(minPrime):
		return t.fail(refusal.New("%s is version %s, which is too old", exe, printed).Then(upgradePrime))
	case found.before(exactPrime):
		const cause = "%s is version %s, which undercounts the cost of subagents and gateways, so a run can spend past its caps"
		return t.warn(refusal.New(cause, exe, printed).Then(upgradePrime))
	}
	return t.ok("%s, at %s", printed, exe)
}

// A version is a major, a minor and a patch number.
type version [3]int

// parseVersion reads the first word that is a version. It gives zeros if there is none.
func parseVersion(text string) version {
	for word := range strings.FieldsSeq(text) {
		var v version
		if n, _ := fmt.Sscanf(strings.TrimPrefix(word, "v"), "%d.%d.%d", &v[0], &v[1], &v[2]); n >= 2 {
			return v
		}
	}
	return version{}
}

func (v version) before(other version) bool { return slices.Compare(v[:], other[:]) < 0 }
