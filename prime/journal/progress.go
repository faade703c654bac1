package journal

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// A journal that has been emptied, or restored from a backup, looks like any other. So how far
// it has come is also noted in a file beside it, after each change of a run. The note never
// runs ahead of the journal, so a crash raises no false alarm.

func progressFile(journal string) string { return filepath.Join(filepath.Dir(journal), "progress") }

// progress returns a number that rises with each new run and each event.
func (j *Journal) progress() (n int64, err error) {
	err = j.queryJSON(&n, `SELECT coalesce((SELECT max(seq) FROM events), 0) + coalesce((SELECT max(rowid) FROM runs), 0)`)
	return n, err
}

// NoteProgress notes how far the journal has come. From then on it is not behind.
func (j *Journal) NoteProgress() error {
	if j.path == "" {
		return nil
	}
	j.noting.Lock()
	defer j.noting.Unlock()
	n, err := j.progress()
	if err != nil {
		return err
	}
	f, err := os.OpenFile(progressFile(j.path), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(f, "%020d\n", n) // A full disk still takes a write in place and of one length.
	return errors.Join(err, f.Close())
}

// Behind reports whether the journal lacks runs or events that it once had. Without a note, it cannot know of any.
func (j *Journal) Behind() (bool, error) {
	if j.path == "" {
		return false, nil
	}
	// The note is read first, since a service may be writing both.
	note, err := os.ReadFile(progressFile(j.path))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	noted, err := strconv.ParseInt(strings.TrimSpace(string(note)), 10, 64)
	if err != nil {
		return false, nil //nolint:nilerr // there is no note, or a loss of power has left it empty
	}
	n, err := j.progress()
	return n < noted, err
}

// changeRuns is batch for statements that add runs or events.
func (j *Journal) changeRuns(statements func(execFunc)) error {
	err := j.batch(statements)
	if err == nil {
		_ = j.NoteProgress() // The change is stored, and the next one notes both.
	}
	return err
}
