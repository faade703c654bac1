package gateway

import (
	"net/http"
	"strings"
	"testing"

	"feature-factory/prime/github/sim"
)

const push = "git push origin " + branch

func TestTheRunsBranchIsPushed(t *testing.T) {
	t.Parallel()
	eachKind(t, func(_ *testing.T, r *rig) {
		r.start()
		r.run(push, "[new branch]")
		// Git sends a pack of this size in chunks.
		r.run("head -c 1500000 /dev/urandom >noise; " + commit("more") + "; " + push)
		r.wantPushed("acme/shop")
		r.wantRefused()
	})
}

func TestAPushFromAShallowCloneNeedsNoEarlierFetch(t *testing.T) {
	t.Parallel()
	r := newRig(t, inFolder)
	r.person("acme/shop", commit("second")+"; git push -q origin main")
	r.person("acme/shop", "git clone -q --depth=1 file://"+r.bare("acme/shop")+" "+r.work)
	r.serve()
	r.run("git checkout -qb " + branch + "; " + commit("export.go") + "; " + push)
	r.wantPushed("acme/shop")
}

func TestEveryOtherPushIsRefused(t *testing.T) {
	t.Parallel()
	r := newRig(t, overHTTP)
	r.start()
	r.run(push)
	const list = "git ls-remote origin"
	before := r.run(list)
	r.fails("git push origin HEAD:main", "This run may not push to main. It may push only its own branch, feature/42.")
	r.fails("git push --force origin HEAD:main", "This run may not push to main.")
	r.fails("git push origin HEAD:refs/heads/other", "This run may not push to other.")
	r.fails("git tag v1; git push origin v1", "This run may not push the tag v1.")
	r.fails("git push origin :"+branch, "This run may not delete feature/42.")
	r.fails("git commit -q --amend -m Again; git push --force origin "+branch, "This run may not force a push to feature/42.")
	r.allow(Permit{})
	r.fails("git push --force origin "+branch, "Its own branch is not known yet.")
	r.allow(Permit{Branch: "main"})
	r.fails("git push origin HEAD:main", "That is the base")
	if after := r.run(list); after != before {
		t.Errorf("the remote went from\n%s\nto\n%s", before, after)
	}
	r.wantRefused("to push to main", "to push to other", "to push the tag v1", "to delete feature/42",
		"to force a push to feature/42", "to push to feature/42")
}

func TestARunCannotMakeAnotherBranchItsOwn(t *testing.T) {
	t.Parallel()
	r := newRig(t, inFolder)
	r.person("acme/shop", "git push -q origin main:theirs")
	r.allow(Permit{Branch: "theirs"})
	r.start()
	r.fails("git push origin HEAD:theirs", "Origin has that branch from someone else.")
	r.allow(Permit{Branch: branch})
	r.run(push)
	r.serve()
	r.allow(Permit{Branch: "second"})
	r.fails("git push origin HEAD:refs/heads/second", "It has already pushed feature/42")
	if r.tip("acme/shop", "theirs") != r.tip("acme/shop", "main") || r.tip("acme/shop", "second") != "" {
		t.Error("a refused push has reached the remote")
	}
}

func TestAGatedRunPushesOnlyTheApprovedCommit(t *testing.T) {
	t.Parallel()
	r := newRig(t, inFolder)
	r.allow(Permit{Branch: branch, Gated: true})
	r.start()
	r.fails(push, "This run may not push before its last gate was approved.")
	approved := r.run("git rev-parse HEAD")
	r.allow(Permit{Branch: branch, Gated: true, Commit: approved})
	r.fails(commit("later")+"; "+push, "Only "+approved+" was approved.")
	if tip := r.tip("acme/shop", branch); tip != "" {
		t.Fatalf("%s was pushed", tip)
	}
	r.run("git reset -q --hard " + approved + "; " + push)
	r.wantPushed("acme/shop")
}

func TestAPushFailsAsTheRealOneDoes(t *testing.T) {
	t.Parallel()
	r := newRig(t, overHTTP)
	r.start()
	r.write("hosted/acme/shop.git/hooks/pre-receive", "#!/bin/sh\necho Sign your commits, "+token+"; exit 1")
	r.fails(push, "[remote rejected]", "Sign your commits, [redacted]")
	r.hub.SetToken(token, sim.Token{Revoked: true})
	r.fails(push, "Authentication failed")
	r.fails("git fetch", "Authentication failed")
	r.wantRefused()
}

func TestARevisionOnlyFetches(t *testing.T) {
	t.Parallel()
	r := newRig(t, inFolder)
	r.grant.ReadOnly = true
	r.start()
	r.fails(push, "This run may not push. It only commits")
	r.wantStatus("POST", "/repos/acme/shop/pulls", pullBody, 403, "This run may not open a pull request.")
}

func TestARevisionsRepositoriesGainNoRemote(t *testing.T) {
	t.Parallel()
	r := newRig(t, inFolder)
	r.grant.ReadOnly = true
	r.grant.Checkout = ""
	r.start()
	if remotes := r.run("git init -q ../fixture; git -C ../fixture remote"); remotes != "" {
		t.Errorf("a new repository has the remotes %q", remotes)
	}
}

func TestATrustedRunIsHeldOnlyToItsGate(t *testing.T) {
	t.Parallel()
	r := newRig(t, overSSH)
	r.grant.Trusted = true
	r.allow(Permit{Branch: branch, Gated: true})
	r.start()
	r.run(`test "$GH_TOKEN" = `+token+`; git remote get-url origin`, r.grant.FetchURL)
	r.fails(push, "before its last gate was approved")
	r.run("git tag -am One v1; git push origin v1 HEAD:refs/heads/notes; git push -f origin main:notes; git push origin :notes")
	if r.tip("acme/shop", "v1") == "" || r.tip("acme/shop", "notes") != "" {
		t.Error("the tag or the deletion has not reached the remote")
	}
	r.allow(Permit{Branch: branch, Gated: true, Commit: r.run("git rev-parse HEAD")})
	r.run(push)
	r.wantPushed("acme/shop")
}

// The feature skill gives its sandbox the checkout's address for pushes, and compares the two again before it publishes.
func TestASandboxStillPushesOnceTheGatewayHasMoved(t *testing.T) {
	t.Parallel()
	for _, trusted := range []bool{false, true} {
		r := newRig(t, overSSH)
		r.grant.Trusted = trusted
		r.start()
		const target = "$(git remote get-url --push origin)"
		r.run("git clone -q --local . ../sandbox; git -C ../sandbox config remote.origin.pushurl " + target)
		r.serve()
		r.run("test $(git -C ../sandbox remote get-url --push origin) = " + target + "; cd ../sandbox; " + push)
		r.wantPushed("acme/shop")
	}
}

func TestAPushThatCallsAnothersBranchNewGainsNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, inFolder)
	r.person("acme/shop", "git push -q origin main:theirs")
	r.allow(Permit{Branch: "theirs"})
	r.start()
	var request strings.Builder
	writePacket(&request, noObject+" "+r.run("git rev-parse HEAD")+" refs/heads/theirs\x00")
	r.wantStatus("POST", pathOf(r.grant.PushURL)+"/"+receivePack, request.String()+flushPacket, http.StatusOK, "ng refs/")
	r.fails("git push origin HEAD:theirs", "Origin has that branch from someone else.")
}

func TestABranchThatARunHasNotPushedIsForeignUnlessItHasHadTheToken(t *testing.T) {
	t.Parallel()
	r := newRig(t, inFolder)
	want := func(name string, foreign bool) {
		t.Helper()
		if got, err := IsForeign(r.grant.Dir, name); got != foreign || err != nil {
			t.Errorf("IsForeign(%s) = %t, %v", name, got, err)
		}
	}
	want(branch, false)
	r.start()
	want(branch, true)
	r.run(push)
	want(branch, false)
	want("theirs", true)
	r.grant.Trusted = true
	r.serve()
	want("theirs", false)
}
