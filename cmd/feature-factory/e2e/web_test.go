package e2e

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"feature-factory/mesh/meshtest"
	"feature-factory/mesh/repowire"
	"feature-factory/prime/agent"
	primesim "feature-factory/prime/agent/sim"
	"feature-factory/prime/desk"
)

// A page is a running `feature-factory web`, and a visitor who has followed its link.
type page struct {
	tb      testing.TB
	origin  string
	visitor http.Client
}

// openPage starts a command that prints a page's link, and follows that.
func (r *rig) openPage(cmd *exec.Cmd) *page {
	stdout, err := cmd.StdoutPipe()
	must(r.tb, err)
	must(r.tb, cmd.Start())
	r.tb.Cleanup(func() { must(r.tb, errors.Join(cmd.Process.Signal(syscall.SIGINT), cmd.Wait())) })
	lines := bufio.NewScanner(stdout)
	for !strings.HasPrefix(lines.Text(), "http://") {
		if !lines.Scan() {
			r.tb.Fatal("it has printed no link")
		}
	}
	jar, err := cookiejar.New(nil)
	must(r.tb, err)
	origin, query, _ := strings.Cut(lines.Text(), "/?")
	p := &page{r.tb, origin, http.Client{Jar: jar}}
	p.get("/?"+query, "")
	return p
}

// get returns a page, which must have that text.
func (p *page) get(path, want string) string {
	p.tb.Helper()
	resp, err := p.visitor.Get(p.origin + path)
	must(p.tb, err)
	return p.read(resp, want)
}

func (p *page) pause(want string) {
	p.tb.Helper()
	resp, err := p.visitor.PostForm(p.origin, url.Values{"key": {"k"}, "verb": {"pause"}})
	must(p.tb, err)
	p.read(resp, want)
}

func (p *page) read(resp *http.Response, want string) string {
	p.tb.Helper()
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil || !strings.Contains(string(body), want) {
		p.tb.Fatalf("want %q, got %s, %v:\n%.9000s", want, resp.Status, err, body)
	}
	return string(body)
}

func TestALookOrAPauseFromThePageStartsNoService(t *testing.T) {
	t.Parallel()
	r := newRig(t, primesim.Script{}, repowire.Endpoint{})
	p := r.openPage(r.command("web"))
	p.get("/", "No runs yet")
	p.get("/", "The service is not running")
	p.pause("nothing new starts")
	r.wantNoService()
	r.serve()
	if info, err := r.client().Info(t.Context()); err != nil || info.Load.Paused == "" {
		t.Errorf("the next service has the load %+v: %v", info.Load, err)
	}
}

func TestARunCannotCommandThroughThePage(t *testing.T) {
	t.Parallel()
	r := newRig(t, primesim.Script{}, repowire.Endpoint{})
	r.serve()
	cmd := r.command("web")
	cmd.Env = append([]string{agent.Mark("ff-0000abcd")}, cmd.Env...)
	r.openPage(cmd).pause("this process is part of a run")
}

func TestTheDemoFillsThePage(t *testing.T) {
	t.Parallel()
	r := newRig(t, primesim.Script{}, repowire.Endpoint{})
	p := r.openPage(r.command("demo", "--web"))
	var home string
	for _, want := range []string{
		"Approve the brief?", "Open the pull request?", "The driver has a question", "Stopped for a person", "Out of budget",
		">blocked<", `<li id="working-`, "waits for the merge of", "green on", "Push this revision?",
	} {
		meshtest.Eventually(t, "the page to show "+want, func() bool {
			home = p.get("/", "")
			return strings.Contains(home, want)
		})
	}
	for _, link := range regexp.MustCompile(`/runs/ff-\w+`).FindAllString(home, -1) {
		if body := p.get(link, "Timeline"); strings.Contains(body, "Push this revision?") {
			p.get(link, "Orders can be exported as CSV.") // in its diff
		}
	}
}

// Templates call methods by name, so the linker keeps all that a type in any interface has.
func TestThePageDoesNotBringAllOfGitHubsAPI(t *testing.T) {
	t.Parallel()
	program, err := os.ReadFile(binary)
	must(t, err)
	if bytes.Contains(program, []byte("github.(*CopilotService).")) {
		t.Error("the binary has parts of go-github that nothing calls; see rest in prime/github")
	}
}

func TestThePageNamesTheRepositoryThatAStartWouldSpendIn(t *testing.T) {
	t.Parallel()
	r := newRig(t, primesim.Script{}, repowire.Endpoint{})
	r.configure(fmt.Sprintf("repos: [{path: %q}]\n", r.repo))
	r.serve()
	other, err := primesim.NewRepo(t.TempDir())
	must(t, err)
	billing := filepath.Join(filepath.Dir(other), "billing")
	must(t, os.Rename(other, billing))
	cmd := r.command("web")
	cmd.Dir = billing
	p := r.openPage(cmd)
	p.get("/", `placeholder="`+billing+`"`)

	for _, c := range []struct{ repo, want string }{
		{"", "in billing (" + billing + "), from main. It may spend up to $100.00"},
		{"shop", "in shop (" + r.repo + "), from main."},
		{"warehouse", "refused: "},
	} {
		resp, err := p.visitor.PostForm(p.origin, url.Values{
			"form": {string(desk.Start) + "-all-0"}, "key": {"k"}, "verb": {string(desk.Start)}, "text": {"#42"}, "repo": {c.repo},
		})
		must(t, err)
		p.read(resp, c.want)
	}
	r.wantPrompts(0)
}
