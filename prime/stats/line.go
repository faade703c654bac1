package stats

import (
	"errors"
	"strconv"
	"strings"

	"feature-factory/prime/pull"
)

// A record is stored as one line, since JSON would take most of a second to decode for 100,000 runs.
// Tabs divide it into its own numbers, its names and its standing. The last two are the same for many
// runs, so each different one is read and kept only once. A change to lines needs a migration of the journal.

// These are the separators of a line, and of the fields within its names and its standing.
const (
	partSeparator  = "\t"
	fieldSeparator = "\n"
)

// ErrBadLine is returned by [Records.Add] for what [Record.Line] has not written.
var ErrBadLine = errors.New("a run's record for the stats is damaged")

// Line returns the record as it is stored, which is without Previous. A tab or a line feed in a name becomes a space.
func (r Record) Line() string {
	number := func(n int64) string { return strconv.FormatInt(n, 10) }
	return strings.Join([]string{
		joinFields(r.ID), number(r.Asked), number(int64(r.Cost)), number(r.Unpriced), number(r.Pull.Green),
		joinFields(r.Names.Repo, r.Names.Asker, r.Names.Profile, r.Names.Model),
		joinFields(
			mark(r.Revision), mark(r.Launched), mark(r.Live), mark(r.Pull.Opened),
			string(r.Pull.Status), string(r.Pull.GreenAtFirst), string(r.Pull.Unaided), r.Stop.Phase, r.Stop.Cause),
	}, partSeparator)
}

func joinFields(fields ...string) string {
	for i, field := range fields {
		fields[i] = strings.ReplaceAll(strings.ReplaceAll(field, partSeparator, " "), fieldSeparator, " ")
	}
	return strings.Join(fields, fieldSeparator)
}

func mark(set bool) string {
	if set {
		return "x"
	}
	return ""
}

// Records holds the records of many runs in little memory. The zero value has none.
type Records struct {
	entries   []*entry
	names     map[string]*Names
	standings map[string]*standing
}

// An entry is a [Record] that shares with others what they have in common.
type entry struct {
	id, previous string
	asked, green int64
	spend        Spend
	names        *Names
	*standing
}

// A standing is what kind of run an entry is of, and how that has fared.
type standing struct {
	revision, launched, live, opened bool

	status                pull.Status
	greenAtFirst, unaided pull.Answer
	stop                  Stop
}

func (s *standing) failed() bool { return s.stop != Stop{} }

// Add reads a line that [Record.Line] has written, and adds that record with the previous run of its ticket.
func (all *Records) Add(line, previous string) error {
	id, rest, _ := strings.Cut(line, partSeparator)
	var numbers [4]int64
	for i := range numbers {
		text, after, _ := strings.Cut(rest, partSeparator)
		n, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			return ErrBadLine
		}
		numbers[i] = n
		rest = after
	}
	names, standing, _ := strings.Cut(rest, partSeparator)
	e := &entry{
		id:       strings.Clone(id), // The rest of the line need not be kept.
		previous: previous,
		asked:    numbers[0],
		spend:    Spend{Cost: Money(numbers[1]), Unpriced: numbers[2]},
		green:    numbers[3],
		names:    shared(&all.names, names, parseNames),
		standing: shared(&all.standings, standing, parseStanding),
	}
	if e.names == nil || e.standing == nil {
		return ErrBadLine
	}
	all.entries = append(all.entries, e)
	return nil
}

// shared returns what parse makes of the fields of text. It parses each text only once.
func shared[T any](known *map[string]*T, text string, parse func(fields []string) *T) *T {
	if *known == nil {
		*known = map[string]*T{}
	}
	value := (*known)[text]
	if value == nil {
		value = parse(strings.Split(text, fieldSeparator))
		(*known)[text] = value
	}
	return value
}

// parseNames returns nil for the wrong number of fields.
func parseNames(f []string) *Names {
	if len(f) != 4 {
		return nil
	}
	return &Names{Repo: f[0], Asker: f[1], Profile: f[2], Model: f[3]}
}

// parseStanding returns nil for the wrong number of fields.
func parseStanding(f []string) *standing {
	if len(f) != 9 {
		return nil
	}
	return &standing{
		revision: f[0] != "", launched: f[1] != "", live: f[2] != "", opened: f[3] != "",
		status: pull.Status(f[4]), greenAtFirst: pull.Answer(f[5]), unaided: pull.Answer(f[6]),
		stop: Stop{Phase: f[7], Cause: f[8]},
	}
}
