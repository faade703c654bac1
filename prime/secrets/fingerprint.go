package secrets

import (
	"iter"
	"slices"
)

// A fingerprint is what releases up to 0.2 stored of a secret. Only the migration uses one. Its checksum has one
// bit for each byte, from 12 to 48, so it also fits one in 4,096 of the words that are as long as a short password.
type fingerprint struct {
	Length   int       `json:"length"` // in bytes
	Kinds    byteKinds `json:"kinds"`
	Checksum uint64    `json:"checksum"`
}

// These are large odd numbers, which spread each byte over the whole sum.
const (
	checksumBase  = 0x9e3779b97f4a7c15
	checksumMixer = 0xd6e8feb86659fd93
)

// byteKinds is a set of kinds of byte.
type byteKinds uint8

const (
	letterByte byteKinds = 1 << iota
	digitByte
	spaceByte
	otherByte
)

func kindOfByte(c byte) byteKinds {
	switch {
	case 'a' <= c && c <= 'z', 'A' <= c && c <= 'Z':
		return letterByte
	case '0' <= c && c <= '9':
		return digitByte
	case c <= ' ':
		return spaceByte
	default:
		return otherByte
	}
}

func fingerprintOf(value string) fingerprint {
	f := fingerprint{Length: len(value)}
	var sum uint64
	for i := range len(value) {
		f.Kinds |= kindOfByte(value[i])
		sum = sum*checksumBase + uint64(value[i])
	}
	f.Checksum = f.checksum(sum)
	return f
}

func (f fingerprint) checksum(sum uint64) uint64 {
	bits := min(max(f.Length, 12), 48)
	return (sum ^ sum>>32) * checksumMixer >> (64 - bits)
}

// matchValues returns those of the values that left a fingerprint, and the fingerprints that none of them left.
func matchValues(fingerprints []fingerprint, values []string) (given []string, gone []fingerprint) {
	gone = slices.Clone(fingerprints)
	for _, value := range values {
		left := fingerprintOf(value)
		if slices.Contains(fingerprints, left) {
			given = append(given, value)
			gone = slices.DeleteFunc(gone, func(f fingerprint) bool { return f == left })
		}
	}
	return given, gone
}

// findValues returns the distinct parts of a text that match one of the fingerprints.
func findValues(fingerprints []fingerprint, text string) []string {
	var values []string
	for _, f := range fingerprints {
		values = slices.AppendSeq(values, f.matches(text))
	}
	slices.Sort(values)
	return slices.Compact(values)
}

// matches yields the parts of text that have the fingerprint.
func (f fingerprint) matches(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		if f.Length > len(text) {
			return
		}
		leaving := uint64(1) // This becomes the weight of the byte that the rolling sum drops.
		for range f.Length {
			leaving *= checksumBase
		}
		var sum uint64
		for i := range len(text) {
			sum = sum*checksumBase + uint64(text[i])
			if i >= f.Length {
				sum -= leaving * uint64(text[i-f.Length])
			}
			start, end := i+1-f.Length, i+1
			found := start >= 0 && f.checksum(sum) == f.Checksum && f.fits(text, start, end)
			if found && !yield(text[start:end]) {
				return
			}
		}
	}
}

// fits rules out most of the places whose checksum is right by chance. A short secret must begin or end a word.
func (f fingerprint) fits(text string, start, end int) bool {
	const shortestSure = 16
	inWord := func(i int) bool {
		return 0 <= i && i < len(text) && kindOfByte(text[i])&(letterByte|digitByte) != 0
	}
	buried := inWord(start-1) && inWord(start) && inWord(end-1) && inWord(end)
	return (!buried || f.Length >= shortestSure) && fingerprintOf(text[start:end]) == f
}
