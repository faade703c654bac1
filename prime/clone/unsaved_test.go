package clone

import (
	"strings"
	"testing"
)

// ownWork lists what a person may leave in any clone, with a part of what is then said of it. Where that
// is "", nothing would be lost. The clone ignores tmp/, and `library` makes the repository $ROOT/lib.
var ownWork = map[string]struct{ script, want string }{
	"nothing":           {"touch -t 200001010000 list.txt; mkdir tmp empty; touch tmp/built", ""},
	"an edit":           {"echo x >> list.txt", "uncommitted changes, such as to list.txt"},
	"a staged edit":     {"echo x >> list.txt; git add .; seq 40 > list.txt", "list.txt"},
	"an untracked file": {"git config status.showUntrackedFiles no; touch notes.txt", "notes.txt"},
	"a stash":           {"echo x >> list.txt; git stash -q", "it has a stash"},
	"a commit":          {"put a b", aCommit},
	"a detached commit": {"git checkout -q --detach; put a b", aCommit},
	"a branch's commit": {"git checkout -qb mine; put a b; git checkout -q -", aCommit},
	"another ref's":     {"put a b; git update-ref refs/wip/a HEAD; git reset -q --hard HEAD~", aCommit},
	"a note":            {"git notes add -m Remember", aCommit},
	"a branch":          {"git branch backup", "it has the branch backup"},
	"a tag":             {"git tag -am 'Release notes' v9", "it has the tag v9"},
	"a merge":           {"git rev-parse HEAD > .git/MERGE_HEAD", "an unfinished merge"},
	"an autostash": {
		"echo x >> list.txt; GIT_SEQUENCE_EDITOR='echo break >' git rebase -qi --autostash HEAD", "an unfinished rebase",
	},
	"a large file": {"mkdir -p .git/lfs/objects/ab/cd; touch .git/lfs/objects/ab/cd/abcd", "Git LFS"},

	"a skip-worktree edit":     {"git update-index --skip-worktree list.txt; echo x >> list.txt", "list.txt"},
	"an assume-unchanged edit": {"git update-index --assume-unchanged list.txt; echo x >> list.txt", "list.txt"},
	"an edit with both marks": {
		"for o in skip-worktree assume-unchanged; do git update-index --$o list.txt; done; echo x >> list.txt", "list.txt",
	},
	"a mark with no edit": {"git update-index --skip-worktree list.txt; touch -t 200001010000 list.txt", ""},
	"a sparse checkout":   {"git sparse-checkout set --no-cone /nothing; test ! -e list.txt", ""},

	"a worktree outside": {"git worktree add -q --detach $ROOT/mine", "a linked worktree"},
	"a worktree's edit":  {"git worktree add -q --detach tmp/w; echo x >> tmp/w/list.txt", "list.txt in "},
	"a worktree's own ref": {
		"git worktree add -q --detach tmp/w; cd tmp/w; put a b; git update-ref refs/worktree/a HEAD; git checkout -q HEAD~",
		aCommit,
	},
	"a worktree with no work": {"git worktree add -q --detach tmp/w", ""},
	"another's worktree": {
		"library; git -C $ROOT/lib worktree add -q --detach $PWD/tmp/w; touch tmp/w/notes.txt", "notes.txt in ",
	},
	"a nested repository":      {"git init -q tmp/mine; cd tmp/mine; put a b", "commits that exist only in the repository"},
	"a nested file":            {"git init -q tmp/mine; touch tmp/mine/notes.txt", "notes.txt in "},
	"a nested bare repository": {"library; git clone -q --bare $ROOT/lib tmp/mine.git", "mine.git"},
	"a nested stash": {
		"library; git clone -q $ROOT/lib tmp/dep; cd tmp/dep; echo x >> lib.txt; git stash -q", "tmp/dep",
	},
	"a dependency":           {"library; git clone -q $ROOT/lib tmp/dep", ""},
	"a dependency at a tag":  {"library; git -C $ROOT/lib tag v1; git clone -q --depth 1 -b v1 file://$ROOT/lib tmp/dep", ""},
	"a package's stray .git": {"mkdir -p tmp/a tmp/b/.git tmp/c; echo 'gitdir: ../gone' > tmp/a/.git; touch tmp/c/.git", ""},
}

const aCommit = "it has a commit that exists nowhere else"

// workshop readies a clone for a script of ownWork.
const workshop = `git config --global user.name Person; git config --global user.email person@example.invalid
	git config --global protocol.file.allow always; mkdir -p .git/info; echo tmp/ >> .git/info/exclude
	library() { git init -q $ROOT/lib; (cd $ROOT/lib; put lib.txt library); }
`

// wantUnsaved checks what is said of a clone, and that finding it out changes no file.
func (r *rig) wantUnsaved(unsaved func() string, want string) {
	r.Helper()
	before := r.sh(r.root, fingerprint)
	got := unsaved()
	if !strings.Contains(got, want) || want == "" && got != "" {
		r.Errorf("got %q, want %q", got, want)
	}
	equal(r.T, r.sh(r.root, fingerprint), before)
}

func TestUnsavedFindsAPersonsWork(t *testing.T) {
	for name, c := range ownWork {
		t.Run(name+" in a sandbox", func(t *testing.T) {
			r := setup(t, "")
			dir := r.sandbox()
			r.sh(dir, workshop+c.script)
			r.wantUnsaved(func() string { return Unsaved(t.Context(), nil, dir, r.Checkout) }, c.want)
		})
		t.Run(name+" in a revision", func(t *testing.T) {
			r := setup(t, "")
			r.prepare()
			r.session(workshop + c.script)
			r.wantUnsaved(func() string { return Revision{Dir: r.Dir, Env: r.Env}.Unsaved(t.Context()) }, c.want)
		})
	}
}

func TestUnsaved(t *testing.T) {
	const (
		slice     = "cd .factory/worktrees/shop-1/a; "
		save      = "git commit -qam Save; git push -q origin HEAD; "
		submodule = "library; git submodule -q add $ROOT/lib sub; git config submodule.sub.ignore all; " + save
	)
	for name, c := range map[string]struct{ script, want string }{
		"the feature skill's files": {"touch .factory/plan.md", ""},
		"a new file in a slice":     {slice + "touch new.txt", "new.txt in "},
		"commits":                   {"put a b; " + slice + "put c d", "it has 2 commits that exist nowhere else"},
		"a detached slice":          {slice + "git checkout -q --detach; put a b", aCommit},
		"a slice that was erased":   {slice + `git checkout -q --detach; put a b; rm -rf "$PWD"`, aCommit},
		"a saved commit":            {"put a b; git push -q origin HEAD", ""},
		"an object with no ref":     {"put a b; git push -q origin HEAD; git -C ../person branch -qD feature/shop-1", aCommit},
		"a checkout that is gone":   {"rm -rf ../person", "cannot be told"},
		"a broken slice":            {slice + "rm .git", "cannot be told"},
		"no repository":             {"rm -rf .git", "cannot be told"},
		"a saved large file": {
			"for d in . ../person; do mkdir -p $d/.git/lfs/objects/ab; touch $d/.git/lfs/objects/ab/abcd; done", "",
		},

		"a submodule with no work":      {submodule, ""},
		"a submodule's edit":            {submodule + "echo x >> sub/lib.txt", "lib.txt in "},
		"a submodule's branch":          {submodule + "cd sub; git checkout -qb mine; put a b; git checkout -q -", "modules/sub"},
		"a removed submodule's commit":  {submodule + "(cd sub; put a b); git submodule -q deinit -f sub", "modules/sub"},
		"an erased submodule's commit":  {submodule + "(cd sub; put a b); rm -rf sub; mkdir sub", "modules/sub"},
		"a file in an absent submodule": {submodule + "git submodule -q deinit sub; touch sub/notes.txt", "sub/ in "},
		"a committed repository": {
			"git init -q mine; (cd mine; put a b); git add mine 2>&1; " + save, "only in the repository",
		},
		"a repository that tests read": {"library; git clone -q --bare $ROOT/lib fixture.git; git add fixture.git; " + save, ""},
	} {
		t.Run(name, func(t *testing.T) {
			r := setup(t, "")
			dir := r.sandbox()
			r.sh(dir, workshop+c.script)
			r.wantUnsaved(func() string { return Unsaved(t.Context(), nil, dir, r.Checkout) }, c.want)
		})
	}
}

func TestUnsavedElsewhere(t *testing.T) {
	r := setupCore(t, "")
	dir := r.sandbox()
	equal(t, Unsaved(t.Context(), nil, dir, r.URL), "")
	equal(t, Unsaved(t.Context(), nil, dir+"/gone", ""), "")
	for _, elsewhere := range []string{"", dir} {
		equal(t, Unsaved(t.Context(), nil, dir, elsewhere), "it has 2 commits that exist nowhere else")
	}
}

func TestARevisionIsSavedOnceItIsPushed(t *testing.T) {
	r := setupCore(t, `{"verify": "touch report.xml"}`)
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

func TestAFileBesideARevisionsCloneIsUnsaved(t *testing.T) {
	r := setup(t, "")
	r.prepare()
	r.session("git diff main > ../before.patch")
	has(t, r.Unsaved(t.Context()), "before.patch")
}

func TestTheBranchesOfAnUnmarkedCloneAreItsOwn(t *testing.T) {
	r := setup(t, "")
	r.prepare()
	r.session("git config --remove-section branch.main; git config --remove-section branch.topic")
	equal(t, r.Unsaved(t.Context()), "")
}
