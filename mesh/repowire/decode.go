package repowire

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"unicode/utf8"
)

const (
	maxText     = 1 << 20  // No more of one string is kept.
	maxDocument = 32 << 20 // No more of one frame or answer is kept.
)

var errTooLarge = errors.New("more than 32 MiB of JSON even with its strings cut")

// decode reads one JSON document into v, keeping about limit bytes of each
// string and never fewer. The daemon limits nothing that it relays, and a
// reader that refused a large ask would meet it again after every join.
func decode(r io.Reader, v any, limit int) error {
	var start bytes.Buffer
	_, err := start.ReadFrom(io.LimitReader(r, int64(limit)))
	kept := start.Bytes()
	if err == nil && len(kept) == limit { // Only then can a string be too long.
		kept, err = shorten(bufio.NewReader(io.MultiReader(&start, r)), limit)
	}
	if err != nil {
		return err
	}
	return json.Unmarshal(kept, v)
}

// shorten copies JSON, leaving out the end of each string longer than limit. An
// escape counts as one byte, the least it can stand for.
func shorten(r io.ByteReader, limit int) ([]byte, error) {
	var (
		kept     []byte
		inString bool
		cutting  bool
		length   int  // The current string has so many bytes so far.
		escaped  bool // The last byte began an escape.
		digits   int  // So many digits of a \u escape are still to come.
	)
	for len(kept) <= maxDocument {
		b, err := r.ReadByte()
		if errors.Is(err, io.EOF) {
			return kept, nil
		}
		if err != nil {
			return nil, err
		}
		switch {
		case escaped:
			escaped = false
			if b == 'u' {
				digits = 4
			}
		case digits > 0:
			digits--
		case b == '"':
			inString = !inString
			cutting = false
			length = 0
		case inString:
			cutting = cutting || length >= limit && utf8.RuneStart(b)
			escaped = b == '\\'
			length++
		}
		if !cutting {
			kept = append(kept, b)
		}
	}
	return nil, errTooLarge
}
