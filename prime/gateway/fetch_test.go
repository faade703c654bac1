package gateway

import (
	"strings"
	"testing"

	"feature-factory/prime/util/files"
	"feature-factory/prime/util/unattended"
)

func TestAFetchGetsWhatTheRemoteHasNow(t *testing.T) {
	t.Parallel()
	eachKind(t, func(_ *testing.T, r *rig) {
		r.start()
		r.person("acme/shop", commit("news")+"; git tag -am One v1; git push -q origin main v1\n"+
			commit("proposal")+"; git push -q origin HEAD:refs/pull/7/head")
		r.run("git fetch -q; git show origin/main:news; git describe origin/main", "news\nv1")
		r.run("git fetch -q origin pull/7/head; git show FETCH_HEAD:proposal", "proposal")
		r.run("git clone -q --depth=1 "+r.grant.FetchURL+" ../shallow; git -C ../shallow log --format=[%s]", "[news]")
		r.wantRefused()
	})
}

// gitlink is a script that adds a submodule at the tip of a hosted repository.
func (r *rig) gitlink(path, url, name string) string {
	return "git config -f .gitmodules submodule." + path + ".path " + path + "\n" +
		"git config -f .gitmodules submodule." + path + ".url " + url + "\n" +
		"mkdir " + path + "; git update-index --add --cacheinfo 160000," + r.tip(name, "main") + "," + path + "\n"
}

func TestOnlyTheSubmodulesOfTheBaseAreFetched(t *testing.T) {
	t.Parallel()
	eachKind(t, func(_ *testing.T, r *rig) {
		r.host("acme/payroll", "echo Salaries >file")
		r.host("other/inner", "echo Innermost >file")
		r.host("acme/lib", r.gitlink("inner", r.address("other/inner"), "other/inner"))
		r.person("acme/shop", r.gitlink("lib", "../lib.git", "acme/lib")+commit("uses")+"; git push -q origin main")
		r.start()
		r.run("git submodule -q update --init --recursive; cat lib/inner/file", "Innermost")
		if r.kind == inFolder { // Another folder is not led to the gateway. The sandbox hides it.
			return
		}
		r.run(r.gitlink("mine", "../payroll.git", "acme/payroll") + commit("more") + "; git push -q origin " + branch)
		r.fails("git submodule update --init mine", "This run may not fetch acme/payroll.")
		r.fails("git -C lib push origin HEAD:refs/heads/"+branch, "It may push only to origin.")
		r.wantRefused("to fetch acme/payroll; confine.repos: [acme/payroll]", "to push to "+r.address("acme/lib"))
	})
}

func TestTheOperatorMayAllowMoreRepositories(t *testing.T) {
	t.Parallel()
	eachKind(t, func(_ *testing.T, r *rig) {
		r.host("acme/lib", "echo Library >file")
		r.grant.Repos = []string{"acme/lib"}
		address := "https://github.com/Acme/lib"
		switch r.kind {
		case overHTTP:
			address = r.hub.URL + "/Acme/lib"
		case overSSH: // Git is given a token for the simulator only under its own name.
			r.outside = append(r.outside, "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=http.extraHeader",
				"GIT_CONFIG_VALUE_0=Authorization: Bearer "+token)
		}
		r.start()
		r.run("git clone -q "+address+" ../lib; cat ../lib/file", "Library")
	})
}

func TestAPublicRepositoryIsFetchedWithNoToken(t *testing.T) {
	t.Parallel()
	r := newRig(t, overSSH)
	r.host("someone/tool", "echo Free >file").MakePublic()
	r.start()
	r.run("git clone -q https://github.com/someone/tool ../one; cat ../one/file", "Free")
	r.run("git clone -q git@github.com:someone/tool.git ../two; cat ../two/file", "Free")
	for _, request := range r.hub.Requests() {
		if strings.HasPrefix(request.Path, "/someone/") && request.Token != "" {
			t.Errorf("%s had a token", request.Path)
		}
	}
	r.fails("git ls-remote git@elsewhere.example:acme/shop.git", "This run may not fetch git@elsewhere.example:acme/shop.git.")
	r.wantRefused("to fetch git@elsewhere.example:acme/shop.git")
}

func TestTheOperatorsInsteadOfStillAppliesOutside(t *testing.T) {
	t.Parallel()
	r := newRig(t, inFolder)
	r.grant.Remotes = []string{"https://github.com/acme/shop"}
	r.outside = unattended.With(r.outside, "GIT_CONFIG_COUNT=1",
		"GIT_CONFIG_KEY_0=url."+r.bare("acme/shop")+".insteadOf", "GIT_CONFIG_VALUE_0="+r.grant.Remotes[0])
	r.start()
	r.run("git push -q origin " + branch)
	r.wantPushed("acme/shop")
	r.fails("git push origin HEAD:main", "This run may not push to main.")
}

func TestBorrowedObjectsAreNotFetched(t *testing.T) {
	t.Parallel()
	r := newRig(t, overHTTP)
	r.grant.Objects = r.dir + "/ours.git"
	r.person("acme/shop", "git clone -q --bare . "+r.grant.Objects)
	r.start()
	r.run("git -C "+r.grant.Dir+"/origin.git count-objects -v", "count: 0\nsize: 0\nin-pack: 0")
	r.run("git push -q origin " + branch)
	r.wantPushed("acme/shop")
}

func TestLargeFilesComeDownAndGoUpOnlyWithAnAllowedPush(t *testing.T) {
	t.Parallel()
	need(t, "git-lfs")
	eachKind(t, func(t *testing.T, r *rig) {
		r.person("acme/shop", "git lfs install; git lfs track '*.bin'; "+commit("old.bin")+"; git push -q origin main")
		r.allow(Permit{Branch: branch, Gated: true})
		r.start()
		if got := r.run("cat old.bin"); got != "old.bin" {
			t.Errorf("the clone has %q", got)
		}
		// Only the history has the first file.
		oids := strings.Fields(r.run(commit("gone.bin") + "; git lfs ls-files -l -I gone.bin | cut -c-64; git rm -q gone.bin\n" +
			commit("new.bin") + "; git lfs ls-files -l -I new.bin | cut -c-64"))
		wantUploaded := func(want bool) {
			for _, oid := range []string{oids[0], oids[1]} {
				if files.Exists(r.bare("acme/shop")+"/lfs/objects/"+oid[:2]+"/"+oid[2:4]+"/"+oid) != want {
					t.Errorf("the host has %s: %t", oid, !want)
				}
			}
		}
		r.fails("git push origin "+branch, "before its last gate was approved")
		wantUploaded(false)
		r.allow(Permit{Branch: branch, Gated: true, Commit: r.run("git rev-parse HEAD")})
		r.run("git push origin " + branch)
		wantUploaded(true)
	})
}
