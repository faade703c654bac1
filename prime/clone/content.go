package clone

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"feature-factory/prime/refusal"
	"feature-factory/prime/util/lazy"
)

// A commit holds only a reference to a large file or to a submodule. One must not be
// pushed unless whoever fetches it can also get what it refers to.

// additions are the entries of a commit that neither the remote's branch nor the base has.
type additions struct {
	commit  string
	entries []entry
}

// additionsOf returns the additions of each commit that a push of head would send, starting with head's.
func (r Revision) additionsOf(ctx context.Context, from, head string) ([]additions, error) {
	clean := r.clean()
	commits, err := clean.runUnbounded(ctx, "rev-list", "--topo-order", head, "^"+from, "^"+baseRef, "--")
	if err != nil || commits == "" {
		return nil, err
	}
	known := map[entry]bool{}
	for _, commit := range []string{from, baseRef} {
		entries, err := clean.entries(ctx, commit)
		if err != nil {
			return nil, err
		}
		for _, e := range entries {
			known[e] = true
		}
	}
	var all []additions
	for commit := range strings.FieldsSeq(commits) {
		entries, err := clean.entries(ctx, commit)
		if err != nil {
			return nil, err
		}
		entries = slices.DeleteFunc(entries, func(e entry) bool { return known[e] })
		for _, e := range entries {
			known[e] = true
		}
		all = append(all, additions{commit, entries})
	}
	return all, nil
}

// collectLargeFiles gets the content of the pointers that some commits add into the clean
// repository, from the session's clone or else from the remote. It returns the pointers whose
// content it has, and a line for each whose content is nowhere.
func (r Revision) collectLargeFiles(
	ctx context.Context, from string, added []additions,
) (held []pointer, lost []string, err error) {
	s := r.source(r.URL)
	for _, a := range added {
		pointers, err := s.stored().pointers(ctx, a.entries)
		if err != nil {
			return nil, nil, err
		}
		if err := copyContent(r.sessionContent, s.store, pointers); err != nil {
			return nil, nil, err
		}
		wanted, err := s.stored().tracked(ctx, a.commit, missingFrom(s.store, pointers))
		if err != nil {
			return nil, nil, err
		}
		if len(wanted) > 0 || len(missingFrom(s.store, pointers)) < len(pointers) {
			if err := s.installLFS(ctx); err != nil {
				return nil, nil, err
			}
		}
		// The session may have brought back an earlier version, of which it had only the pointer.
		if err := s.download(ctx, from, a.commit, wanted, only(wanted)...); err != nil && !refusal.Is(err) {
			return nil, nil, err
		}
		for _, p := range missingFrom(s.store, wanted) {
			const text = "In commit %.7s, %s is a pointer of Git LFS whose content is neither here nor on the remote."
			lost = append(lost, fmt.Sprintf(text, a.commit, displayPath(p.path)))
		}
		held = append(held, presentIn(s.store, pointers)...)
	}
	return held, lost, s.copyContentToSession(held)
}

// patternSyntax matches the characters of a path that Git LFS would read as part of a pattern or of a list.
const patternSyntax lazy.Regexp = `[,*\[\]\\!#\s]`

// only returns the options with which `git lfs fetch` gets some files, whatever the user's settings exclude.
func only(pointers []pointer) []string {
	var patterns []string
	for _, p := range pointers {
		patterns = append(patterns, patternSyntax.Compiled().ReplaceAllString(p.path, "?"))
	}
	return []string{"--include=" + strings.Join(patterns, ","), "--exclude="}
}

// uploadLargeFiles sends the content that head needs, and must come before its push. It may be repeated.
func (r Revision) uploadLargeFiles(ctx context.Context, from, head string) error {
	added, err := r.additionsOf(ctx, from, head)
	if err != nil {
		return err
	}
	pointers, lost, err := r.collectLargeFiles(ctx, from, added)
	if err != nil {
		return err
	} else if len(lost) > 0 {
		return refusal.New("nothing was pushed: %s", strings.TrimSuffix(lost[0], "."))
	}
	if r.baseURL() != r.URL { // A fork need not have what a merge has brought from the base.
		merged, err := r.pointersSince(ctx, from, head)
		if err != nil {
			return err
		}
		pointers = append(pointers, merged...)
	}
	if len(pointers) == 0 {
		return nil
	}
	// Those who fetch head look for the content where its .lfsconfig says, and that must not be the session's choice.
	files, err := r.clean().texts(ctx, head+":.lfsconfig", from+":.lfsconfig", baseRef+":.lfsconfig")
	if err != nil {
		return err
	} else if !slices.Contains(files[1:], files[0]) {
		return refusal.New("it adds files to Git LFS, and also edits .lfsconfig, which says where they go").
			Then("Nothing was pushed. If that is right, make the change yourself. The revision's commits are in %s.", r.Work())
	}
	return r.source(r.URL).upload(ctx, head, pointers)
}

// pointersSince returns the pointers that head has and from has not, as far as the clean repository has their content.
func (r Revision) pointersSince(ctx context.Context, from, head string) ([]pointer, error) {
	before, err := r.clean().entries(ctx, from)
	if err != nil {
		return nil, err
	}
	after, err := r.clean().entries(ctx, head)
	if err != nil {
		return nil, err
	}
	had := map[string]bool{}
	for _, e := range before {
		had[e.object] = true
	}
	pointers, err := r.clean().pointers(ctx, slices.DeleteFunc(after, func(e entry) bool { return had[e.object] }))
	return presentIn(r.cleanDir(), pointers), err
}

// collectSubmodules fetches the commits of the submodules that head adds or moves.
// It returns a line for each that its remote does not have.
func (r Revision) collectSubmodules(ctx context.Context, from, head string) (lost []string, err error) {
	var known []submodule
	for _, commit := range []string{from, baseRef} {
		some, err := r.submodulesOf(ctx, commit)
		if err != nil {
			return nil, err
		}
		known = append(known, some...)
	}
	submodules, err := r.submodulesOf(ctx, head)
	if err != nil {
		return nil, err
	}
	for _, m := range submodules {
		if slices.Contains(known, m) {
			continue
		}
		if m.url == "" {
			lost = append(lost, displayPath(m.path)+" is committed as a submodule, and .gitmodules gives no address for it.")
			continue
		}
		parent := r.source(r.URL)
		// The session must not get to read another private repository by naming it.
		if !slices.ContainsFunc(known, func(k submodule) bool { return k.url == m.url }) {
			if r.Confinement != nil { // Nor may a confined one have an address of its choosing called from outside.
				lost = append(lost, displayPath(m.path)+" is a submodule at a new address, which a confined revision cannot add.")
				continue
			}
			parent.env = Sealed(parent.env)
		}
		sub := parent.submodule(m, r.baseURL())
		if _, err := sub.supplySubmodule(ctx, m.commit); refusal.Is(err) {
			lost = append(lost, fmt.Sprintf("The submodule %s is at %s, which cannot be fetched from its remote: %v",
				displayPath(m.path), m.commit, err))
		} else if err != nil {
			return nil, err
		}
	}
	return lost, nil
}

func (r Revision) submodulesOf(ctx context.Context, commit string) ([]submodule, error) {
	entries, err := r.clean().entries(ctx, commit)
	if err != nil {
		return nil, err
	}
	return r.clean().submodules(ctx, commit, entries)
}

// collectContent gets all that head refers to, and returns a line for each thing that cannot be found anywhere.
func (r Revision) collectContent(ctx context.Context, from, head string) ([]string, error) {
	if head == from {
		return nil, nil
	}
	added, err := r.additionsOf(ctx, from, head)
	if err != nil {
		return nil, err
	}
	_, files, err := r.collectLargeFiles(ctx, from, added)
	if err != nil {
		return nil, err
	}
	submodules, err := r.collectSubmodules(ctx, from, head)
	return append(files, submodules...), err
}
