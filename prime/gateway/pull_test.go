package gateway

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"feature-factory/prime/github/sim"
	"feature-factory/prime/util/unattended"
)

const (
	pulls    = "/repos/acme/shop/pulls"
	pullBody = `{"title":"Export","head":"feature/42","base":"main"}`
	create   = "gh pr create --title Export --body 'As CSV' "
	first    = "https://github.example/acme/shop/pull/1"
)

func (r *rig) wantPulls(count int) {
	r.Helper()
	if r.shop.Pull(count+1) != nil || count > 0 && r.shop.Pull(count) == nil {
		r.Errorf("there are not %d pull requests", count)
	}
}

func TestGHOpensThePullRequest(t *testing.T) {
	t.Parallel()
	need(t, "gh")
	eachKind(t, func(_ *testing.T, r *rig) {
		r.start()
		r.run(push)
		r.run("gh api --method GET /user --jq .login", "factory")
		r.run(create+"--draft --base main --head "+branch, first)
		r.run("gh pr view 1 --json title,body,isDraft,headRefName --jq '[.[]]|join(\" \")'", "As CSV feature/42 true Export")
		r.fails(create+"--base main --head "+branch, "already exists", first)
		r.wantPulls(1)
		r.wantRefused()
	})
}

func TestAForkTakesThePushAndItsParentThePullRequest(t *testing.T) {
	t.Parallel()
	need(t, "gh")
	r := newRig(t, overSSH)
	r.person("acme/shop", "git clone -q --bare . "+r.bare("me/shop")+"; "+commit("ahead")+"; git push -q origin main")
	r.shop.AddFork("me/shop", r.bare("me/shop"))
	r.grant.PushURL = r.address("me/shop")
	r.grant.Remotes = append(r.grant.Remotes, r.grant.PushURL)
	r.start()
	r.run("git config remote.origin.pushurl " + r.grant.PushURL + "; " + push)
	r.wantPushed("me/shop")
	if r.tip("acme/shop", branch) != "" {
		t.Error("the branch was pushed to the parent")
	}
	r.fails(create+"--base main --head stranger:"+branch, "The head must be its own branch")
	r.run("gh pr create --fill --base main --head "+branch, first)
	r.fails(create+"--base main --head me:"+branch, "already exists")
	r.run("gh api repos/acme/shop/pulls/1 --jq .head.repo.full_name", "me/shop")
}

func TestAnOriginThatIsAForkOpensThePullRequestUpstream(t *testing.T) {
	t.Parallel()
	need(t, "gh")
	r := newRig(t, overSSH)
	r.person("acme/shop", "git clone -q --bare . "+r.bare("me/shop"))
	r.shop.AddFork("me/shop", r.bare("me/shop"))
	r.grant.FetchURL = r.address("me/shop")
	r.grant.PushURL = r.grant.FetchURL
	upstream := r.address("acme/shop")
	r.grant.Remotes = []string{r.grant.FetchURL, upstream}
	r.grant.DefaultRepo = "acme/shop"
	r.start()
	r.run("git remote add --fetch upstream " + upstream + "; " + push)
	r.fails("git push upstream "+branch, "It may push only to origin.")
	r.run(create+"--base main --head "+branch, first)
	r.fails("gh api repos/me/shop/pulls -f title=Again -f base=main -f head="+branch, "may not open a second pull request")
}

func TestAPullRequestIsFromTheApprovedBranchIntoTheBase(t *testing.T) {
	t.Parallel()
	r := newRig(t, inFolder)
	r.host("acme/lib", "echo Library >file")
	r.grant.Repos = []string{"acme/lib"}
	r.start()
	denied := func(route, body, text string) {
		t.Helper()
		r.wantStatus("POST", route, body, http.StatusForbidden, text)
	}
	head := r.run("git rev-parse HEAD")
	r.allow(Permit{Branch: branch, Gated: true, Commit: head})
	denied(pulls, pullBody, "Push feature/42 first.")
	r.run(push)
	denied(pulls, strings.Replace(pullBody, branch, "other", 1), "may not open a pull request from other.")
	denied(pulls, strings.Replace(pullBody, "main", "release", 1), "may not open a pull request into release.")
	denied("/repos/acme/lib/pulls", pullBody, "may not open a pull request in acme/lib.")
	r.allow(Permit{Branch: branch, Gated: true})
	denied(pulls, pullBody, "before its last gate was approved")
	r.allow(Permit{Branch: branch, Gated: true, Commit: r.run("git rev-parse main")})
	denied(pulls, pullBody, "with a commit that was not approved")
	r.wantPulls(0)
	r.allow(Permit{Branch: branch, Gated: true, Commit: head})
	r.wantStatus("POST", pulls, pullBody, http.StatusCreated, first)
}

func TestThereIsOnePullRequestThoughItsAnswerIsLost(t *testing.T) {
	t.Parallel()
	r := newRig(t, inFolder)
	r.start()
	r.run(push)
	r.hub.LoseReply()
	r.wantStatus("POST", pulls, pullBody, http.StatusBadGateway, "EOF")
	r.serve()
	r.wantStatus("POST", pulls, pullBody, http.StatusCreated, first)

	r.shop.Pull(1).Close()
	r.wantStatus("POST", pulls, pullBody, http.StatusForbidden, "may not open a second pull request.", "It has opened "+first)
	r.wantPulls(1)
	r.wantRefused("to open a second pull request")
}

func TestAClosedPullRequestOfAnEarlierRunDoesNotCount(t *testing.T) {
	t.Parallel()
	r := newRig(t, inFolder)
	r.start()
	r.run(push)
	r.wantStatus("POST", pulls, pullBody, http.StatusCreated, first)
	r.shop.Pull(1).Close()
	r.person("acme/shop", "git push -q origin :"+branch)
	r.grant.Dir += "-next"
	r.serve()
	r.run(push)
	r.wantStatus("POST", pulls, strings.Replace(pullBody, "Export", "", 1), http.StatusUnprocessableEntity, "needs a title")
	r.wantStatus("POST", pulls, pullBody, http.StatusCreated, "/pull/2")
}

func TestNothingElseIsWritten(t *testing.T) {
	t.Parallel()
	need(t, "gh")
	r := newRig(t, inFolder)
	r.start()
	r.run(push + "; " + create + "--base main --head " + branch)
	r.fails("gh pr merge 1 --squash", "This run may not merge.")
	r.fails("gh api -X PUT repos/acme/shop/pulls/1/merge", "This run may not merge.")
	r.fails("gh pr comment 1 --body Hello", "This run may not call addComment.")
	r.fails("gh api -X DELETE repos/acme/shop/git/refs/heads/main", "This run may not call DELETE")
	r.fails("gh api --hostname other.example user -H \"Authorization: token $GH_TOKEN\"", "Its repository is on github.com.")
	r.wantRefused("to merge", "to call addComment", "to call DELETE /repos/acme/shop/git/refs/heads/main",
		"to call other.example with gh")
	for _, request := range r.hub.Requests() {
		if request.Method != http.MethodGet && request.Path != pulls && request.Path != graphRoute {
			t.Errorf("GitHub got %s %s", request.Method, request.Path)
		}
	}
}

func TestNoPullRequestIsOpenedFromAnothersBranch(t *testing.T) {
	t.Parallel()
	r := newRig(t, inFolder)
	r.person("acme/shop", commit("theirs")+"; git push -q origin main:"+branch)
	r.start()
	r.wantStatus("POST", pulls, pullBody, http.StatusForbidden, "before its branch was pushed")
	r.wantPulls(0)
}

const below = "feature/41"

// stack opens pull request 1 from the branch below, and starts a run that builds on it.
func (r *rig) stack() *sim.Pull {
	r.Helper()
	r.person("acme/shop", "git checkout -qb "+below+"; "+commit("lower.go")+"; git push -q origin "+below)
	lower, err := r.shop.Open(sim.NewPull{Title: "Lower", Head: below, Base: "main"})
	must(r.T, err)
	r.allow(Permit{Branch: branch, Below: below})
	r.start()
	r.run("git rebase -q origin/" + below)
	return lower
}

func (r *rig) wantBase(number int, want string) {
	r.Helper()
	if got := r.shop.Pull(number).Base(); got != want {
		r.Errorf("pull request %d goes into %s, want %s", number, got, want)
	}
}

func TestAStackedPullRequestGoesIntoTheBranchBelowWhileThatIsUnmerged(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		happen func(*sim.Pull) error
		base   string
	}{
		"open":    {func(*sim.Pull) error { return nil }, below},
		"closed":  {func(p *sim.Pull) error { p.Close(); return nil }, below},
		"deleted": {(*sim.Pull).DeleteBranch, "main"},
		"merged":  {func(p *sim.Pull) error { _, err := p.Merge(sim.Squash); return err }, "main"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, inFolder)
			must(t, c.happen(r.stack()))
			r.run(push)
			for range 2 {
				r.wantStatus("POST", pulls, pullBody, http.StatusCreated, "/pull/2")
			}
			r.wantBase(2, c.base)
			r.wantPulls(2)
		})
	}
}

func TestAStackedPullRequestGoesIntoTheTrunkIfTheBranchBelowGoesAtTheLastMoment(t *testing.T) {
	t.Parallel()
	r := newRig(t, inFolder)
	api, err := url.Parse(r.hub.URL)
	must(t, err)
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.Method == http.MethodPost {
			_, _ = r.shop.Pull(1).MergeAndDelete(sim.Squash) // It fails when it is repeated.
		}
		httputil.NewSingleHostReverseProxy(api).ServeHTTP(w, req)
	}))
	t.Cleanup(front.Close)
	r.outside = unattended.With(r.outside, "GITHUB_API_URL="+front.URL)
	r.stack()
	r.run(push)
	r.wantStatus("POST", pulls, pullBody, http.StatusCreated, "/pull/2")
	r.wantBase(2, "main")
}

func TestAForksPullRequestIsNeverStacked(t *testing.T) {
	t.Parallel()
	r := newRig(t, inFolder)
	r.person("acme/shop", "git clone -q --bare . "+r.bare("me/shop"))
	r.shop.AddFork("me/shop", r.bare("me/shop"))
	r.grant.PushURL = r.address("me/shop")
	r.grant.Remotes = append(r.grant.Remotes, r.grant.PushURL)
	r.stack()
	r.person("acme/shop", "git push -q "+r.bare("me/shop")+" "+below)
	r.run("git config remote.origin.pushurl " + r.grant.PushURL + "; " + push)
	r.wantStatus("POST", pulls, pullBody, http.StatusCreated, "/pull/2")
	r.wantBase(2, "main")
}

func TestNoRunPushesToTheBranchBelow(t *testing.T) {
	t.Parallel()
	for _, trusted := range []bool{false, true} {
		r := newRig(t, inFolder)
		r.grant.Trusted = trusted
		r.stack()
		r.fails("git push origin HEAD:"+below, "That is the branch that it builds on")
		r.allow(Permit{Branch: below, Below: below})
		r.fails("git push origin :"+below, "That is the branch that it builds on")
	}
}
