package e2e

import (
	"fmt"
	"net/url"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"feature-factory/cmd/feature-factory/e2e/rig"
	"feature-factory/prime/agent"
	primesim "feature-factory/prime/agent/sim"
)

var pauseForm = url.Values{"key": {"k"}, "verb": {"pause"}}

func TestReadingOrPausingFromThePageStartsNoService(t *testing.T) {
	t.Parallel()
	r := rig.New(t, primesim.Script{})
	p := rig.OpenPage(t, r.Command("web"))
	p.Get("/", "No runs yet")
	p.Get("/", "The service is not running")
	p.Post(pauseForm, "nothing new starts")
	r.WantNoService()
	r.Serve()
	if load := r.Info().Load; load.Paused == "" {
		t.Errorf("the next service has the load %+v", load)
	}
}

func TestThePageStartsTheService(t *testing.T) {
	t.Parallel()
	r := rig.New(t, primesim.Script{})
	p := rig.OpenPage(t, r.Command("web"))
	p.Get("/?open=serve", `<form id="serve-all-0"`)
	p.Post(url.Values{"key": {"k"}, "verb": {"serve"}}, "The service is running.")
	if r.Info().PID == 0 {
		t.Error("no service answers")
	}
}

func TestARunCannotCommandThroughThePage(t *testing.T) {
	t.Parallel()
	r := rig.New(t, primesim.Script{})
	r.Serve()
	insideARun := r.With(agent.Mark("ff-0000abcd"))
	rig.OpenPage(t, insideARun.Command("web")).Post(pauseForm, "this process is part of a run")
}

func TestTheDemoFillsThePage(t *testing.T) {
	t.Parallel()
	r := rig.New(t, primesim.Script{})
	p := rig.OpenPage(t, r.Command("demo", "--web"))
	var home string
	for _, want := range []string{
		"Approve the brief?", "Open the pull request?", "The driver has a question", "Stopped for a person", "Out of budget",
		">blocked<", `<li id="working-`, "waits for the merge of", "green on", "Push this revision?",
	} {
		rig.Eventually(t, "the page to show "+want, func() bool {
			home = p.Get("/", "")
			return strings.Contains(home, want)
		})
	}
	for _, link := range regexp.MustCompile(`/runs/ff-\w+`).FindAllString(home, -1) {
		if body := p.Get(link, "Timeline"); strings.Contains(body, "Push this revision?") {
			p.Get(link, "Orders can be exported as CSV.") // This line is in its diff.
		}
	}

	script := regexp.MustCompile(`(/\S+) list`).FindStringSubmatch(p.Await(" list"))[1]
	out, err := exec.CommandContext(t.Context(), script, "list").CombinedOutput()
	if err != nil || !strings.Contains(string(out), "Let customers save") {
		t.Errorf("the demo's command line says %v:\n%s", err, out)
	}
}

func TestThePageNamesTheRepositoryThatAStartWouldSpendIn(t *testing.T) {
	t.Parallel()
	r := rig.New(t, primesim.Script{})
	r.Configure(fmt.Sprintf("repos: [{path: %q}]\n", r.Repo))
	r.Serve()
	billing := newBillingRepo(t, t.TempDir())
	cmd := r.Command("web")
	cmd.Dir = billing
	p := rig.OpenPage(t, cmd)
	p.Get("/", `placeholder="`+billing+`"`)

	for _, c := range []struct{ repo, want string }{
		{"", "in billing (" + billing + "), from main. It may spend up to $100.00"},
		{"shop", "in shop (" + r.Repo + "), from main."},
		{"warehouse", "refused: "},
	} {
		p.Post(url.Values{"form": {"start-all-0"}, "key": {"k"}, "verb": {"start"}, "text": {"#42"}, "repo": {c.repo}}, c.want)
	}
	r.WantPrompts(0)
}
