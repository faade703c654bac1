package statedir

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"

	"feature-factory/prime/agent"
	"feature-factory/prime/clone"
	"feature-factory/prime/factory"
	"feature-factory/prime/guard"
	"feature-factory/prime/run"
)

// A Dir is a state directory. Both of its folders are private to the user.
type Dir struct {
	Path    string
	Sockets string // a folder of its own, since the path of a socket must be short
}

// Journal returns the path of the journal.
func (d Dir) Journal() string { return filepath.Join(d.Path, "journal.db") }

// Guard returns the directory that is shared with the guard.
func (d Dir) Guard() guard.Dir { return guard.At(d.Path) }

// PauseFile returns the file that exists while someone has paused the queue. It says who, and why.
func (d Dir) PauseFile() string { return filepath.Join(d.Path, "paused") }

// FrozenFile returns the file that exists while the queue is stopped because the journal has lost data.
func (d Dir) FrozenFile() string { return filepath.Join(d.Path, "frozen") }

// Requests returns the folder for the ideas that reach their drivers in a file.
func (d Dir) Requests() string { return filepath.Join(d.Path, "requests") }

// Digests returns the folder for the digests that were too long for a message.
func (d Dir) Digests() string { return filepath.Join(d.Path, "digests") }

// Trash returns the folder to which files are moved while they are being deleted.
func (d Dir) Trash() string { return filepath.Join(d.Path, "trash") }

// Checkout returns the path of the service's own checkout of a repository that is configured by URL.
func (d Dir) Checkout(repoName string) string {
	path := d.Path
	if physical, err := filepath.EvalSymlinks(path); err == nil {
		path = physical
	}
	return filepath.Join(path, "repos", repoName)
}

// Runs lists the folders of the runs, which are named by their ids.
func (d Dir) Runs() []fs.DirEntry {
	folders, _ := os.ReadDir(d.Run("")) // The folder is absent until the first run.
	return folders
}

// Run returns the folder that holds a run's files.
func (d Dir) Run(id string) string { return filepath.Join(d.Path, "runs", id) }

// Report returns the path of a run's report.
func (d Dir) Report(id string) string { return filepath.Join(d.Run(id), "report.md") }

// DaemonLog returns the path of the log of a run's Prime daemon.
func (d Dir) DaemonLog(id string) string { return filepath.Join(d.Run(id), "daemon.log") }

// Clone returns the folder that holds a revision's clone.
func (d Dir) Clone(id string) string { return filepath.Join(d.Run(id), "clone") }

// StoredDiff returns the path of a revision's diff as it was last checked.
func (d Dir) StoredDiff(id string) string { return filepath.Join(d.Run(id), run.DiffArtifact) }

// Transcript returns the path of a run's Prime session file. It can hold secrets.
func (d Dir) Transcript(id string) string {
	// Some versions of the feature skill name their lock after this file, so the name is the run's
	// own. Prime 0.8 puts its subagents' files beside the folder, so that lies inside the run's.
	return filepath.Join(d.Run(id), "sessions", id+".jsonl")
}

// LockOwners lists the names under which a run's session holds the feature skill's lock.
func (d Dir) LockOwners(r run.Run) []string {
	if r.Session().ID == "" {
		return nil
	}
	return factory.Owners(r.Session().ID, d.Transcript(r.ID))
}

// WorkDir returns the working directory of a run's session.
func (d Dir) WorkDir(r run.Run) string {
	if r.IsRevision() {
		return clone.Revision{Dir: d.Clone(r.ID)}.Work()
	}
	return cmp.Or(r.Host.Dir, r.Repo)
}

// Socket returns the path on which a run's daemon listens. It changes when the session is reopened.
func (d Dir) Socket(r run.Run) string {
	if r.Host.Socket != "" {
		return r.Host.Socket
	}
	return filepath.Join(d.Sockets, cmp.Or(r.Session().Socket, r.ID+".sock"))
}

// Place returns all that another process needs in order to watch or end a run's session.
func (d Dir) Place(r run.Run) agent.Place {
	return agent.Place{
		Mark:     r.ID,
		Socket:   d.Socket(r),
		External: r.Host.Socket != "",
		ActiveID: r.Session().ActiveID,
		Worker:   r.Session().Worker,
		File:     d.Transcript(r.ID),
	}
}
