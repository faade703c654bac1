package redact

import (
	"iter"
)

// A Fingerprint finds a secret in a text after its value is gone, and is safe to store.
//
// A full hash, however salted or slow, would not be: whatever can test every
// place in a large transcript can test as many guesses in the same time. So a
// fingerprint says too little to confirm a guess. Its checksum has one bit for
// each byte of the secret, from 12 to 48, and one in 4,096 of all short passwords
// of the same length and kinds has the same one. The price is that so does one in
// 4,096 of such words, which is then hidden too.
//
// There is no salt on purpose. With one, each run that was lent a secret would
// store other bits of it, and a few runs together would give it away.
//
// Fingerprints are stored, so the way they are computed must never change.
type Fingerprint struct {
	Length   int    `json:"length"` // in bytes
	Kinds    kinds  `json:"kinds"`
	Checksum uint64 `json:"checksum"`
}

const (
	fewestBits, mostBits = 12, 48

	// A match of a shorter fingerprint is too often chance to be hidden in a name,
	// or in the middle of a word.
	shortestSure = 16

	// Large odd numbers, which spread each byte over the whole sum.
	base  = 0x9e3779b97f4a7c15
	mixer = 0xd6e8feb86659fd93
)

// kinds is a set of kinds of byte.
type kinds uint8

const (
	letter kinds = 1 << iota
	digit
	space
	other
)

var kindOf = func() (table [256]kinds) {
	for c := range table {
		switch {
		case 'a' <= c && c <= 'z', 'A' <= c && c <= 'Z':
			table[c] = letter
		case '0' <= c && c <= '9':
			table[c] = digit
		case c <= ' ':
			table[c] = space
		default:
			table[c] = other
		}
	}
	return table
}()

func fingerprintOf(value string) Fingerprint {
	f := Fingerprint{Length: len(value)}
	var sum uint64
	for i := range len(value) {
		f.Kinds |= kindOf[value[i]]
		sum = sum*base + uint64(value[i])
	}
	f.Checksum = f.checksum(sum)
	return f
}

func (f Fingerprint) checksum(sum uint64) uint64 {
	return (sum ^ sum>>32) * mixer >> (64 - min(max(f.Length, fewestBits), mostBits))
}

// Fingerprints returns what may be stored of the secrets.
func (s Secrets) Fingerprints() []Fingerprint {
	all := make([]Fingerprint, len(s))
	for i, sec := range s {
		all[i] = sec.fingerprint
	}
	return all
}

// Recall returns the secrets that left these fingerprints.
func Recall(fingerprints []Fingerprint) Secrets {
	var s Secrets
	for _, f := range fingerprints {
		if f.Length >= shortestSecret {
			s = append(s, secret{fingerprint: f})
		}
	}
	return s
}

// matches yields the places in text that have the fingerprint.
func (f Fingerprint) matches(text string) iter.Seq[span] {
	return func(yield func(span) bool) {
		n := f.Length
		if n > len(text) {
			return
		}
		leaving := uint64(1) // the weight of the byte that a rolling sum drops
		for range n {
			leaving *= base
		}
		for start := 0; start+n <= len(text); {
			// Looking at a window from its end skips most of a text unread.
			end := start + n
			for end > start && kindOf[text[end-1]]&f.Kinds != 0 {
				end--
			}
			if end > start {
				start = end
				continue
			}
			var sum uint64
			for ; end < len(text) && kindOf[text[end]]&f.Kinds != 0; end++ {
				sum = sum*base + uint64(text[end])
				if end-start >= n {
					sum -= leaving * uint64(text[end-n])
				}
				if at := (span{end + 1 - n, end + 1}); f.checksum(sum) == f.Checksum && at.start >= start && f.fits(text, at) && !yield(at) {
					return
				}
			}
			start = end + 1
		}
	}
}

// fits rules out most of the places whose checksum is right by chance.
func (f Fingerprint) fits(text string, at span) bool {
	inWord := func(i int) bool { return 0 <= i && i < len(text) && kindOf[text[i]]&(letter|digit) != 0 }
	buried := inWord(at.start-1) && inWord(at.start) && inWord(at.end-1) && inWord(at.end)
	return (!buried || f.Length >= shortestSure) && fingerprintOf(text[at.start:at.end]) == f
}
