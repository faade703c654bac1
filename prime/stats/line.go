package stats

import (
	"errors"
	"strconv"
	"strings"

	"feature-factory/prime/pull"
)

// A record is stored as fields with tabs between them, since JSON would take most of a second
// to decode for 100,000 runs. Lines are stored, so a change to them needs a migration of the journal.

// lineFields is how many fields a line has.
const lineFields = 18

// ErrBadLine is returned by [ParseLine] for what [Record.Line] has not written.
var ErrBadLine = errors.New("a run's record for the stats is damaged")

// Line returns the record as it is stored, which is without Previous. A tab in a name becomes a space.
func (r Record) Line() string {
	number := func(n int64) string { return strconv.FormatInt(n, 10) }
	fields := [lineFields]string{
		r.ID, number(r.Asked),
		r.Names.Repo, r.Names.Asker, r.Names.Profile, r.Names.Model,
		mark(r.Revision), mark(r.Launched), mark(r.Live),
		number(int64(r.Cost)), number(r.Unpriced),
		mark(r.Pull.Opened), string(r.Pull.Status), string(r.Pull.GreenAtFirst), string(r.Pull.Unaided), number(r.Pull.Green),
		r.Stop.Phase, r.Stop.Cause,
	}
	for i, field := range fields {
		fields[i] = strings.ReplaceAll(field, "\t", " ")
	}
	return strings.Join(fields[:], "\t")
}

func mark(set bool) string {
	if set {
		return "x"
	}
	return ""
}

// ParseLine reads what [Record.Line] wrote.
func ParseLine(line string) (*Record, error) {
	if strings.Count(line, "\t") != lineFields-1 {
		return nil, ErrBadLine
	}
	s := scanner{rest: line}
	r := &Record{
		ID: s.text(), Asked: s.number(),
		Names:    Names{Repo: s.text(), Asker: s.text(), Profile: s.text(), Model: s.text()},
		Revision: s.mark(), Launched: s.mark(), Live: s.mark(),
		Cost: Money(s.number()), Unpriced: s.number(),
		Pull: Pull{
			Opened: s.mark(), Status: pull.Status(s.text()),
			GreenAtFirst: pull.Answer(s.text()), Unaided: pull.Answer(s.text()), Green: s.number(),
		},
		Stop: Stop{Phase: s.text(), Cause: s.text()},
	}
	if s.failed {
		return nil, ErrBadLine
	}
	return r, nil
}

// A scanner returns the fields of a line in turn.
type scanner struct {
	rest   string
	failed bool
}

func (s *scanner) text() string {
	for i := range len(s.rest) { // Most fields are too short to gain from strings.Cut.
		if s.rest[i] == '\t' {
			field := s.rest[:i]
			s.rest = s.rest[i+1:]
			return field
		}
	}
	return s.rest
}

func (s *scanner) mark() bool { return s.text() != "" }

func (s *scanner) number() int64 {
	n, err := strconv.ParseInt(s.text(), 10, 64)
	s.failed = s.failed || err != nil
	return n
}
