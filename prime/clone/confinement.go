package clone

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"feature-factory/prime/confine"
	"feature-factory/prime/refusal"
	"feature-factory/prime/util/files"
	"feature-factory/prime/util/searchpath"
	"feature-factory/prime/util/shell"
	"feature-factory/prime/util/unattended"
)

// A Confinement is for work on a folder that a confined run has written. Git runs whatever programs the settings there
// name, and any path there may be a link that leads outside. Nil is for a folder that is trusted.
type Confinement struct {
	Root     string         // Root is that folder's physical path.
	Settings string         // Settings is the file that stands in for the user's git settings.
	Policy   confine.Policy // Policy is git's.
	// Script rewrites the command of a bootstrap or a verify. Only a [Revision] that runs those needs it.
	Script func(*exec.Cmd) error
}

// Inspecting returns a confinement under policy, to which it adds git's own programs.
func Inspecting(root, settings string, policy confine.Policy) *Confinement {
	var folders []string
	for _, name := range []string{"git", "git-lfs"} {
		if program := searchpath.Find(os.Getenv("PATH"), name); program != "" {
			folders = append(folders, filepath.Dir(program))
		}
	}
	programs := confine.Toolchains([]string{"HOME=" + policy.RealHome, "PATH=" + searchpath.Join(folders...)})
	policy.Read = slices.Concat(policy.Read, programs, []string{settings})
	return &Confinement{Root: root, Settings: settings, Policy: policy}
}

// Writing returns the confinement with leave to write a folder.
func (c *Confinement) Writing(folder string) *Confinement {
	if c == nil {
		return nil
	}
	wider := *c
	wider.Policy.Write = append(slices.Clip(c.Policy.Write), folder)
	return &wider
}

// Wrap confines a git command. The caller must stay on its thread until the command has ended, as [confine.Start] explains.
func (c *Confinement) Wrap(cmd *exec.Cmd) error {
	if c == nil {
		return nil
	}
	env := withoutCredentials(cmd.Environ()) // It may be the service's own.
	// A replacement would show a person other content than that of the commit which they approve.
	cmd.Env = unattended.With(env, "GIT_CONFIG_GLOBAL="+c.Settings, "GIT_NO_REPLACE_OBJECTS=1")
	return c.Policy.Wrap(cmd)
}

// uploadPack returns the options with which git fetches from the folder. The side that sends obeys the folder's settings.
func (c *Confinement) uploadPack() ([]string, error) {
	if c == nil {
		return nil, nil
	}
	cmd := exec.Command("git", "upload-pack")
	cmd.Dir = c.Root
	if err := c.Policy.Wrap(cmd); err != nil {
		return nil, err
	}
	return []string{"--upload-pack=" + shell.Join(cmd.Args...)}, nil
}

// check refuses a path that leads out of the folder. The path need not exist.
// What is found may change while the run is at work, so use [Confinement.open] to read a file then.
func (c *Confinement) check(path string) error {
	if c == nil {
		return nil
	}
	existing := path
	for !files.Exists(existing) {
		existing = filepath.Dir(existing)
	}
	physical, err := filepath.EvalSymlinks(existing)
	if err != nil || !strings.HasPrefix(physical+"/", c.Root+"/") {
		return refusal.New("%s leads out of %s", displayPath(path), c.Root)
	}
	return nil
}

// open opens a regular file of the folder.
func (c *Confinement) open(path string) (*os.File, error) {
	if c == nil {
		return os.Open(path)
	}
	name, err := filepath.Rel(c.Root, path)
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	return files.OpenRegular(c.Root, name)
}
