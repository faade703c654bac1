package journal

import "feature-factory/prime/run"

// A command has a key, under which it is repeated if its reply is lost.

func addCommand(exec execFunc, key, runID string) {
	if key != "" {
		exec(`INSERT OR IGNORE INTO commands VALUES (?, ?)`, key, runID)
	}
}

// AddCommand records that a command was met by a run as it stood. With no key it does nothing.
func (j *Journal) AddCommand(key, runID string) error {
	if key == "" {
		return nil
	}
	return j.batch(func(exec execFunc) { addCommand(exec, key, runID) })
}

// ByCommand returns the run on which the command with that key was carried out.
func (j *Journal) ByCommand(key string) (run.Run, error) {
	return first(j.runs(`WHERE id = (SELECT run FROM commands WHERE key = ?)`, key))
}

// AllByCommand is ByCommand for a command that may have been about several runs, each under
// its key, a slash and more. They come oldest first.
func (j *Journal) AllByCommand(key string) ([]run.Run, error) {
	// The character 0 follows the slash, so the range holds every key that begins with both.
	return j.runs(`WHERE id IN (SELECT run FROM commands WHERE key = ?1 OR key > ?1 || '/' AND key < ?1 || '0')
		ORDER BY runs.rowid`, key)
}

// sweepsKept is how many sweeps outlast a [Journal.Prune]. A command is repeated
// only until its reply arrives, so the newest are all that can be asked for.
const sweepsKept = 100

// AddSweep records which runs a command for all runs is about, before it is carried out.
func (j *Journal) AddSweep(key string, runIDs []string) error {
	return j.write(`INSERT INTO sweeps VALUES (?, ?)`, key, asJSON{runIDs})
}

// Sweep returns the runs that the command with that key was about.
func (j *Journal) Sweep(key string) (runIDs []string, err error) {
	err = j.queryJSON(&runIDs, `SELECT runs FROM sweeps WHERE key = ?`, key)
	return runIDs, err
}
