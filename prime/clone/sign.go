package clone

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	signKey = "commit.gpgsign"
	// signingKeys matches the settings that say whether commits are signed, and how.
	signingKeys = `^(commit\.gpgsign|user\.signingkey|gpg\..+)$`
	// signLimit is how long a signature may take before it is thought to be waiting for a person.
	signLimit = 15 * time.Second
)

func (g repo) signs(ctx context.Context) (bool, error) {
	value, err := g.find(ctx, "config", "--type=bool", signKey)
	return value == "true", err
}

// signing returns the settings by which the user's repository signs its commits, or none if it does not.
func (g repo) signing(ctx context.Context) ([]setting, error) {
	if signs, err := g.signs(ctx); err != nil || !signs {
		return nil, err
	}
	settings, err := g.settings(ctx, signingKeys)
	for i, s := range settings {
		settings[i].value = s.absolute(g.dir)
	}
	return settings, err
}

// setUpSigning has the session's clone sign its commits as the checkout does. Where that
// needs a person or the ssh agent, it is turned off, since no commit could be made.
func (r Revision) setUpSigning(ctx context.Context) error {
	work := r.work()
	settings, err := r.author().userRepo(ctx).signing(ctx)
	if err != nil {
		return err
	} else if len(settings) == 0 {
		return work.configure(ctx, setting{signKey, "false"})
	}
	if err := work.configure(ctx, settings...); err != nil {
		return err
	}
	trial, cancel := context.WithTimeout(ctx, signLimit)
	defer cancel()
	if work.do(trial, "commit-tree", "--gpg-sign", "-m", "Trial", "HEAD^{tree}") == nil {
		return nil
	}
	return work.configure(ctx, setting{signKey, "false"})
}

// absolute returns the setting's value, made absolute if it names a file from dir.
func (s setting) absolute(dir string) string {
	// A program with no folder is looked for on the PATH.
	mayBePath := s.key == "user.signingkey" || strings.Contains(s.value, "/")
	file := filepath.Join(dir, s.value)
	if info, err := os.Stat(file); err == nil && mayBePath && !filepath.IsAbs(s.value) && info.Mode().IsRegular() {
		return file
	}
	return s.value
}

// lacksSignatures reports whether the user's settings ask for signed commits, and head adds one that is not.
func (r Revision) lacksSignatures(ctx context.Context, from, head string) (bool, error) {
	if signs, err := r.author().userRepo(ctx).signs(ctx); err != nil || !signs {
		return false, err
	}
	commits, err := r.clean().runUnbounded(ctx, "rev-list", head, "^"+from, "^"+baseRef, "--")
	if err != nil {
		return false, err
	}
	texts, err := r.clean().texts(ctx, strings.Fields(commits)...)
	return slices.ContainsFunc(texts, func(commit string) bool {
		headers, _, _ := strings.Cut(commit, "\n\n")
		return !strings.Contains(headers, "\ngpgsig ")
	}), err
}
