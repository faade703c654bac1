package factory

import (
	"math/rand/v2"
	"regexp"
	"testing"
)

func TestKeyLikeAgreesWithTheFormOfAKey(t *testing.T) {
	key := regexp.MustCompile(`[A-Za-z][A-Za-z0-9]*-[1-9]`)
	alphabet := []rune("aZé019-- _")
	random := rand.New(rand.NewPCG(1, 2))
	for range 20000 {
		runes := make([]rune, random.IntN(9))
		for i := range runes {
			runes[i] = alphabet[random.IntN(len(alphabet))]
		}
		if text := string(runes); keyLike(text) != key.MatchString(text) {
			t.Fatalf("keyLike(%q) = %t", text, keyLike(text))
		}
	}
}
