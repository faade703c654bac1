package clone

import "testing"

func TestUnsaved(t *testing.T) {
	const slice, one = "cd .factory/worktrees/shop-1/a; ", "it has a commit that exists nowhere else"
	for name, c := range map[string]struct{ script, want string }{
		"nothing":                 {"touch .factory/plan.md; touch -t 200001010000 list.txt", ""},
		"an edit":                 {"echo x >> list.txt", "uncommitted changes, such as to list.txt"},
		"a new file in a slice":   {slice + "touch new.txt", "new.txt in "},
		"a stash":                 {"echo x >> list.txt; git stash -q", "it has a stash"},
		"commits":                 {"put a b; " + slice + "put c d", "it has 2 commits that exist nowhere else"},
		"a detached slice":        {slice + "git checkout -q --detach; put a b", one},
		"a slice that was erased": {slice + `git checkout -q --detach; put a b; rm -rf "$PWD"`, one},
		"a saved commit":          {"put a b; git push -q origin HEAD", ""},
		"an object with no ref":   {"put a b; git push -q origin HEAD; git -C ../person branch -qD feature/shop-1", one},
		"a checkout that is gone": {"rm -rf ../person", "cannot be told"},
		"a broken slice":          {slice + "rm .git", "cannot be told"},
		"no repository":           {"rm -rf .git", "cannot be told"},
	} {
		t.Run(name, func(t *testing.T) {
			r := setup(t, "")
			dir := r.sandbox()
			r.sh(dir, c.script)
			before := r.sh(r.root, fingerprint)
			got := Unsaved(t.Context(), dir, r.Checkout)
			has(t, got, c.want)
			equal(t, got == "", c.want == "")
			equal(t, r.sh(r.root, fingerprint), before)
		})
	}
}

func TestUnsavedElsewhere(t *testing.T) {
	r := setup(t, "")
	dir := r.sandbox()
	equal(t, Unsaved(t.Context(), dir, r.URL), "")
	equal(t, Unsaved(t.Context(), dir+"/gone", ""), "")
	for _, elsewhere := range []string{"", dir} {
		equal(t, Unsaved(t.Context(), dir, elsewhere), "it has 2 commits that exist nowhere else")
	}
}

func TestARevisionIsSavedOnceItIsPushed(t *testing.T) {
	r := setup(t, `{"verify": "touch report.xml"}`)
	equal(t, r.Unsaved(t.Context()), "")
	r.prepare()
	equal(t, r.Unsaved(t.Context()), "")
	from, head := r.revise("put a b")
	equal(t, r.Unsaved(t.Context()), "it has a commit that exists nowhere else")
	r.push(from, head)
	r.sh(r.root, "rm -rf origin.git person")
	equal(t, r.Unsaved(t.Context()), "")
	r.session("touch notes.txt")
	has(t, r.Unsaved(t.Context()), "notes.txt")
}
