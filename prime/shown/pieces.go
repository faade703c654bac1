package shown

import (
	"crypto/sha256"
	"encoding/hex"
	"os"
	"strconv"
	"strings"

	"feature-factory/prime/redact"
)

// A file of pieces has a line for each: its key, a space, and then either its redacted text
// in quotes or [unchanged]. A line that a crash has cut short has neither, and counts for nothing.

const unchanged = "="

func keyOf(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}

// line returns the line for a piece.
func line(text, shown string) string {
	if shown == text {
		return keyOf(text) + " " + unchanged + "\n"
	}
	return keyOf(text) + " " + strconv.Quote(shown) + "\n"
}

// Memory returns what is stored of the run now.
func (s Store) Memory() redact.Memory {
	pieces := map[string]string{}
	for _, path := range []string{s.WorkFile(), s.transcriptFile()} {
		data, _ := os.ReadFile(path) // What cannot be read is withheld.
		for line := range strings.SplitSeq(string(data), "\n") {
			key, stored, _ := strings.Cut(line, " ")
			// If a text was stored twice, the redacted form wins: its secret may not have been known the other time.
			isRedacted := strings.HasSuffix(stored, `"`)
			if isRedacted || stored == unchanged && pieces[key] == "" {
				pieces[key] = stored
			}
		}
	}
	return func(text string) (string, bool) {
		stored := pieces[keyOf(text)]
		if stored == unchanged {
			return text, true
		}
		shown, err := strconv.Unquote(stored)
		return shown, err == nil
	}
}
