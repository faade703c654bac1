package clone

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"feature-factory/prime/factory"
)

func (r *rig) mirror() Mirror {
	return Mirror{Dir: r.root + "/mirrors/shop.git", Checkout: r.root + "/person", Env: r.Env}
}

func (r *rig) fetchBase(branch string) *Base {
	r.Helper()
	base, err := r.mirror().Fetch(r.Context(), branch)
	must(r.T, err)
	return &base
}

// checkOut returns a run's own checkout of main.
func (r *rig) checkOut() string {
	r.Helper()
	dir := r.root + "/run/checkout"
	must(r.T, r.fetchBase("main").CheckOut(r.Context(), dir, factory.LocalPaths))
	return dir
}

// colleague runs a script in another clone of main, and pushes what it has committed.
func (r *rig) colleague(script string) {
	r.Helper()
	r.sh(r.TempDir(), `git clone -q "$ROOT/origin.git" .; git config user.name Other; git config user.email other@example.invalid
		`+script+"; git push -q --force --tags origin HEAD")
}

func TestACheckoutHasOriginsBaseAndTheUsersRemotes(t *testing.T) {
	r := setupCore(t, "")
	r.person("git remote add upstream https://git.example/acme/shop; git checkout -q main; put ours.txt ours; echo edit >> list.txt")
	r.colleague("put news.txt news; git tag v1")
	dir := r.checkOut()
	equal(t, r.sh(dir, "git branch --show-current; git describe --tags; git status --short; ls"), "main\nv1\nlist.txt\nnews.txt")
	equal(t, r.sh(dir, "git remote get-url origin; git remote get-url upstream"), r.URL+"\nhttps://git.example/acme/shop")
	equal(t, r.fetchBase("main").Unpushed(t.Context()), 1)

	// The checkout needs nothing of the user's, and outlives a base that is rewritten.
	r.colleague("git reset -q --hard HEAD~; put other.txt other")
	r.fetchBase("main")
	r.sh(dir, `rm -r "$ROOT/person"; git fsck --no-dangling; git fetch -q`)
}

func TestACheckoutCanHaveAnotherBranchUnderTheTrunksName(t *testing.T) {
	r := setup(t, "")
	base := r.fetchBase("topic")
	base.As = "main"
	dir := r.root + "/checkout"
	must(t, base.CheckOut(t.Context(), dir, nil))
	equal(t, r.sh(dir, "git branch; git status --short; git config branch.main.merge"), "* main\nrefs/heads/main")
	equal(t, r.sh(dir, "git rev-parse main origin/main | uniq"), r.tip())
}

func TestACheckoutReplacesTheLastAndWhatACrashLeft(t *testing.T) {
	r := setup(t, "")
	dir := r.checkOut()
	r.sh(dir, "touch old; mkdir ../checkout.part; touch ../checkout.part/half")
	r.colleague("put news.txt news")
	equal(t, r.sh(r.checkOut(), "ls . .. | xargs"), ".: list.txt news.txt ..: checkout")
}

func TestACheckoutHasTheCommitThatWasFetchedForIt(t *testing.T) {
	r := setup(t, "")
	base := r.fetchBase("main")
	r.colleague("put news.txt news")
	r.fetchBase("main")
	must(t, base.CheckOut(t.Context(), r.root+"/checkout", nil))
	equal(t, r.sh(r.root+"/checkout", "git rev-parse main; git status --short; ls"), base.Commit+"\nlist.txt")
}

func TestAMirrorIsMadeFromAnyKindOfCheckout(t *testing.T) {
	t.Parallel()
	for name, clone := range map[string]string{
		"shallow":      `git clone -q --depth 1 "file://$ROOT/origin.git" person`,
		"partial":      `git clone -q --filter=blob:none "file://$ROOT/origin.git" person`,
		"other branch": `git clone -q --single-branch -b topic origin.git person`,
		"worktree":     `git clone -q origin.git first; git -C first worktree add -q --detach ../person`,
	} {
		t.Run(name, func(t *testing.T) {
			r := setup(t, "")
			r.colleague("put list.txt one; put list.txt two")
			r.sh(r.root, "git -C origin.git config uploadpack.allowFilter true; rm -r person; "+clone)
			equal(t, r.sh(r.checkOut(), "git fsck --no-dangling; git rev-list --count HEAD; git show HEAD~:list.txt"), "3\none")
		})
	}
}

func TestAMirrorServesManyRunsAtOnce(t *testing.T) {
	r := setup(t, "")
	var runs sync.WaitGroup
	for _, branch := range []string{"main", "topic", "main", "topic"} {
		dir := filepath.Join(t.TempDir(), "checkout")
		runs.Go(func() {
			base, err := r.mirror().Fetch(t.Context(), branch)
			if err == nil {
				err = base.CheckOut(t.Context(), dir, nil)
			}
			if err != nil || absent(dir+"/feature.txt") != (branch == "main") {
				t.Errorf("the checkout of %s is wrong: %v", branch, err)
			}
		})
	}
	runs.Wait()
}

func TestFetchFollowsOriginsBranches(t *testing.T) {
	r := setup(t, "")
	r.person("git push -q origin main:release main:feature/42 main:old/feature")
	base := r.fetchBase("release")
	equal(t, strings.Join(base.Features, " "), "feature/42")
	equal(t, base.Contains(t.Context(), r.person("git rev-parse main")), true)
	equal(t, base.Contains(t.Context(), r.person("git rev-parse topic")), false)

	r.person("git push -q origin :release; git push -q origin topic:release/2")
	equal(t, r.fetchBase("release/2").Commit, r.tip())
	_, err := r.mirror().Fetch(t.Context(), "release")
	refused(t, err, "has no branch release")
}

func TestFetchOffersTheTokenAndHeedsTheCheckoutsOwnRules(t *testing.T) {
	r := setup(t, "")
	r.person(`git config "url.$1.insteadOf" shop:; git remote set-url origin shop:`, r.serve(needToken))
	_, err := r.mirror().Fetch(t.Context(), "main")
	refused(t, err)
	equal(t, r.trusted().fetchBase("topic").Commit, r.tip())
}

func TestACheckoutGetsTheSettingsThatOnlyTheUserHas(t *testing.T) {
	r := setup(t, "")
	r.colleague("put .prime/agent/pushed.json theirs; ln -s $ROOT/outside .agents; git add .; git commit -qm Link")
	r.person(`mkdir -p .prime/agent .agents/skills ../outside ../skill; touch .agents/skills/a.md .env
		echo ours | tee .factory.json .prime/agent/pushed.json .prime/agent/feature-factory.json ../skill/SKILL.md
		ln -s "$ROOT/skill" .prime/agent/linked; ln -s nowhere .prime/agent/broken`)
	dir := r.checkOut()
	equal(t, r.sh(dir, "cat .factory.json; cd .prime/agent; cat pushed.json feature-factory.json linked/SKILL.md"),
		"ours\ntheirs\nours\nours")
	equal(t, absent(dir+"/.env") && absent(r.root+"/outside/skills"), true)
}

func TestTheBasesFilesAreJudgedAsOriginHasThem(t *testing.T) {
	t.Parallel()
	const ignores = `put .gitignore '.factory/\n/.factory-sandboxes/'; `
	const valid = `'{"resolve": "true", "verify": "true"}'`
	for name, c := range map[string]struct{ pushed, ours, refusal string }{
		"ready":        {pushed: ignores + "put .factory.json " + valid, ours: "echo { > .factory.json"},
		"no rules":     {pushed: "put .gitignore .factory/", refusal: "does not ignore /.factory-sandboxes/"},
		"invalid":      {pushed: ignores + "put .factory.json {", refusal: "of origin's main is invalid"},
		"ours invalid": {pushed: ignores + ":", ours: "echo { > .factory.json", refusal: "person/.factory.json is invalid"},
		"a link":       {pushed: ignores + "ln -s f.json .factory.json; git add .; put f.json " + valid},
	} {
		t.Run(name, func(t *testing.T) {
			r := setup(t, "")
			r.colleague(c.pushed)
			r.person(c.ours)
			files, err := r.fetchBase("main").Files(t.Context())
			must(t, err)
			err = files.Check(t.Context(), "main", r.Checkout)
			if c.refusal == "" {
				must(t, err)
			} else {
				refused(t, err, c.refusal)
			}
		})
	}
}

func TestACloneOfTheCheckoutHasTheContentOfLargeFiles(t *testing.T) {
	r := setupLFS(t, "")
	server := r.serveLFS()
	r.person(`rm "$(find .git/lfs/objects -name "$1")"`, oidOf("news"))
	dir := r.checkOut()
	r.checkOut()
	server.set(func() { equal(t, server.downloads, 1) }) // The user's checkout has the rest.

	settings, err := ReadSettings(t.Context(), r.root+"/person", r.Env)
	must(t, err)
	must(t, settings.Write(r.root+"/gitconfig"))
	const asTheSkillDoes = `GIT_CONFIG_GLOBAL="$ROOT/gitconfig" git clone -q --local . sandbox; cat sandbox/*.bin`
	equal(t, r.sh(dir, asTheSkillDoes), "logo\nnews")
}

func TestALargeFileThatCannotBeHadFailsTheFetch(t *testing.T) {
	r := setupLFS(t, "")
	server := r.serveLFS()
	server.set(func() { delete(server.objects, oidOf("news")) })
	r.person("rm -r .git/lfs")
	for range 2 { // The second time, the mirror has the commit.
		_, err := r.mirror().Fetch(t.Context(), "main")
		refused(t, err, "news.bin cannot be downloaded")
	}
}

func TestSettingsApplyOutsideTheCheckout(t *testing.T) {
	r := setup(t, "")
	r.person(`git config --unset user.email; git config core.hooksPath hooks; git config commit.gpgSign true
		git config --global alias.odd '!echo "a\b" # c'; git config --global user.name Global
		git config --file ~/work.inc user.email work@example.invalid
		git config --global "includeIf.gitdir:$PWD/.path" ~/work.inc
		git remote set-url origin https://ann:hunter22@git.example/shop`)
	settings, err := ReadSettings(t.Context(), r.Checkout, r.Env)
	must(t, err)
	must(t, settings.Write(r.root+"/gitconfig"))
	equal(t, r.sh("/", `export GIT_CONFIG_GLOBAL="$ROOT/gitconfig"
		for key in user.name user.email commit.gpgSign alias.odd core.hooksPath; do git config $key || echo none; done`),
		"Person\nwork@example.invalid\ntrue\n"+`!echo "a\b" # c`+"\nnone")

	address, err := settings.Address(t.Context(), "origin", r.Env)
	must(t, err)
	equal(t, address, "https://ann:hunter22@git.example/shop")
	equal(t, strings.Contains(formatSettings(settings.remotes), "hunter22"), false)

	must(t, os.RemoveAll(r.Checkout))
	settings, err = ReadSettings(t.Context(), r.Checkout, r.Env)
	must(t, err)
	has(t, formatSettings(settings.general), "Global")
}

func TestAnAddressIsRewrittenAsGitWould(t *testing.T) {
	r := setup(t, "")
	r.person(`git remote set-url origin shop:orders`)
	address := func(variables ...string) string {
		env := slices.Concat(r.Env, variables)
		settings, err := ReadSettings(t.Context(), r.Checkout, env)
		must(t, err)
		address, err := settings.Address(t.Context(), "origin", env)
		must(t, err)
		return address
	}
	equal(t, address(), "shop:orders")
	rule := []string{"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url./variable/.insteadOf", "GIT_CONFIG_VALUE_0=shop:"}
	equal(t, address(rule...), "/variable/orders")
	r.person(`git config --global url./global/.insteadOf shop:`)
	equal(t, address(), "/global/orders")
}

func TestARunCannotChangeTheLargeFilesOfTheNext(t *testing.T) {
	r := setupLFS(t, "")
	const find = `file=$(find .git/lfs/objects -name "$1"); `
	r.sh(r.checkOut(), find+`chmod u+w "$file"; echo spoilt > "$file"`, oidOf("logo"))
	equal(t, r.sh(r.checkOut(), find+`cat "$file"`, oidOf("logo")), "logo")
}

func TestAFailureOfGitLFSLeavesNoSettingInTheMirror(t *testing.T) {
	r := setupLFS(t, "")
	r.moveContent()
	broken := r.serve(func(w http.ResponseWriter, _ *http.Request) bool {
		w.WriteHeader(http.StatusInternalServerError)
		return true
	})
	r.person(`rm -r .git/lfs; git config lfs.url "$1"; git config http.extraHeader 'Authorization: Bearer decoy'`,
		broken+"/info/lfs")
	if _, err := r.mirror().Fetch(t.Context(), "main"); err == nil {
		t.Fatal("the fetch has succeeded")
	}
	equal(t, r.sh(r.mirror().Dir, "grep -rl 'Bearer decoy' . || true"), "")
}

func TestACheckoutGetsNothingThroughALinkOfABranchThatTheUserIsReviewing(t *testing.T) {
	r := setup(t, "")
	r.person(`mkdir -p .prime/agent ../private/skills; echo decoy > ../private/skills/env; echo ours > .prime/agent/own.json
		ln -s "$ROOT/private/skills/env" .prime/agent/notes.md; ln -s "$ROOT/private" .agents
		git add .agents .prime/agent/notes.md; git commit -qm Links`)
	equal(t, r.sh(r.checkOut(), "grep -Rl decoy . || cat .prime/agent/own.json"), "ours")
}
