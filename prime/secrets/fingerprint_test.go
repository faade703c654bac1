package secrets

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestStoredFingerprintsKeepTheirMeaning(t *testing.T) {
	// The released version wrote these, and a crash cut one line short.
	const stored = "\n" + `[{"length":8,"kinds":3,"checksum":2177}]` + "\n[{\"len\n" +
		`[{"length":26,"kinds":11,"checksum":7095358}]`
	got := findValues(parseFingerprints([]byte(stored)), "it is hunter22, or xsimulated-token-0123456789x")
	if !slices.Equal(got, []string{"hunter22", "simulated-token-0123456789"}) {
		t.Errorf("got %q", got)
	}
}

func TestAnySecretIsFoundByItsFingerprint(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	text := func(n int) string {
		alphabet := []rune([]string{"abc", "ab12", "aZ9$-=é", "ab 1\n+"}[random.IntN(4)])
		var b strings.Builder
		for range n {
			b.WriteRune(alphabet[random.IntN(len(alphabet))])
		}
		return b.String()
	}
	for range 5000 {
		value := text(6 + random.IntN(60))
		whole := text(random.IntN(80)) + value + " " + text(random.IntN(80))
		if !slices.Contains(findValues([]fingerprint{fingerprintOf(value)}, whole), value) {
			t.Fatalf("%q is not found in %q", value, whole)
		}
	}
}
