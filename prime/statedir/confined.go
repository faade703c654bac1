package statedir

import (
	"os"
	"path/filepath"

	"feature-factory/prime/clone"
	"feature-factory/prime/confine"
	"feature-factory/prime/run"
)

// Warden returns the folder that the service shares with a run's wardens.
func (d Dir) Warden(id string) string { return filepath.Join(d.physical().Run(id), "warden") }

// WardenSockets returns the folder in which a run's wardens listen for it.
func (d Dir) WardenSockets(id string) string { return filepath.Join(d.Sockets, id) }

// GitSettings returns the file that gives a run the user's git settings.
func (d Dir) GitSettings(id string) string { return filepath.Join(d.physical().Run(id), "gitconfig") }

// SkillMask returns the skill that keeps this program's own from a run's driver. Its folder must have that skill's name.
func (d Dir) SkillMask(id string) string {
	return filepath.Join(d.physical().Run(id), "feature-factory", "SKILL.md")
}

// Home returns the folder that a confined run has for its home.
func (d Dir) Home(id string) string { return filepath.Join(d.physical().Run(id), "home") }

// SessionFolders returns the folders in which Prime keeps a run's transcript, and its specialists' files.
func (d Dir) SessionFolders(id string) []string {
	return []string{filepath.Dir(d.Transcript(id)), filepath.Join(d.Run(id), "session-artifacts")}
}

// Caches returns the folder with the caches that the confined runs of a user's checkout share.
func (d Dir) Caches(checkout string) string {
	return filepath.Join(d.physical().Path, "caches", folderFor(checkout))
}

// Work returns the folders with a run's work, and with what git borrows for that. Only the first is the run's to write.
func (d Dir) Work(r run.Run) (own, borrowed string) {
	if r.IsRevision() {
		// The second keeps its links, so that a sandbox shows the clone under the name that we use for it too.
		return clone.Revision{Dir: d.physical().Clone(r.ID)}.Work(), d.Clone(r.ID)
	}
	return r.Build().Checkout, d.MirrorObjects(r.Repo)
}

// MirrorObjects returns the only part of a mirror that runs see. Git works on the rest with the user's credentials.
func (d Dir) MirrorObjects(checkout string) string {
	return filepath.Join(d.Mirror(checkout), "objects")
}

// Inspection returns how git is confined when it only reads a run's work. It is nil for a run that is not confined.
func (d Dir) Inspection(r run.Run) *clone.Confinement {
	if !r.IsConfined() {
		return nil
	}
	own, borrowed := d.Work(r)
	home, _ := os.UserHomeDir() // Without one, the policy is refused, and says why.
	return clone.Inspecting(own, d.GitSettings(r.ID), confine.Policy{
		RealHome: home,
		Read:     []string{own, borrowed},
		Hide:     []string{d.Path, d.Sockets},
	})
}
