package gateway

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"feature-factory/prime/factory"
	"feature-factory/prime/github/sim"
	"feature-factory/prime/util/unattended"
)

// wantStatus sends a request as a script of the run's would, to GITHUB_API_URL with GH_TOKEN.
func (r *rig) wantStatus(method, route, body string, status int, wanted ...string) {
	r.Helper()
	address := factory.Getenv(r.inside, "GITHUB_API_URL") + route
	req, err := http.NewRequestWithContext(r.Context(), method, address, strings.NewReader(body))
	must(r.T, err)
	req.Header.Set("Authorization", "Bearer "+factory.Getenv(r.inside, "GH_TOKEN"))
	resp, err := (&http.Client{Transport: &http.Transport{DisableKeepAlives: true}}).Do(req)
	must(r.T, err)
	defer resp.Body.Close()
	said, err := io.ReadAll(resp.Body)
	must(r.T, err)
	if resp.StatusCode != status {
		r.Errorf("%s %s: got %d, want %d: %s", method, route, resp.StatusCode, status, said)
	}
	r.contains(method+" "+route+" "+body, string(said), wanted)
}

func TestGHReadsTheRepository(t *testing.T) {
	t.Parallel()
	need(t, "gh")
	r := newRig(t, overSSH)
	r.hub.SetToken(token, sim.Token{Scopes: "repo, read:org"})
	r.shop.AddIssue("Export orders", "As CSV, please")
	r.start()
	r.run(push + "; " + create + "--base main --head " + branch)
	r.run("gh auth status", "Logged in to github.com", "factory")
	r.run("gh issue view 1 --comments; gh issue view https://github.com/acme/shop/issues/1", "Export orders", "As CSV, please")
	r.run("gh issue list; gh pr list", "Export orders", branch)
	r.run("gh pr view "+branch, "/pull/2")
	r.run("gh repo view", "acme/shop")
	// Asked for no field, gh lists all that it knows.
	for _, view := range []string{"issue view 1", "pr view 2"} {
		r.run("gh " + view + " --json $(gh " + view + " --json 2>&1 | sed -n 's/^  //p' | paste -sd, -)")
	}
	job := r.run("gh api repos/{owner}/{repo}/commits/$(git rev-parse HEAD)/check-runs --jq '.check_runs[0].id'")
	r.wantStatus("GET", "/repos/acme/shop/actions/jobs/"+job+"/logs", "", http.StatusOK, "all is well")
	r.shop.Pull(2).Comment("ann", "One")
	r.shop.Pull(2).Comment("bob", "Two")
	r.shop.Rename("acme/store")
	r.run("gh api --paginate 'repos/acme/shop/issues/2/comments?per_page=1' --jq '.[].body'", "One\nTwo")
	r.wantRefused()
}

func TestOnlyTheAllowedRepositoriesAreRead(t *testing.T) {
	t.Parallel()
	r := newRig(t, inFolder)
	r.host("acme/lib", "echo Library >file")
	r.host("acme/payroll", "echo Salaries >file")
	r.grant.Repos = []string{"acme/lib"}
	r.serve()
	r.wantStatus("GET", "/repos/acme/lib", "", http.StatusOK, "acme/lib")
	r.wantStatus("GET", "/api/v3/repos/Acme/Shop/branches/main", "", http.StatusOK, "main")
	asked := len(r.hub.Requests())
	r.wantStatus("GET", "/repos/acme/payroll", "", http.StatusForbidden, "confine.repos: [acme/payroll]")
	r.wantRefused("to read acme/payroll; confine.repos: [acme/payroll]")
	for _, route := range []string{
		"/user/repos", "/orgs/acme", "/search/code?q=password", "/repositories/1", "/repos/acme/shop/hooks",
		"/repos/acme/shop/keys", "/repos/acme/shop/actions/secrets", "/repos/acme/shop/actions/variables",
		"/repos/acme/shop/secret-scanning/alerts", "/repos/acme/shop//hooks", "/repos/acme/shop/pulls/../../payroll",
		"/repos/acme/shop/pulls/%2e%2e/hooks", "/repos/acme/shop/pulls/..%5chooks",
	} {
		r.wantStatus("GET", route, "", http.StatusForbidden, "This run may not")
	}
	if sent := r.hub.Requests()[asked:]; len(sent) > 0 {
		t.Errorf("GitHub got %v", sent)
	}
}

func TestAQueryStaysInTheAllowedRepositories(t *testing.T) {
	t.Parallel()
	r := newRig(t, inFolder)
	r.shop.AddIssue("Export orders", "As CSV")
	r.host("acme/payroll", "echo Salaries >file").AddIssue("Raises", "Confidential")
	r.serve()
	const shop = `repository(owner: "acme", name: "shop")`
	// The simulator numbers what it makes in order.
	const ownIssue, otherIssue = `node(id: "I_4294967298")`, `node(id: "I_4294967300")`
	for query, want := range map[string]string{
		`{ ` + shop + ` { issue(number: 1) { body author { login } } } }`:              `"body":"As CSV"`,
		`{ ` + ownIssue + ` { ... on Issue { body } } }`:                               `"body":"As CSV"`,
		`{ ` + otherIssue + ` { ... on Issue { body } } }`:                             "may not read a node outside",
		`{ ` + shop + ` { id } b: repository(owner: "acme", name: $n) { id } }`:        "may not read acme/payroll",
		`{ ...f } fragment f on Query { ...f repository(owner: $n, name: $n) { id } }`: "may not read payroll/payroll",
		`{ repository(owner: "acme", name: "shop", name: "payroll") { id } }`:          "needs one value for name",
		`{ ` + shop + ` { owner { repository(name: "payroll") { id } } } }`:            "may not query repository",
		`{ ` + shop + ` { parent { issues { nodes { title } } } } }`:                   "may not query issues",
		`{ ` + shop + ` { issue(number: 1) { parent { body } } } }`:                    "may not query body",
		`{ viewer { ...f } } fragment f on User { repositories { totalCount } }`:       "may not query repositories",
		`{ search(query: "password", type: ISSUE) { issueCount } }`:                    "may not query search",
		`query a { viewer { login } } mutation b { deleteRef(input: {}) { id } }`:      "one operation at a time",
		`mutation { createPullRequest: mergePullRequest(input: {}) { id } }`:           "may not merge",
		`mutation { createPullRequest(input: {}) { id } deleteRef { id } }`:            "may not change GitHub",
		`{ viewer {`: "cannot be read",
	} {
		body, err := json.Marshal(graphRequest{Query: query, Variables: map[string]any{"n": "payroll"}})
		must(t, err)
		r.wantStatus("POST", graphRoute, string(body), http.StatusOK, want)
	}
}

func TestARequestNeedsTheRunsSecret(t *testing.T) {
	t.Parallel()
	r := newRig(t, inFolder)
	r.start()
	r.inside = unattended.With(r.inside, "GH_TOKEN=guess", "GIT_CONFIG_COUNT=0")
	r.wantStatus("GET", "/user", "", http.StatusForbidden, "serves one run")
	r.fails("git ls-remote "+r.site+pathOf(r.grant.FetchURL), "403")
}

func TestGitWorksWithNoGitHub(t *testing.T) {
	t.Parallel()
	r := newRig(t, inFolder)
	r.outside = r.plain
	r.start()
	r.run(push)
	r.wantPushed("acme/shop")
	r.wantStatus("GET", "/user", "", http.StatusBadGateway, "not a repository on GitHub")
}

func TestTheStatus402IsNeverPassedOn(t *testing.T) {
	t.Parallel()
	r := newRig(t, inFolder)
	unpaid := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, `{"message":"Pay up"}`, http.StatusPaymentRequired)
	}))
	defer unpaid.Close()
	r.outside = unattended.With(r.outside, "GITHUB_API_URL="+unpaid.URL)
	r.start()
	r.run(push)
	r.wantStatus("GET", "/user", "", http.StatusForbidden, "Pay up")
	r.wantStatus("POST", pulls, pullBody, http.StatusForbidden, "Pay up")
}

func TestTheRunKeepsItsSettingsButNoToken(t *testing.T) {
	t.Parallel()
	r := newRig(t, overHTTP)
	r.outside = append(r.outside, "GITHUB_TOKEN=another-token-0123456789", "NPM_AUTH="+token, "MODEL_KEY=kept",
		"NO_PROXY=corp.example",
		"GIT_CONFIG_COUNT=2", "GIT_CONFIG_KEY_0=http.extraHeader", "GIT_CONFIG_VALUE_0=Authorization: Bearer "+token,
		"GIT_CONFIG_KEY_1=user.name", "GIT_CONFIG_VALUE_1=Operator")
	r.start()
	if env := r.run("env", "MODEL_KEY=kept", "no_proxy=corp.example,127.0.0.1"); strings.Contains(env, "another-token") {
		t.Errorf("the run has a token:\n%s", env)
	}
	r.run("git config user.name", "Operator")
	r.fails("grep -r " + token + " " + r.dir)
	if remotes := r.run("git init -q ../unrelated; git -C ../unrelated remote"); remotes != "" {
		t.Errorf("another repository has the remotes %q", remotes)
	}
}
