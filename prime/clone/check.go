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

// These are the problems, in the order in which [Revision.Check] looks for them.
const (
	Uncommitted Problem = "uncommitted" // there are edits, untracked files or an unfinished merge
	Rewritten   Problem = "rewritten"   // the head does not descend from the remote's, or the branch is not checked out
	Conflicted  Problem = "conflicted"  // conflict markers are committed
	Dangling    Problem = "dangling"    // a commit refers to a large file or a submodule's commit that nobody else could get
	Unbuilt     Problem = "unbuilt"     // bootstrap failed or timed out
	Unverified  Problem = "unverified"  // verify failed or timed out
)

// Checked is the result of checking what a session left. The fields from Commits on describe the session's own
// change, which leaves out what it merged in from the base. They are unset if the Problem is Uncommitted or Rewritten.
type Checked struct {
	Head     string  // the branch's commit in the session's clone
	Problem  Problem // "" if Head may be pushed
	Output   string  // what shows the Problem, such as status lines or an excerpt of verify's output
	Verified bool    // verify passed; false too if the base has none, or nothing changed
	// VerifyUnavailable says that verify could not judge Head, which is no Problem: CI still can.
	VerifyUnavailable bool
	Unsigned          bool // the user's settings ask for signed commits, and one of the new ones is not

	Commits []string // the subjects of the session's last commits, oldest first
	Stat    string   // such as "2 files changed, 10 insertions(+)"; "" if it only merged the base in
	Diff    string   // the text of [Files.Listing], with up to 1 MB of the patch
	Digest  string   // a hash of the whole diff, which merging someone else's unrelated commit does not change
	Risks   []string // clauses such as "it edits .github/workflows/ci.yml"
	// Deselects says that one of the risks is that a test which is still there no longer runs, or no longer counts.
	Deselects bool
}

// fail records a problem, with the output that shows it.
func (c *Checked) fail(problem Problem, output string) {
	c.Problem = problem
	c.Output = output
}

// Check judges what the session left, against the remote head that it builds on.
// If Head is from and there is no Problem, nothing changed and verify is not run.
// It uses the network only for a large file or a submodule's commit that is not at hand.
func (r Revision) Check(ctx context.Context, from string) (Checked, error) {
	r.unlock()
	if err := r.recoverLeftovers(ctx); err != nil {
		return Checked{}, err
	}
	c, err := r.collect(ctx, from)
	if err != nil {
		return Checked{}, err
	}
	var dangling []string
	if c.Problem == "" {
		if dangling, err = r.catchUp(ctx, from, c.Head); err != nil {
			return Checked{}, err
		}
	}
	err = r.inspectTree(ctx, &c)
	if err != nil || c.Problem != "" || c.Head == from {
		return c, err
	}
	cfg, err := r.config(ctx)
	if err != nil {
		return Checked{}, err
	}
	own, err := r.judge(ctx, from, cfg, &c)
	if err != nil || c.Problem != "" {
		return c, err
	}
	if len(dangling) > 0 {
		c.fail(Dangling, joinBounded(dangling))
		return c, nil
	}
	err = r.verify(ctx, cfg, own, &c)
	return c, err
}

// catchUp gives the session's clone the large files and the submodules that merges and the session's own
// commits have made it need. It returns a line for each of them that cannot be found anywhere.
func (r Revision) catchUp(ctx context.Context, from, head string) (dangling []string, err error) {
	start, err := r.clean().commit(ctx, startRef)
	if err != nil {
		return nil, err
	}
	if from != start {
		if _, err := r.source(r.URL).supply(ctx, from, r.baseURL()); err != nil {
			return nil, err
		}
	}
	if dangling, err = r.collectContent(ctx, from, head); err != nil {
		return nil, err
	}
	return dangling, populate(ctx, r.work())
}

// judge fills in the parts of c that follow from the commits alone, without running anything of the repository's.
func (r Revision) judge(ctx context.Context, from string, cfg config, c *Checked) (change, error) {
	own, err := r.describe(ctx, from, c)
	if err != nil {
		return own, err
	}
	found := risks(own.files, namedBy(cfg.Bootstrap, cfg.Verify))
	c.Risks = found.clauses
	c.Deselects = found.deselects
	if c.Unsigned, err = r.lacksSignatures(ctx, from, c.Head); err != nil {
		return own, err
	}
	markers, err := r.conflictMarkers(ctx, from, c.Head, own)
	if err != nil {
		return own, err
	}
	inLFS, err := r.conflictedPointers(ctx, c.Head, own)
	markers = append(markers, inLFS...)
	if len(markers) > 0 {
		c.fail(Conflicted, joinBounded(markers))
	}
	return own, err
}

// verify runs bootstrap first, as the feature skill does, since a merge or a commit may have changed the dependencies.
func (r Revision) verify(ctx context.Context, cfg config, own change, c *Checked) error {
	if cfg.Verify == "" {
		return nil
	}
	ended, err := r.bootstrap(ctx, cfg)
	if err != nil {
		return err
	} else if ended.failure != "" {
		c.fail(Unbuilt, ended.report("bootstrap"))
		return nil
	}
	ended, err = r.script(ctx, cfg.Verify, cfg.VerifyMillis)
	scripts := namedBy(cfg.Bootstrap, cfg.Verify)
	// These are the shell's codes for a program that it cannot start, which the session may have caused.
	unstartable := (ended.code == 126 || ended.code == 127) && !slices.ContainsFunc(own.files, scripts.edited)
	switch {
	case err != nil:
		return err
	case ended.failure == "":
		c.Verified = true
	case ended.code != 0 && ended.code == cfg.UnavailableExit:
		c.VerifyUnavailable = true
	case unstartable:
		return refusal.New("the repository's verify could not run, and %s", ended.quote())
	default:
		c.fail(Unverified, ended.report("verify"))
	}
	return nil
}

// Describe is Check for the branch's commits alone. It runs no verify, uses no network and
// changes nothing in the session's clone, so a person may be at work there.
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
	_, err = r.judge(ctx, from, cfg, &c)
	return c, err
}

func joinBounded(lines []string) string { return clip.HeadWords(strings.Join(lines, "\n"), shownLimit) }

// collect copies the session's head into the clean repository, where no setting of
// the session's can affect how it is read, and checks that it descends from from.
func (r Revision) collect(ctx context.Context, from string) (c Checked, err error) {
	err = r.clean().fetchConfined(ctx, r.Confinement, r.Work(), "+"+heads+r.Branch+":"+sessionRef)
	if failedWith(err, noSuchRef) {
		return Checked{Problem: Rewritten, Output: fmt.Sprintf("The branch %s is gone.", r.Branch)}, nil
	} else if err != nil {
		return c, err
	}
	if c.Head, err = r.clean().commit(ctx, sessionRef); err != nil {
		return c, err
	}
	descends, err := r.clean().contains(ctx, c.Head, from)
	if !descends {
		c.fail(Rewritten, fmt.Sprintf("The branch %s no longer contains %s.", r.Branch, from))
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
		c.fail(Uncommitted, left)
		return nil
	}
	branch, err := r.work().checkedOut(ctx)
	if branch != heads+r.Branch {
		c.fail(Rewritten, fmt.Sprintf("The branch %s is not checked out.", r.Branch))
	}
	return err
}

// uncommitted lists what the session's clone holds beside its commits.
func (r Revision) uncommitted(ctx context.Context) (string, error) {
	lines, err := r.work().status(ctx, "--ignore-submodules=none") // This overrides .gitmodules.
	if err != nil {
		return "", err
	}
	operation, err := r.work().unfinished(ctx)
	if operation != "" {
		lines = append([]string{"A " + operation + " is unfinished."}, lines...)
	}
	return joinBounded(lines), err
}
