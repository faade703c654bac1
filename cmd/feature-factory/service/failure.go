package service

import (
	"errors"
	"io"
	"os"
	"slices"
	"strings"

	"feature-factory/cmd/feature-factory/control"
	"feature-factory/mesh/wording"
	"feature-factory/prime/redact"
)

const (
	maxRead   = 1 << 20 // At most this many bytes of a log are read.
	maxQuoted = 1500    // At most this many of them are quoted in an error.
)

var noAnswer = "has not answered in " + control.Patience.String()

// tail returns a function that reads what has been added to a log since tail was called.
// The log only adds detail to an error, so one that cannot be read is taken for empty.
func tail(path string) (written func() string) {
	var from int64
	if info, err := os.Stat(path); err == nil {
		from = info.Size()
	}
	return func() string {
		log, err := os.Open(path)
		if err != nil {
			return ""
		}
		defer log.Close()
		data, _ := io.ReadAll(io.NewSectionReader(log, from, maxRead))
		return string(data)
	}
}

// failure says how a service failed to come up, and quotes what it logged. Services
// that were started together log the same cause, which is quoted once.
func failure(how, logged string) error {
	text := "the service " + how
	lines := slices.Compact(strings.Split(strings.TrimSpace(logged), "\n"))
	if quoted := redact.From(os.Environ()).Excerpt(strings.Join(lines, "\n"), maxQuoted); quoted != "" {
		text += ": " + wording.Plain(quoted)
	}
	return errors.New(text)
}
