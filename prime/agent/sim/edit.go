package sim

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// An Edit is what a run does to one file. If what it changes or deletes is not there, the turn ends with that cause.
type Edit struct {
	Path   string // It is relative to the top of the repository.
	Text   string // It becomes the whole file, unless Old is set.
	Old    string // Text replaces its first occurrence.
	Delete bool
}

func (e Edit) apply(dir string) error {
	path := filepath.Join(dir, e.Path)
	switch {
	case e.Delete:
		return os.Remove(path)
	case e.Old == "":
		return writeFile(path, e.Text)
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	} else if !strings.Contains(string(content), e.Old) {
		return fmt.Errorf("%s does not contain %q", e.Path, e.Old)
	}
	return writeFile(path, strings.Replace(string(content), e.Old, e.Text, 1))
}

// commitEdits makes the edits in one commit, unless the run has made it. It is safe to repeat.
func (t *task) commitEdits(edits []Edit) error {
	if len(edits) == 0 {
		return nil
	}
	dir := t.sandbox()
	subject := "Edit the files of run " + t.id
	subjects, err := git(dir, "log", "--format=%s", "HEAD", "--not", "--remotes")
	if err != nil || slices.Contains(strings.Split(subjects, "\n"), subject) {
		return err
	}
	if _, err := git(dir, "reset", "--hard"); err != nil { // A crash may have left some of them made.
		return err
	}
	for _, edit := range edits {
		if err := edit.apply(dir); err != nil {
			return err
		}
		if _, err := git(dir, "add", "--", edit.Path); err != nil {
			return err
		}
	}
	_, err = git(dir, "commit", "--allow-empty", "-m", subject)
	return err
}
