package sim

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

// This file has what happens to a pull request whose base is the branch of another.

// Base returns the branch into which the pull request goes.
func (p *Pull) Base() string {
	defer p.repo.lock()()
	return p.opened.Base
}

// IsOpen reports whether the pull request is neither closed nor merged.
func (p *Pull) IsOpen() bool {
	defer p.repo.lock()()
	return !p.closed
}

// Files returns the sorted names of the files that the pull request shows, which are those of its three-dot diff.
// It panics if git fails.
func (p *Pull) Files() []string {
	defer p.repo.lock()()
	listed, err := p.repo.git.run("diff", "--name-only", "-z", p.base+"..."+p.head, "--")
	if err != nil {
		panic(err)
	}
	return strings.FieldsFunc(listed, func(r rune) bool { return r == 0 })
}

// Retarget gives the pull request another base, as a person would. That starts no checks, and the old ones stay.
func (p *Pull) Retarget(base string) error {
	defer p.repo.lock()()
	return p.retarget(base, "base_ref_changed", Maintainer)
}

func (p *Pull) retarget(base, event, by string) error {
	tip := p.repo.git.branches[base]
	switch {
	case p.closed:
		return errors.New("cannot change the base branch of a closed pull request")
	case base == p.opened.Base:
		return nil
	case tip == "":
		return fmt.Errorf("proposed base branch %q was not found", base)
	}
	if trial, err := p.repo.git.tryMerge(tip, p.head); err != nil {
		return err
	} else if trial.contained {
		return fmt.Errorf("there are no new commits between base branch %q and head branch %q", base, p.opened.Head)
	}
	p.opened.Base = base
	p.built = p.head // Even a head that a conflict has kept from being built is not built now.
	p.updated = now()
	p.issue.record(event, by, nil)
	return p.follow()
}

// MergeAndDelete is [Pull.Merge] in a repository that deletes the branches of merged pull requests.
// The open pull requests into that branch are retargeted to this one's base. Any other deletion closes them.
func (p *Pull) MergeAndDelete(method Method) (commit string, err error) {
	r := p.repo
	defer r.lock()()
	if commit, err = p.merge(method); err != nil {
		return "", err
	}
	if err := r.git.readBranches(); err != nil {
		return "", err
	}
	isAbove := func(other *Pull) bool { return !other.closed && p.from == r && other.opened.Base == p.opened.Head }
	for _, above := range filter(r.pulls, isAbove) {
		if err := above.retarget(p.opened.Base, "automatic_base_change_succeeded", Maintainer); err != nil {
			return "", err
		}
	}
	return commit, p.from.deleteBranch(p.opened.Head)
}

// deleteBranch deletes a branch, and so closes the pull requests from it and into it.
func (r *Repo) deleteBranch(branch string) error {
	if _, err := r.git.run("update-ref", "-d", "refs/heads/"+branch); err != nil {
		return err
	}
	return r.syncBranches()
}

// isHead reports whether a branch is that of a pull request, whose commits CI builds as that one's.
func (r *Repo) isHead(branch string) bool {
	return find(r.pulls, func(p *Pull) bool { return p.from == r && p.opened.Head == branch }) != nil
}

// patchPull changes the description, the base and the state.
func patchPull(c call, p *Pull) reply {
	var patch struct {
		Body        *string
		Base, State string
	}
	if json.NewDecoder(c.Body).Decode(&patch) != nil || patch.Body != nil && utf8.RuneCountInString(*patch.Body) > maxText {
		return invalid()
	}
	by := c.token.login()
	if patch.Base != "" { // A closed pull request refuses this even in the request that reopens it.
		if err := p.retarget(patch.Base, "base_ref_changed", by); err != nil {
			return rejected(err)
		}
	}
	switch patch.State {
	case "":
	case "closed":
		p.close(by, p.mergeCommit)
	case "open":
		if err := p.reopen(by); err != nil {
			return rejected(err)
		}
	default:
		return invalid()
	}
	if patch.Body != nil {
		p.editBody(*patch.Body)
	}
	return ok(p.wire())
}
