package clone

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"feature-factory/prime/refusal"
	"feature-factory/prime/util/clip"
)

// A Problem is why a session's work cannot be pushed as it is. The session can put it right.
type Problem string

// The problems, in the order in which they are looked for.
const (
	Uncommitted Problem = "uncommitted" // there are edits, untracked files or an unfinished merge
	Rewritten   Problem = "rewritten"   // the head does not descend from the remote's, or the branch is not checked out
	Unverified  Problem = "unverified"  // verify failed or timed out
)

// Checked is the judgement of what a session left. Its own change leaves out what
// it merged in from the base, and is described unless it is Uncommitted or Rewritten.
type Checked struct {
	Head     string  // the branch's commit in the session's clone
	Problem  Problem // "" if Head may be pushed
	Output   string  // what shows the Problem: status lines, or the end of verify's output
	Verified bool    // verify passed; false too if the base has none, or nothing changed

	Commits []string // the subjects of the session's last commits, oldest first
	Stat    string   // such as "2 files changed, 10 insertions(+)"; "" if it only merged the base in
	Diff    string   // as [Files.Listing] words it, with up to 1 MB of the patch
	Digest  string   // of the whole diff; merging another's unrelated commit leaves it the same
	Risks   []string // clauses such as "it edits .github/workflows/ci.yml"
}

// Check judges what the session left, against the remote head that it builds on.
// If Head is from and there is no Problem, nothing changed and verify is not run.
func (r Revision) Check(ctx context.Context, from string) (Checked, error) {
	r.unlock()
	if err := r.recoverLeftovers(ctx); err != nil {
		return Checked{}, err
	}
	c, err := r.collect(ctx, from)
	if err != nil {
		return Checked{}, err
	}
	if err := r.inspectTree(ctx, &c); err != nil || c.Problem != "" || c.Head == from {
		return c, err
	}
	cfg, err := r.config(ctx)
	if err != nil {
		return Checked{}, err
	}
	files, err := r.describe(ctx, from, &c)
	if err != nil {
		return Checked{}, err
	}
	scripts := namedBy(cfg.Bootstrap, cfg.Verify)
	c.Risks = risks(files, scripts)
	if cfg.Verify == "" {
		return c, nil
	}
	ended, err := r.script(ctx, cfg.Verify, cfg.VerifyMillis)
	// These are the shell's codes for a program that it cannot start, which the session may have caused.
	unstartable := (ended.code == 126 || ended.code == 127) && !slices.ContainsFunc(files, scripts.edited)
	switch {
	case err != nil:
		return Checked{}, err
	case ended.failure == "":
		c.Verified = true
	case unstartable, ended.code != 0 && ended.code == cfg.UnavailableExit:
		return Checked{}, refusal.New("the repository's verify could not run, and %s", ended.quote())
	default:
		c.Problem, c.Output = Unverified, strings.TrimSpace(ended.output+"\n(verify "+ended.failure+")")
	}
	return c, nil
}

// Describe is Check for the branch's commits alone. It runs no verify and changes
// nothing in the session's clone, so a person may be at work there.
func (r Revision) Describe(ctx context.Context, from string) (Checked, error) {
	clearLocks(r.cleanDir(), 0)
	c, err := r.collect(ctx, from)
	if err != nil || c.Problem != "" || c.Head == from {
		return c, err
	}
	cfg, err := r.config(ctx)
	if err != nil {
		return Checked{}, err
	}
	files, err := r.describe(ctx, from, &c)
	c.Risks = risks(files, namedBy(cfg.Bootstrap, cfg.Verify))
	return c, err
}

// collect copies the session's head into the clean repository, where nothing that
// the session has set can colour it, and sees that it builds on from.
func (r Revision) collect(ctx context.Context, from string) (c Checked, err error) {
	err = r.clean().fetch(ctx, r.Work(), "+"+heads+r.Branch+":"+sessionRef)
	if complains(err, noSuchRef) {
		return Checked{Problem: Rewritten, Output: fmt.Sprintf("The branch %s is gone.", r.Branch)}, nil
	} else if err != nil {
		return c, err
	}
	if c.Head, err = r.clean().commit(ctx, sessionRef); err != nil {
		return c, err
	}
	descends, err := r.clean().contains(ctx, c.Head, from)
	if !descends {
		c.Problem, c.Output = Rewritten, fmt.Sprintf("The branch %s no longer contains %s.", r.Branch, from)
	}
	return c, err
}

// inspectTree finds the problems of a work tree that does not show the branch's head.
func (r Revision) inspectTree(ctx context.Context, c *Checked) error {
	if c.Head == "" {
		return nil
	}
	left, err := r.uncommitted(ctx)
	if err != nil {
		return err
	}
	if left != "" {
		c.Problem, c.Output = Uncommitted, left
		return nil
	}
	branch, err := r.work().checkedOut(ctx)
	if branch != heads+r.Branch {
		c.Problem, c.Output = Rewritten, fmt.Sprintf("The branch %s is not checked out.", r.Branch)
	}
	return err
}

// uncommitted lists what the session's clone holds beside its commits.
func (r Revision) uncommitted(ctx context.Context) (string, error) {
	lines, err := r.work().status(ctx)
	if err != nil {
		return "", err
	}
	operation, err := r.work().unfinished(ctx)
	if operation != "" {
		lines = append([]string{"A " + operation + " is unfinished."}, lines...)
	}
	return clip.HeadWords(strings.Join(lines, "\n"), shownLimit), err
}
