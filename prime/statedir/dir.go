package statedir

import (
	"cmp"
	"crypto/sha256"
	"fmt"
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
	return filepath.Join(d.physical().Path, "repos", repoName)
}

// Mirror returns the path of the bare copy from which the runs in a user's checkout get their own.
func (d Dir) Mirror(checkout string) string {
	return filepath.Join(d.physical().Path, "mirrors", folderFor(checkout)+".git")
}

// Rehearsal returns the path of the bare repository in which merges into one trunk of a checkout are tried.
func (d Dir) Rehearsal(checkout, trunk string) string {
	sum := sha256.Sum256([]byte(trunk))
	return filepath.Join(d.physical().Path, "rehearsals", fmt.Sprintf("%s-%x.git", folderFor(checkout), sum[:6]))
}

// folderFor returns a name that only that checkout has, and by which a person can tell it.
func folderFor(checkout string) string {
	sum := sha256.Sum256([]byte(checkout))
	return fmt.Sprintf("%s-%x", filepath.Base(checkout), sum[:6])
}

// physical returns the directory without symbolic links in its path, as git and the feature skill name what lies in it.
func (d Dir) physical() Dir {
	if path, err := filepath.EvalSymlinks(d.Path); err == nil {
		d.Path = path
	}
	return d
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

// OwnCheckout returns the path of the checkout that is made for a feature.
func (d Dir) OwnCheckout(id string) string { return filepath.Join(d.physical().Run(id), "checkout") }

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
	return cmp.Or(r.Build().Checkout, r.Host.Dir, r.Repo)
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
		Confined: r.IsConfined(),
		File:     d.Transcript(r.ID),
	}
}
