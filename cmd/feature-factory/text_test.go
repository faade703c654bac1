package main

import (
	"strings"
	"testing"
)

func TestStandardInputIsReadByItsByteOrderMark(t *testing.T) {
	t.Parallel()
	for _, in := range []string{"é\n", "\ufeffé\r\n", "\xff\xfe\xe9\x00\r\x00\n\x00", "\xfe\xff\x00\xe9\x00\n"} {
		if got, err := (&app{stdin: strings.NewReader(in)}).text(t.Context(), []string{"-"}); got != "é\n" || err != nil {
			t.Errorf("%q is read as %q, %v", in, got, err)
		}
	}
}
