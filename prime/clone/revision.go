package clone

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"feature-factory/prime/refusal"
	"feature-factory/prime/util/clip"
)

// A Revision is the place where one session changes a pull request's branch.
type Revision struct {
	Dir          string   // Dir is a private, absolute folder for the session's clone and our clean repository.
	URL, BaseURL string   // These say where the branch and the base are, without credentials. An empty BaseURL means URL.
	Branch, Base string   // These names come from the pull request, and are not trusted.
	Checkout     string   // Checkout is the user's own. It is only read, and may be gone.
	Env          []string // Env is the run's whole environment, with its token.
	// Taken is the last commit of the branch below that a stacked branch has taken in, or "". If the base's tip lacks it,
	// the session's base is a bridge to that tip, so that a plain merge is right and only the branch's own work shows.
	Taken string
	// Attended says that a person may be at work in the session's clone. What is cleared
	// away after a script is then saved first, and a fresh lock is left to its holder.
	Attended bool
	// Confinement is that of the session's clone. It is nil if the revision is not confined.
	Confinement *Confinement
}

// The clean repository's refs are all that a revision remembers.
const (
	startRef   = "refs/revision/start"   // the branch's head when the clone was made
	baseRef    = "refs/revision/base"    // the base's tip at the last Prepare, or the bridge to it
	baseTipRef = "refs/revision/tip"     // the base's tip at the last fetch
	fetchedRef = "refs/revision/seen"    // the branch's head at the last fetch from the remote
	sessionRef = "refs/revision/session" // the session's head at the last Check
	mergedRef  = "refs/revision/merged"  // the last head of someone else's that Push began to merge
	landedRef  = "refs/revision/landed"  // the last head that is known to have reached the remote
	seedRef    = "refs/revision/seed"    // history from the checkout, which need not be downloaded
)

// Work returns the session's clone.
func (r Revision) Work() string { return filepath.Join(r.Dir, "work") }

func (r Revision) cleanDir() string { return filepath.Join(r.Dir, "clean.git") }
func (r Revision) draftDir() string { return r.Work() + ".part" }
func (r Revision) mergeDir() string { return filepath.Join(r.Dir, "merge") }

func (r Revision) baseURL() string { return cmp.Or(r.BaseURL, r.URL) }

// work returns the session's clone, in which a checkout gives the content of large files.
func (r Revision) work() repo {
	return offline(r.Work(), r.Env, asWorkTree).withEnv("GIT_LFS_SKIP_SMUDGE=0").under(r.Confinement)
}

func (r Revision) clean() repo  { return offline(r.cleanDir(), r.Env, asBare).withoutUserConfig() }
func (r Revision) remote() repo { return online(r.cleanDir(), r.Env, asBare, r.URL) }

func (r Revision) author() author { return author{store: r.clean(), checkout: r.Checkout, env: r.Env} }

// localBase returns the base's name in the session's clone. It differs from Base if a fork's branch clashes with that.
func (r Revision) localBase() string {
	if strings.HasPrefix(r.Branch+"/", r.Base+"/") || strings.HasPrefix(r.Base, r.Branch+"/") {
		return "base-" + r.Base
	}
	return r.Base
}

// Prepared describes a clone that is ready for its session.
type Prepared struct {
	Head              string // the branch's head when the clone was made
	Base              string // the local branch that has the base's tip; it has the base's name unless Branch does
	Stat              string // the pull request's diffstat, bounded
	Bootstrap, Verify string // the base's commands; "" if it has none
	UnavailableExit   int    // the exit code by which verify says that it cannot run here; 0 if there is none
	Submodules        bool   // whether the branch or the base has submodules
	Lacking           string // a line for each submodule that could not be fetched, with the cause
}

// Prepare clones the branch at its present head, with its large files and its submodules, and runs
// the base's bootstrap. A half-made clone is replaced. A finished one keeps its Head and the session's
// work, and gets the base's new tip and bootstrap again.
func (r Revision) Prepare(ctx context.Context) (Prepared, error) {
	if err := checkNames(ctx, r.Env, r.Branch, r.Base); err != nil {
		return Prepared{}, err
	}
	r.unlock()
	ready := r.refresh
	if absent(filepath.Join(r.Work(), ".git")) {
		ready = r.create
	}
	if err := ready(ctx); err != nil {
		return Prepared{}, err
	}
	head, err := r.clean().run(ctx, "rev-parse", "--verify", startRef)
	if err != nil {
		return Prepared{}, err
	}
	cfg, err := r.config(ctx)
	if err != nil {
		return Prepared{}, err
	}
	p := Prepared{
		Head:            head,
		Base:            r.localBase(),
		Bootstrap:       cfg.Bootstrap,
		Verify:          cfg.Verify,
		UnavailableExit: cfg.UnavailableExit,
	}
	if p.Stat, err = r.clean().diffstat(ctx, baseRef+"..."+head); err != nil {
		return Prepared{}, err
	}
	if err := r.finishClone(ctx, &p); err != nil {
		return Prepared{}, err
	}
	if err := r.recoverLeftovers(ctx); err != nil {
		return Prepared{}, err
	}
	ended, err := r.bootstrap(ctx, cfg)
	if err != nil {
		return Prepared{}, err
	} else if ended.failure != "" {
		return Prepared{}, refusal.New("the repository's bootstrap %s", strings.TrimSpace(ended.quote()+"\n"+p.Lacking))
	}
	return p, nil
}

// finishClone gives the session's clone what an ordinary clone has beside its commits:
// remote-tracking branches, settings for signing, large files and submodules.
func (r Revision) finishClone(ctx context.Context, p *Prepared) error {
	work := r.work()
	marks := []setting{{"branch." + r.Branch + branchMark, "true"}, {"branch." + r.localBase() + branchMark, "true"}}
	if err := work.configure(ctx, slices.Concat(marks, largeFileSettings)...); err != nil {
		return err
	}
	if err := r.trackRemote(ctx, p.Head); err != nil {
		return err
	}
	if err := r.setUpSigning(ctx); err != nil {
		return err
	}
	// The base's are needed too, since the session may merge it in.
	var lacking []string
	for _, side := range []struct{ url, ref string }{{r.URL, startRef}, {r.baseURL(), baseRef}} {
		commit, err := r.clean().commit(ctx, side.ref)
		if err != nil {
			return err
		}
		some, err := r.source(side.url).supply(ctx, commit, r.baseURL())
		if err != nil {
			return err
		}
		lacking = append(lacking, some...)
	}
	slices.Sort(lacking)
	p.Lacking = clip.HeadWords(strings.Join(slices.Compact(lacking), "\n"), quoteLimit)
	p.Submodules = !absent(filepath.Join(r.Work(), ".git", "modules"))
	return populate(ctx, work)
}

// trackRemote gives the session's clone the names, such as origin/main, against which many scripts compare.
func (r Revision) trackRemote(ctx context.Context, head string) error {
	work := r.work()
	if err := work.fetch(ctx, r.cleanDir(), "+"+baseRef+":"+originRefs+r.Base); err != nil {
		return err
	}
	if err := work.do(ctx, "symbolic-ref", originRefs+"HEAD", originRefs+r.Base); err != nil {
		return err
	}
	if r.localBase() != r.Base { // The two names would clash.
		return nil
	}
	return work.setRef(ctx, originRefs+r.Branch, head)
}

// create makes both repositories. The session's clone gets its name last, so one that has it is whole.
func (r Revision) create(ctx context.Context) error {
	draft := offline(r.draftDir(), r.Env, asWorkTree)
	for _, args := range [][]string{{r.cleanDir(), "--bare"}, {draft.dir}} {
		if err := emptyDir(args[0]); err != nil {
			return err
		}
		command := append([]string{"init", "--quiet", "--template=", "--object-format=sha1"}, args...)
		if err := offline(r.Dir, r.Env, nil).do(ctx, command...); err != nil {
			return err
		}
	}
	r.clean().seed(ctx, r.Checkout, heads+r.Base)
	if err := r.fetchBase(ctx); err != nil {
		return err
	}
	head, err := r.fetchBranch(ctx)
	if err != nil {
		return err
	} else if head == "" {
		return r.deleted()
	}
	if err := r.clean().setRef(ctx, startRef, head); err != nil {
		return err
	}
	if err := r.setBase(ctx); err != nil {
		return err
	}
	if err := r.fill(ctx, draft, head); err != nil {
		return err
	}
	_ = os.Remove(r.Work()) // An empty folder would be in the way; anything else fails the rename.
	return diskFailure(os.Rename(draft.dir, r.Work()))
}

// seed copies the history of one ref from the user's checkout. It only saves time, so it may fail.
func (g repo) seed(ctx context.Context, checkout, ref string) {
	if checkout == "" {
		return
	}
	// A partial clone would download what it lacks, and so be written to.
	partial, err := readOnly(checkout, g.env).find(ctx, "config", "--get-regexp", `\.(promisor|partialclone)$`)
	if err == nil && partial == "" {
		_ = g.fetch(ctx, checkout, ref+":"+seedRef)
	}
}

// fill checks the branch out in a new repository, and makes it ready for commits.
func (r Revision) fill(ctx context.Context, draft repo, head string) error {
	// A bootstrap that installs hooks expects their folder.
	if err := emptyDir(filepath.Join(draft.dir, ".git", "hooks")); err != nil {
		return err
	}
	// HEAD must name no branch that is about to be fetched.
	if err := draft.do(ctx, "symbolic-ref", "HEAD", "refs/unborn"); err != nil {
		return err
	}
	refspecs := []string{startRef + ":" + heads + r.Branch, baseRef + ":" + heads + r.localBase(), "refs/tags/*:refs/tags/*"}
	if err := draft.fetch(ctx, r.cleanDir(), refspecs...); err != nil {
		return err
	}
	if err := draft.do(ctx, "symbolic-ref", "HEAD", heads+r.Branch); err != nil {
		return err
	}
	if err := draft.do(ctx, "reset", "--quiet", "--hard"); err != nil {
		return err
	}
	identity, err := r.author().identity(ctx, head)
	if err != nil {
		return err
	}
	return draft.configure(ctx, identity...)
}

// refresh gives a finished clone the base's new tip and tags.
func (r Revision) refresh(ctx context.Context) error {
	if err := r.fetchBase(ctx); err != nil {
		return err
	}
	if err := r.setBase(ctx); err != nil {
		return err
	}
	work := r.work()
	base := r.localBase()
	// Git refuses only to replace a tag that someone has made in the clone, and fetches the rest.
	if err := work.fetch(ctx, r.cleanDir(), "refs/tags/*:refs/tags/*"); err != nil && !refusal.Is(err) {
		return err
	}
	refused := work.fetch(ctx, r.cleanDir(), baseRef+":"+heads+base)
	if !refusal.Is(refused) {
		return refused
	}
	// The session has the base checked out or has committed to it, or it was rewritten. What is there is set aside.
	old, err := work.commit(ctx, heads+base)
	if err != nil || old == "" {
		return refused
	}
	// A bridge that a new one has replaced is nobody's work. Git still refuses if it is checked out.
	if r.isBridge(ctx, old) && work.fetch(ctx, r.cleanDir(), "+"+baseRef+":"+heads+base) == nil {
		return nil
	}
	aside, err := unusedBranch(ctx, work, "kept-"+old)
	if err != nil {
		return err
	}
	if err := work.do(ctx, "branch", "-m", "--", base, aside); err != nil {
		return err
	}
	return work.fetch(ctx, r.cleanDir(), baseRef+":"+heads+base)
}

// unusedBranch returns stem, with a number after it if a branch has that name.
func unusedBranch(ctx context.Context, g repo, stem string) (string, error) {
	name := stem
	for n := 2; ; n++ {
		if tip, err := g.commit(ctx, heads+name); err != nil || tip == "" {
			return name, err
		}
		name = fmt.Sprintf("%s-%d", stem, n)
	}
}

// fetchBase brings the base's tags too, from which many builds take their version.
func (r Revision) fetchBase(ctx context.Context) error {
	err := r.remote().do(ctx, "fetch", "--quiet", "--no-recurse-submodules", "--no-write-fetch-head", "--", r.baseURL(),
		"+"+heads+r.Base+":"+baseTipRef)
	if failedWith(err, noSuchRef) {
		return baseGone(r.Base)
	}
	return err
}

func baseGone(base string) error { return refusal.New("the base %s is no longer on the remote", base) }

const noSuchRef = "couldn't find remote ref"

// fetchBranch returns the branch's head on the remote, or "" if it has been deleted.
func (r Revision) fetchBranch(ctx context.Context) (string, error) {
	if err := r.remote().fetch(ctx, r.URL, "+"+heads+r.Branch+":"+fetchedRef); failedWith(err, noSuchRef) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	return r.clean().run(ctx, "rev-parse", "--verify", fetchedRef)
}

func (r Revision) deleted() error {
	return refusal.New("the branch %s was deleted from the remote", r.Branch).Then("Restore it if the work should go on.")
}
