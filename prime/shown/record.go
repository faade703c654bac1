package shown

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"

	"feature-factory/prime/redact"
)

// A Store is the directory of one run.
type Store string

// RecordFile is never to be deleted, since a run's work can be shown for as long as its branch is there.
func (s Store) RecordFile() string { return filepath.Join(string(s), "shown.json") }

// WorkFile holds the pieces of a run's diff and artifacts. Deleting it can only make a reader show less.
func (s Store) WorkFile() string { return filepath.Join(string(s), "work.shown") }

func (s Store) transcriptFile() string { return filepath.Join(string(s), "transcript.shown") }

// A Check tells whether a value that is at hand is one that a run was given. It has
// 16 bits of the value's hash, which are too few to confirm a guess. It has no salt,
// or each run that was given the value would store other bits of it.
type Check string

// Unknown is the checksum of a value of which nothing is known. No value has it.
const Unknown Check = "unknown"

// ChecksOf returns the checksums of some values.
func ChecksOf(values []string) []Check {
	var checks []Check
	for _, value := range values {
		checks = append(checks, checksumOf(value))
	}
	return union(checks)
}

func checksumOf(value string) Check {
	sum := sha256.Sum256([]byte(value))
	check := Check(hex.EncodeToString(sum[:2]))
	if slices.Contains(redact.StockPasswords, value) {
		return "stock-" + check // The prefix keeps any other value from being mistaken for it.
	}
	return check
}

// StockAmong returns the stock passwords that have one of the checksums. Such a word is in most transcripts
// by chance, and anyone could guess it, so nothing is ever withheld for its sake.
func StockAmong(checks []Check) redact.Secrets {
	var values []string
	for _, value := range redact.StockPasswords {
		if slices.Contains(checks, checksumOf(value)) {
			values = append(values, value)
		}
	}
	return redact.Of(values...)
}

func union(lists ...[]Check) []Check {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}

// A Record says which values are needed to hide a run's secrets. The zero Record needs none.
type Record struct {
	// Open says that the run may have written something that has not been stored.
	Open bool `json:"open,omitempty"`
	// Given are the values that it may have written meanwhile.
	Given []Check `json:"given,omitempty"`
	// Exposed are those that its transcript or its files hold.
	Exposed []Check `json:"exposed,omitempty"`
	// InPatch are those of them that are in its changes, which a revision may come across.
	InPatch []Check `json:"in_patch,omitempty"`

	// Offset is how far its transcript has been stored.
	Offset int64 `json:"offset,omitempty"`

	// Request and Advice are the redacted forms of its asker's words. Each is "" if those held no secret.
	Request string `json:"request,omitempty"`
	Advice  string `json:"advice,omitempty"`
}

// Needs returns the values needed to redact the run's own text, or that of another run which can read its files.
func (r Record) Needs() []Check { return union(r.Given, r.Exposed) }

// PatchNeeds returns the values needed to redact the text of another run that can read only this one's commits.
func (r Record) PatchNeeds() []Check { return union(r.Given, r.InPatch) }

// Opened returns the record of a run that is about to write, and may then come across those values.
func (r Record) Opened(given ...[]Check) Record {
	r.Open = true
	r.Given = union(r.Given, slices.Concat(given...))
	return r
}

// Unsearched returns the record of a run whose work could not be read, and so may hold all that it was given.
func (r Record) Unsearched() Record {
	r.Exposed = union(r.Exposed, r.Given)
	r.InPatch = union(r.InPatch, r.Given)
	return r
}

// Closed returns the record of a run of which all has been stored, and that has no process.
func (r Record) Closed() Record {
	r.Open = false
	r.Given = nil
	return r
}

// Lacks reports whether any of the needed values is not among the secrets.
func Lacks(secrets redact.Secrets, needed []Check) bool {
	known := ChecksOf(secrets.Values())
	return slices.ContainsFunc(needed, func(c Check) bool { return !slices.Contains(known, c) })
}

// Unreadable returns the record to use in place of one that cannot be read. With it, all text is withheld.
func Unreadable() Record {
	return Record{Given: []Check{Unknown}, Request: redact.Withheld, Advice: redact.Withheld}
}

// Record returns the run's record, and whether it has one.
func (s Store) Record() (r Record, found bool) {
	data, err := os.ReadFile(s.RecordFile())
	if errors.Is(err, fs.ErrNotExist) {
		return Record{}, false
	}
	if err != nil || json.Unmarshal(data, &r) != nil {
		return Unreadable(), true
	}
	return r, true
}

// Save stores the run's record so that it outlasts a power cut.
func (s Store) Save(r Record) error {
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return s.replace(s.RecordFile(), data)
}

func (s Store) replace(path string, data []byte) error {
	if err := os.MkdirAll(string(s), 0o700); err != nil {
		return err
	}
	if err := renameio.WriteFile(path, data, 0o600, renameio.WithTempDir(string(s))); err != nil {
		return err
	}
	dir, err := os.Open(string(s))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close()) // Without the sync, a power cut could bring the old file back.
}
