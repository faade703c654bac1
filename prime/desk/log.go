package desk

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"

	"feature-factory/prime/agent"
	"feature-factory/prime/machines"
	"feature-factory/prime/redact"
	"feature-factory/prime/run"
	"feature-factory/prime/workspace"
)

// logPage bounds the entries in one reply, since a session file can have hundreds of megabytes.
const logPage = 200

// A LogRequest asks for a run's transcript from an offset on.
type LogRequest struct {
	Run    string
	Offset int64
}

// A Log is the next part of a transcript.
type Log struct {
	Entries []agent.Entry
	Offset  int64 // where the next page begins
	Ended   bool  // with no entries: nothing more will come
	Deleted bool  // with no entries: the run had a transcript, and it is gone
	// Unredacted is the session file, if an entry stands for messages that are withheld.
	Unredacted string
}

// Log returns a page of a run's transcript, redacted. The secrets of the
// caller's own environment are hidden too, since the driver may have found them in a file.
func (d Desk) Log(c Caller, req LogRequest) (Log, error) {
	r, err := d.Find(c, req.Run)
	if err != nil {
		return Log{}, err
	}
	if !r.Site.Away {
		return d.readLog(r, req.Offset, c.Env)
	}
	if err := d.checkReachable(r); err != nil {
		return Log{}, err
	}
	log, err := logCall.Read(context.Background(), d.Pool, machines.Address{Run: r.ID}, LogRequest{Run: r.ID, Offset: req.Offset})
	log.Hide(c.Env)
	if log.Unredacted != "" {
		log.Unredacted = r.Site.Machine + ":" + log.Unredacted
	}
	return log, err
}

// readLog reads a page of the transcript of one of this machine's runs.
func (d Desk) readLog(r run.Run, offset int64, callerEnv []string) (log Log, err error) {
	if r.Site.LostWith != "" {
		return Log{}, workspace.NoWork(r)
	}
	transcript := d.read.Dir.Transcript(r.ID)
	if _, err := os.Stat(transcript); errors.Is(err, fs.ErrNotExist) && r.State == run.Ended {
		return Log{Ended: true, Deleted: r.Session().Transcript.Offset > 0}, nil
	}
	secrets := d.read.Secrets.ForOwnText(r, callerEnv)
	log.Ended = r.State == run.Ended
	log.Offset, err = agent.ReadEntries(transcript, offset, func(e agent.Entry) bool {
		log.Entries = appendRedacted(log.Entries, e, secrets)
		return len(log.Entries) < logPage
	})
	if slices.ContainsFunc(log.Entries, isWithheld) {
		log.Unredacted = transcript
	}
	return log, err
}

// appendRedacted adds a message without its secrets. One entry stands for all that are withheld in a row.
func appendRedacted(entries []agent.Entry, e agent.Entry, secrets redact.Secrets) []agent.Entry {
	e.Text = secrets.Hide(e.Text)
	if isWithheld(e) && len(entries) > 0 && isWithheld(entries[len(entries)-1]) {
		return entries
	}
	return append(entries, e)
}

func isWithheld(e agent.Entry) bool { return e.Text == redact.Withheld }
