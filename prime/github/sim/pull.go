package sim

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"
)

// A NewPull is what opens a pull request.
type NewPull struct {
	Title string `json:"title"`
	Body  string `json:"body"`
	Head  string `json:"head"` // It is a branch.
	Base  string `json:"base"`
	Draft bool   `json:"draft"`
}

// A Pull is a pull request.
type Pull struct {
	Number int

	repo        *Repo
	from        *Repo  // It has the head's branch, and is repo or a fork.
	issue       *Issue // It is the pull request as the routes of issues see it.
	id          int64
	opened      NewPull
	head, base  string // The trial merge is of these commits.
	trial       trial
	computed    bool   // Someone has asked for mergeable since the last move.
	built       string // CI has last built this head.
	lag         int    // See [Pull.Lag].
	closed      bool
	mergeCommit string
	forkGone    bool
	autoMerge   bool
	queued      bool // It is in the merge queue.
	closedAt    *time.Time
	updated     time.Time
}

// Open opens a pull request.
func (r *Repo) Open(n NewPull) (*Pull, error) {
	defer r.lock()()
	return r.open(n)
}

func (r *Repo) open(n NewPull) (*Pull, error) {
	from := r
	if owner, branch, qualified := strings.Cut(n.Head, ":"); qualified {
		from = cmp.Or(find(r.forks, func(fork *Repo) bool { return fork.owner() == owner }), r)
		n.Head = branch
	}
	switch {
	case n.Title == "" || from.git.branches[n.Head] == "" || r.git.branches[n.Base] == "":
		return nil, fmt.Errorf("a pull request needs a title, and the branches %q and %q", n.Head, n.Base)
	case find(r.pulls, func(p *Pull) bool { return !p.closed && p.opened.Head == n.Head && p.opened.Base == n.Base }) != nil:
		return nil, fmt.Errorf("a pull request already exists for %s", n.Head)
	}
	p := &Pull{Number: r.nextNumber(), repo: r, from: from, id: r.server.newID(), opened: n}
	if err := p.follow(); err != nil {
		return nil, err
	}
	if p.closed {
		return nil, fmt.Errorf("no commits between %s and %s", n.Base, n.Head)
	}
	p.issue = &Issue{Number: p.Number, repo: r, pull: p, id: p.id, author: Login, created: now()}
	r.pulls = append(r.pulls, p)
	return p, nil
}

// Pull returns a pull request, or nil if it has not been opened.
func (r *Repo) Pull(number int) *Pull {
	defer r.lock()()
	return find(r.pulls, func(p *Pull) bool { return p.Number == number })
}

// follow moves an open pull request with its branches, and starts the builds that are due.
func (p *Pull) follow() error {
	r := p.repo
	head, base := p.from.git.branches[p.opened.Head], r.git.branches[p.opened.Base]
	switch {
	case p.closed || head == p.head && base == p.base || head != p.head && p.lag > 0:
		return nil
	case base == "":
		p.issue.record("base_ref_deleted", Maintainer, nil)
		p.close(Maintainer, "")
		return nil
	case head == "":
		p.close(Maintainer, "")
		return nil
	}
	if p.from != r {
		if _, err := r.git.run("fetch", p.from.git.dir, head); err != nil {
			return err
		}
	}
	trial, err := r.git.tryMerge(base, head)
	if err != nil {
		return err
	}
	if head != p.head {
		if _, err := r.git.run("update-ref", fmt.Sprintf("refs/pull/%d/head", p.Number), head); err != nil {
			return err
		}
		p.updated = now()
	}
	p.head = head
	p.base = base
	p.trial = trial
	p.computed = false
	if !r.built[base] && !r.isHead(p.opened.Base) {
		r.built[base] = true
		r.start(Build{Commit: base, Branch: p.opened.Base, Base: p.opened.Base, OnBase: true})
	}
	switch {
	case trial.contained:
		p.close(Maintainer, base)
	case trial.tree != "" && p.built != head:
		p.built = head
		r.start(p.build(""))
	}
	return nil
}

func (p *Pull) build(cause string) Build {
	return Build{Commit: p.head, Branch: p.opened.Head, Base: p.opened.Base, Draft: p.opened.Draft, Cause: cause}
}

func (p *Pull) close(by, mergeCommit string) {
	wasOpen := p.issue != nil && !p.closed // One that GitHub refuses to open has no issue.
	if wasOpen && mergeCommit != "" {
		p.closeIssues()
		p.issue.record("merged", by, object{"commit_id": mergeCommit})
	}
	if wasOpen {
		p.issue.record("closed", by, nil)
	}
	p.closed = true
	p.mergeCommit = mergeCommit
	p.updated = now()
	p.closedAt = new(now())
	p.queued = false
}

// Reopen opens a closed pull request again, which starts CI. It does nothing if that is merged, or lacks one of its branches.
func (p *Pull) Reopen() {
	defer p.repo.lock()()
	_ = p.reopen(Maintainer) // GitHub offers a person no button for what it would refuse.
}

func (p *Pull) reopen(by string) error {
	head := p.from.git.branches[p.opened.Head]
	switch {
	case !p.closed:
		return nil
	case p.mergeCommit != "":
		return errors.New("state cannot be changed: the pull request is merged")
	case head == "" || p.repo.git.branches[p.opened.Base] == "":
		return fmt.Errorf("state cannot be changed: the %s or the %s branch has been deleted", p.opened.Head, p.opened.Base)
	}
	p.closed = false
	p.closedAt = nil
	p.updated = now()
	p.issue.record("reopened", by, nil)
	p.built = head // It is built once, for the reopening.
	if err := p.follow(); err != nil {
		return err
	}
	p.repo.start(p.build("reopened"))
	return nil
}

// HoldEvents is [Issue.HoldEvents] for a pull request.
func (p *Pull) HoldEvents() { p.issue.HoldEvents() }

// ReleaseEvents is [Issue.ReleaseEvents] for a pull request.
func (p *Pull) ReleaseEvents() { p.issue.ReleaseEvents() }

// MarkReady ends its being a draft, and starts CI, as for a workflow that lists ready_for_review.
func (p *Pull) MarkReady() {
	defer p.repo.lock()()
	p.opened.Draft = false
	p.updated = now()
	p.repo.start(p.build("ready_for_review"))
}

// SetAutoMerge enables or disables auto-merge. A push by a writer leaves it as it is.
func (p *Pull) SetAutoMerge(on bool) {
	defer p.repo.lock()()
	p.autoMerge = on
	p.updated = now()
}

// SetQueued puts the pull request into the merge queue, or takes it out. Only GraphQL shows that.
func (p *Pull) SetQueued(in bool) {
	defer p.repo.lock()()
	p.queued = in
}

// Head returns the commit that the API gives as the head.
func (p *Pull) Head() string {
	defer p.repo.lock()()
	return p.head
}

// Lag has the next reads of the pull request that follow a push still give the old head.
func (p *Pull) Lag(reads int) {
	defer p.repo.lock()()
	p.lag = reads
}

// Close closes the pull request unmerged.
func (p *Pull) Close() {
	defer p.repo.lock()()
	p.close(Maintainer, p.mergeCommit)
}

// DeleteFork makes head.repo null, as the deletion of a fork does.
func (p *Pull) DeleteFork() {
	defer p.repo.lock()()
	p.forkGone = true
}

// DeleteBranch deletes the head's branch as git would, which closes the open pull requests from it and into it.
func (p *Pull) DeleteBranch() error {
	defer p.repo.lock()()
	return p.from.deleteBranch(p.opened.Head)
}

// A Method is a way to merge.
type Method int

// These are the ways to merge.
const (
	MergeCommit Method = iota
	Squash             // The head's commits do not reach the base.
	Rebase             // Copies of them do.
)

// Merge merges the pull request, and returns the base's new tip. The head's branch stays.
// A merge into the default branch closes the issues that the description names, as in "Closes #7".
func (p *Pull) Merge(method Method) (commit string, err error) {
	defer p.repo.lock()()
	return p.merge(method)
}

func (p *Pull) merge(method Method) (commit string, err error) {
	if p.closed || p.trial.tree == "" {
		return "", errors.New("the pull request is closed, or has a conflict")
	}
	args := []string{"commit-tree", p.trial.tree, "-m", fmt.Sprintf("%s (#%d)", p.opened.Title, p.Number), "-p", p.base}
	if method == MergeCommit {
		args = append(args, "-p", p.head)
	}
	if method == Rebase {
		commit, err = p.repo.git.replay(p.base, p.head)
	} else {
		commit, err = p.repo.git.run(args...)
	}
	if err != nil {
		return "", err
	}
	if _, err = p.repo.git.run("update-ref", "refs/heads/"+p.opened.Base, commit, p.base); err != nil {
		return "", err
	}
	p.close(Maintainer, commit)
	return commit, nil
}

func (p *Pull) link() string {
	return fmt.Sprintf("https://github.example/%s/pull/%d", p.repo.name, p.Number)
}

// A listedPull is a pull request as a list shows it. It is no object, whose keys would be
// sorted: the head comes before the base, as on GitHub, for tests that edit a reply's text.
type listedPull struct {
	ID          int64     `json:"id"`
	NodeID      string    `json:"node_id"`
	Number      int       `json:"number"`
	Link        string    `json:"html_url"`
	State       string    `json:"state"`
	Title       string    `json:"title"`
	Body        string    `json:"body"`
	Draft       bool      `json:"draft"`
	Head        object    `json:"head"`
	Base        object    `json:"base"`
	Updated     time.Time `json:"updated_at"`
	MergeCommit string    `json:"merge_commit_sha"`

	User      object     `json:"user"`
	AutoMerge object     `json:"auto_merge"`
	ClosedAt  *time.Time `json:"closed_at"`
	MergedAt  *time.Time `json:"merged_at"`
}

type wirePull struct {
	listedPull
	Merged         bool   `json:"merged"`
	Mergeable      *bool  `json:"mergeable"`
	MergeableState string `json:"mergeable_state"`
}

func (p *Pull) listed() listedPull {
	w := listedPull{
		ID: p.id, NodeID: nodeID("PR", p.id), Number: p.Number, Link: p.link(), State: "open",
		Title: p.opened.Title, Body: p.opened.Body, Draft: p.opened.Draft, Updated: p.updated, User: user(Login), ClosedAt: p.closedAt,
		Head: object{"ref": p.opened.Head, "sha": p.head, "repo": p.from.wire()},
		Base: object{"ref": p.opened.Base, "sha": p.base, "repo": p.repo.wire()},
		// Until the merge, GitHub gives the commit of a test merge.
		MergeCommit: cmp.Or(p.mergeCommit, fmt.Sprintf("%.20x", sha256.Sum256([]byte(p.base+p.head)))),
	}
	if p.closed {
		w.State = "closed"
	}
	if p.mergeCommit != "" {
		w.MergedAt = p.closedAt
	}
	if p.autoMerge {
		w.AutoMerge = object{"merge_method": "squash"}
	}
	if p.forkGone {
		w.Head["repo"] = nil
	}
	return w
}

func (p *Pull) wire() wirePull {
	w := wirePull{listedPull: p.listed(), Merged: p.mergeCommit != "", MergeableState: "unknown"}
	if p.computed && !p.closed {
		w.Mergeable = new(p.trial.tree != "")
		w.MergeableState = "clean"
		if !*w.Mergeable {
			w.MergeableState = "dirty"
		}
	}
	return w
}

func onPull(handle func(call, *Pull) reply) func(call) reply {
	return func(c call) reply {
		if p := find(c.repo.pulls, func(p *Pull) bool { return int64(p.Number) == c.number("n") }); p != nil {
			return handle(c, p)
		}
		return notFound()
	}
}

func getPull(_ call, p *Pull) reply {
	w := p.wire()
	p.computed = true
	if p.lag > 0 && p.from.git.branches[p.opened.Head] != p.head {
		p.lag--
	}
	return ok(w)
}

func listPulls(c call) reply {
	state := cmp.Or(c.FormValue("state"), "open")
	_, branch, byHead := strings.Cut(c.FormValue("head"), ":") // GitHub ignores a head without its owner.
	base := c.FormValue("base")
	pulls := filter(c.repo.pulls, func(p *Pull) bool {
		inState := state == "all" || p.closed == (state == "closed")
		return inState && (!byHead || p.opened.Head == branch) && (base == "" || p.opened.Base == base)
	})
	return ok(paged(c, sorted(c, pulls, "desc", func(p *Pull) time.Time { return p.updated }), (*Pull).listed))
}

func postPull(c call) reply {
	var n NewPull
	if json.NewDecoder(c.Body).Decode(&n) != nil {
		return fail(http.StatusBadRequest, "Problems parsing JSON")
	}
	p, err := c.repo.open(n)
	if err != nil {
		return rejected(err)
	}
	return reply{http.StatusCreated, p.wire()}
}
