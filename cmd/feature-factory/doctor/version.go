package doctor

import (
	"fmt"
	"slices"
	"strings"
)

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
