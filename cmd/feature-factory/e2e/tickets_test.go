package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"feature-factory/cmd/feature-factory/e2e/rig"
	primesim "feature-factory/prime/agent/sim"
	"feature-factory/prime/factory"
	githubsim "feature-factory/prime/github/sim"
)

// pushResolver gives the repository another resolver.
func pushResolver(r pullRig, resolver string) {
	r.TB.Helper()
	config, err := json.Marshal(map[string]string{"resolve": resolver, "verify": "true"})
	rig.Must(r.TB, err)
	r.WriteFile(filepath.Join(r.Repo, ".factory.json"), string(config))
	asOperator(r, r.Repo, "git add -A; git commit -qm 'Set the resolver'; git push -q "+string(r.Origin)+" main")
}

func TestWithTheResolverThatSetupSuggestsIssuesAreAskedForByNumberAndByLabel(t *testing.T) {
	t.Parallel()
	machine := rig.New(t, primesim.Script{})
	r := pullRig{machine, machine.Host(githubsim.Options{})}
	r.ReplaceGH()
	r.WriteEnvFile(append(primesim.Env(), r.NameOrigin("git@github.com:example/shop.git"))...)
	rig.Must(t, os.Remove(filepath.Join(r.Repo, ".factory.json")))
	var suggested struct{ Resolve string }
	_, text, _ := strings.Cut(runSetup(r.Rig, "--dry-run"), "filled in:")
	rig.Must(t, json.NewDecoder(strings.NewReader(text)).Decode(&suggested))
	pushResolver(r, suggested.Resolve)

	r.Hosted.SetPermission("maintainer", "write")
	r.Hosted.AddIssue("Export orders", "As CSV")
	r.Hosted.OpenIssue("maintainer", "Gift cards", "").Label("maintainer", "factory")
	r.Hosted.OpenIssue("stranger", "Dark mode", "").Label("maintainer", "factory")

	// It is refused at once, or as soon as GitHub has answered.
	r.Converse("", "run 999", 3, "GitHub has no issue example/shop#999")
	r.Converse("", "run label:factory", 3, "run --label factory")
	r.WantPrompts(0)
	wantAll(t, "the run", r.Output("run", "1"), `"#1 Export orders" in shop`, " completed: ")
	wantAll(t, "the batch", r.Output("run", "--label", "factory"), "#2 Gift cards", "#3 Dark mode", "batch: 2 of 2 completed")
	if writers, strangers := r.Status("2"), r.Status("3"); writers.FactoryID != "2" || strangers.FactoryID != "issue-3" {
		t.Errorf("the writer's issue is built as %s, and the stranger's as %s", writers.FactoryID, strangers.FactoryID)
	}

	r.Hosted.Issue(1).Label("maintainer", "factory")
	r.Hosted.OpenIssue("maintainer", "A sitemap", "").Label("maintainer", "factory")
	c := connectMCP(r.Rig)
	if out := c.try("start_run", toolArgs{}, nil); !out.failed || !strings.Contains(out.text, "or else give label") {
		t.Errorf("with neither a request nor a label: %s", out.text)
	}
	var came []string
	for _, ticket := range c.call("start_run", toolArgs{"label": "factory"}).Tickets {
		came = append(came, ticket.Admission)
	}
	rig.Match(t, strings.Join(came, " "), "^existing existing existing created$")
	rig.Match(t, r.AwaitOutcome("4"), "completed")
	r.WantPrompts(4)
}

func TestAResolverThatIsAScriptOfTheBaseIsConfined(t *testing.T) {
	t.Parallel()
	r := newConfinedRig(t, primesim.Play{})
	private, left := filepath.Join(r.Home, "private"), filepath.Join(r.Repo, "left")
	r.WriteFile(private, "the user's own")
	r.WriteFile(filepath.Join(r.Repo, "resolve.sh"), fmt.Sprintf(`can() { (eval "$2") >/dev/null 2>&1 && could="$could $1"; }
		can home 'cat %s'
		can checkout 'touch %s'
		can token 'env | grep %s'
		can variable 'test "$DATABASE" = shop_test'
		printf '{"run_id": "shop-7", "title": "Has:%%s.", "body": ""}' "$could"`, private, left, decoyTokenPattern))
	pushResolver(r, "sh resolve.sh")
	r.Start()

	wantAll(t, "the run", r.Output("run", "SHOP-7"), `"SHOP-7 Has: variable."`, " completed: ")

	// The same script shows that it would have noticed.
	turnConfinementOff(r)
	wantAll(t, "the unconfined run", r.Output("run", "SHOP-8"), `"SHOP-8 Has: home checkout token variable."`)
}

func TestWithNoSimulatorTheAPIOfAnOriginIsNotReached(t *testing.T) {
	t.Parallel()
	r := rig.New(t, primesim.Script{})
	asked := make(chan string, 100)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked <- r.Host
		w.WriteHeader(http.StatusBadGateway)
	}))
	t.Cleanup(proxy.Close)
	if factory.Getenv(r.Env, "https_proxy") == "" {
		t.Fatal("the rig has no proxy")
	}
	r.Env = append(r.Env, "https_proxy="+proxy.URL) // This is the rig's own variable, with a server that can be asked what it saw.
	r.WriteEnvFile("GH_HOST=git.invalid", "GH_ENTERPRISE_TOKEN=simulated-token", r.NameOrigin("https://git.invalid/example/shop"))

	r.Converse("", "run --label factory", 3, "cannot be read")
	select {
	case host := <-asked:
		rig.Match(t, host, "^git.invalid:443$")
	default:
		t.Error("the request did not go to the proxy")
	}
}
