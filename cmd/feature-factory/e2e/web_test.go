package e2e

import (
	"bufio"
	"errors"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"syscall"
	"testing"

	"feature-factory/cmd/feature-factory/control"
	"feature-factory/mesh/meshtest"
	"feature-factory/mesh/repowire"
	"feature-factory/prime/agent"
	primesim "feature-factory/prime/agent/sim"
)

// A page is a running `feature-factory web`, and a visitor who has followed its link.
type page struct {
	tb      testing.TB
	origin  string
	visitor http.Client
}

// openPage starts the page, with more variables in its environment.
func (r *rig) openPage(env ...string) *page {
	cmd := r.command("web")
	cmd.Env = append(env, cmd.Env...)
	stdout, err := cmd.StdoutPipe()
	must(r.tb, err)
	must(r.tb, cmd.Start())
	r.tb.Cleanup(func() { must(r.tb, errors.Join(cmd.Process.Signal(syscall.SIGINT), cmd.Wait())) })
	link, err := bufio.NewReader(stdout).ReadString('\n')
	must(r.tb, err)
	jar, err := cookiejar.New(nil)
	must(r.tb, err)
	origin, query, _ := strings.Cut(strings.TrimSpace(link), "/?")
	p := &page{r.tb, origin, http.Client{Jar: jar}}
	p.get("/?"+query, "")
	return p
}

// get fetches a page, which must have that text.
func (p *page) get(path, want string) {
	p.tb.Helper()
	resp, err := p.visitor.Get(p.origin + path) //nolint:bodyclose // read closes it.
	must(p.tb, err)
	p.read(resp, want)
}

func (p *page) pause(want string) {
	p.tb.Helper()
	resp, err := p.visitor.PostForm(p.origin, url.Values{"key": {"k"}, "verb": {"pause"}}) //nolint:bodyclose // read closes it.
	must(p.tb, err)
	p.read(resp, want)
}

func (p *page) read(resp *http.Response, want string) {
	p.tb.Helper()
	defer resp.Body.Close()
	if body, err := io.ReadAll(resp.Body); err != nil || !strings.Contains(string(body), want) {
		p.tb.Fatalf("want %q, got %s, %v:\n%.3000s", want, resp.Status, err, body)
	}
}

func TestOnlyACommandFromThePageStartsTheService(t *testing.T) {
	t.Parallel()
	r := newRig(t, primesim.Script{}, repowire.Endpoint{})
	p := r.openPage()
	p.get("/", "No runs yet")
	p.get("/", "The service is not running")
	if _, err := r.client().Info(t.Context()); !errors.Is(err, control.ErrNoService) {
		t.Fatalf("after a look, asking for the service gives: %v", err)
	}
	p.pause("nothing new starts")
	meshtest.Eventually(t, "the service to be paused", func() bool {
		info, err := r.client().Info(t.Context())
		return err == nil && info.Load.Paused != ""
	})
}

func TestARunCannotCommandThroughThePage(t *testing.T) {
	t.Parallel()
	r := newRig(t, primesim.Script{}, repowire.Endpoint{})
	r.serve()
	r.openPage(agent.Mark("ff-0000abcd")).pause("this process is part of a run")
}
