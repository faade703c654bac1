package redact

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestStoredFingerprintsKeepTheirMeaning(t *testing.T) {
	t.Parallel()
	for value, want := range map[string]Fingerprint{
		"hunter22":                   {8, letter | digit, 2177},
		"simulated-token-0123456789": {26, letter | digit | other, 7095358},
	} {
		if got := fingerprintOf(value); got != want {
			t.Errorf("%s: %+v, want %+v", value, got, want)
		}
	}
}

func TestAFingerprintCannotConfirmAGuess(t *testing.T) {
	t.Parallel()
	stored, fitting := fingerprintOf("pw123456"), 0
	for guess := range 409_600 {
		if fingerprintOf(fmt.Sprintf("pw%06d", guess)) == stored {
			fitting++
		}
	}
	if fitting < 50 || fitting > 200 {
		t.Errorf("%d guesses fit, want about 100", fitting)
	}
}

func TestAnySecretIsFoundByItsFingerprint(t *testing.T) {
	t.Parallel()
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
		value, before := text(shortestSecret+random.IntN(60)), text(random.IntN(80))
		whole, found := before+value+" "+text(random.IntN(80)), false
		for at := range fingerprintOf(value).matches(whole) {
			found = found || at == span{len(before), len(before) + len(value)}
		}
		if !found {
			t.Fatalf("%q is not found in %q", value, whole)
		}
	}
}

func BenchmarkHide(b *testing.B) {
	text := strings.Repeat("ok  \tshop/orders\t0.31s\nfunc (s *Store) Export(w io.Writer) error { // see https://example.com/docs?page=2\n", 38)
	for way, secrets := range bothWays("A_KEY=hunter22", "B_KEY=letmein", "C_KEY=Xk9$mQ2pL", "D_KEY=simulated-token-0123456789", "E_KEY="+strings.Repeat("aB3-", 25)) {
		b.Run(way, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				secrets.Hide(text)
			}
		})
	}
}
