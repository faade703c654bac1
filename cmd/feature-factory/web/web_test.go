package web

import (
	"context"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	primesim "feature-factory/prime/agent/sim"
	"feature-factory/prime/desk"
	"feature-factory/prime/run"
	"feature-factory/profiles"
)

func TestOnlyTheServersOwnPagesAreLetIn(t *testing.T) {
	t.Parallel()
	r := newRig(t, holding)
	set := func(name, value string) func(*http.Request) {
		return func(req *http.Request) { req.Header.Set(name, value) }
	}
	at := func(host, port string) func(*http.Request) {
		return func(req *http.Request) {
			req.Host = host + ":" + port
			req.Header.Set("Cookie", "feature-factory-"+port+"="+r.server.token)
		}
	}
	pause := filled(form{Verb: desk.Pause})
	for name, c := range map[string]struct {
		path string
		form url.Values
		edit func(*http.Request)
		want int
	}{
		"no token":             {"/", nil, set("Cookie", ""), 401},
		"no token for a file":  {"/assets/page.js", nil, set("Cookie", ""), 401},
		"no token for a form":  {"/", pause, set("Cookie", ""), 401},
		"a wrong token":        {"/?token=wrong", nil, set("Cookie", ""), 401},
		"a token in a POST":    {"/?token=" + r.server.token, pause, set("Cookie", ""), 401},
		"another port's":       {"/", nil, set("Cookie", "feature-factory-1="+r.server.token), 401},
		"a wrong host":         {"/", nil, at("shop.example", "80"), 421},
		"a look-alike host":    {"/?token=" + r.server.token, nil, at("localhost.shop.example", "80"), 421},
		"a forwarded port":     {"/", nil, at("localhost", "9000"), 200},
		"forwarded over IPv6":  {"/", nil, at("[::1]", "9000"), 200},
		"another site's form":  {"/", pause, set("Sec-Fetch-Site", "cross-site"), 403},
		"another port's form":  {"/", pause, set("Sec-Fetch-Site", "same-site"), 403},
		"an old browser's":     {"/", pause, set("Origin", "http://127.0.0.1:1"), 403},
		"a template":           {"/templates/home.html", nil, set("Accept", "*/*"), 404},
		"a verb with no form":  {"/", filled(form{Verb: desk.Help}), set("Accept", "*/*"), 422},
		"a form without limit": {"/", url.Values{"text": {strings.Repeat("x", maxForm)}}, set("Accept", "*/*"), 400},
	} {
		got := r.request(c.path, c.form, c.edit)
		hasPolicy := got.header.Get("Content-Security-Policy") == policy
		if got.status != c.want || !hasPolicy || strings.Contains(got.body, r.server.token) {
			t.Errorf("%s: got %d, want %d with the policy and no token: %.200s", name, got.status, c.want, got.body)
		}
	}
	if r.desk.Load().Paused != "" {
		t.Error("a request that was turned away has paused the queue")
	}
	cookie, err := http.ParseSetCookie(r.request("/?token="+r.server.token, nil, set("Cookie", "")).header.Get("Set-Cookie"))
	if err != nil || !cookie.HttpOnly || cookie.SameSite != http.SameSiteStrictMode {
		t.Errorf("the link gives the cookie %v, %v", cookie, err)
	}
}

func TestEveryAddressLeadsSomewhere(t *testing.T) {
	t.Parallel()
	r := newRig(t, holding)
	id := r.start("42")
	r.want(r.request("/runs/", nil), 200, `id="results"`)
	r.want(r.request("/runs/"+id+"/", nil), 200, `id="timeline"`)
	r.want(r.request("/nowhere", nil), 404, "← All runs")
	r.want(r.request("/runs/"+id+"/transcript?from=-1", nil), 404, "← All runs")
	for link, want := range map[string]string{
		"/runs/" + id + "/diff?path=a&token=": "/runs/" + id + "/diff?path=a",
		"//shop.example/?token=":              "/shop.example",
		"/%5Cshop.example?token=":             "/%5Cshop.example",
	} {
		r.want(r.request(link+r.server.token, nil), 200, `url=`+want+`"`)
	}
}

func TestLinkStaysOffTheCommandLine(t *testing.T) {
	// No service runs beside this server, since a fork of its own while the script is open would keep the script from running.
	server := newLoneServer(t)
	browser := filepath.Join(t.TempDir(), "browser")
	const script = `#!/bin/sh
		{ echo "$@"; cat "$1"; } >"$0.fifo"`
	must(t, os.WriteFile(browser, []byte(script), 0o700))
	must(t, syscall.Mkfifo(browser+".fifo", 0o600))
	t.Setenv("BROWSER", browser)

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var saw []byte
	var reading errgroup.Group
	reading.Go(func() (err error) {
		defer cancel() // The browser has read the link, so Open need wait no longer.
		saw, err = os.ReadFile(browser + ".fifo")
		return err
	})
	must(t, server.Open(ctx))
	must(t, reading.Wait())

	file, page, _ := strings.Cut(string(saw), "\n")
	if strings.Contains(file, server.token) || !strings.Contains(page, server.Link()) {
		t.Errorf("the browser was given %q, which holds %q", file, page)
	}
	if !strings.HasSuffix(file, ".html") || os.Remove(file) == nil {
		t.Errorf("%q was left behind", file)
	}
}

func TestStartWithoutScripts(t *testing.T) {
	t.Parallel()
	r := newRig(t, holding)
	r.want(r.request("/", nil), 200, "No runs yet", "feature-factory run")

	values := filled(form{Verb: desk.Start}, "text", "Export <b>orders</b>\r\nas CSV", "mode", "gated", "max-cost", "lots")
	r.want(r.request("/", values), 422,
		"refused: max-cost", "Export &lt;b&gt;orders&lt;/b&gt;", `value="lots"`, `value="gated" selected`)
	confirm := func(question string) {
		asked := r.request("/", values)
		r.want(asked, 200, question)
		values.Set("sure", regexp.MustCompile(`name="sure" value="(\w+)"`).FindStringSubmatch(asked.body)[1])
	}
	values.Set("max-cost", "5")
	confirm("It may spend up to $5.00")
	values.Set("max-cost", "7") // The first confirmation does not cover this.
	confirm("up to $7.00")
	if len(r.supervisor.View.Runs.Live()) > 0 {
		t.Fatal("a run has started before the question was answered")
	}
	r.want(r.request("/", values), 200, "<h1>Export &lt;b&gt;orders")
	live := r.supervisor.View.Runs.Live()
	if len(live) != 1 {
		t.Fatalf("the form started %d runs", len(live))
	}
	if got := live[0]; got.Profile.Mode != profiles.Gated || got.Profile.Budget.Cost != 7 || strings.Contains(got.Text, "\r") {
		t.Errorf("the form started %+v", got)
	}
}

func TestAFormActsOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t, holding)
	id := r.await(r.start("42"), held).ID
	values := filled(form{Verb: desk.Steer, Run: id}, "text", "Use the v2 API")
	var clicks sync.WaitGroup
	for range 8 {
		clicks.Go(func() { r.request("/runs/"+id, values) })
	}
	clicks.Wait()
	r.want(r.request("/runs/"+id, values), 200, "steered: the driver gets")
	r.wantEvents(id, run.EventSteered, 1)

	values.Set("text", "And keep v1") // The user has gone back, and edited the same form.
	r.request("/runs/"+id, values)
	r.wantEvents(id, run.EventSteered, 2)
}

func TestAnAnswerIsForOneShowing(t *testing.T) {
	t.Parallel()
	r := newRig(t, holding)
	id := r.await(r.start("--gated 42"), showing(1)).ID
	r.do(desk.Command{Verb: desk.Changes, Run: id, Text: "Shorter"})
	r.await(id, showing(2))
	for _, verb := range []desk.Verb{desk.Approve, desk.Stop} {
		stale := form{Verb: verb, Run: id, Seq: 1}
		r.want(r.request("/runs/"+id, filled(stale, "gate", "story", "seq", "1")), 422, "was not for what")
		r.want(r.request("/runs/"+id, filled(stale)), 422, "the form is incomplete")
	}
	late := filled(form{Verb: desk.Changes, Run: id, Seq: 1}, "gate", "story", "seq", "1", "text", "My long reply")
	r.want(r.request("/runs/"+id, late), 422, "was not for what", "My long reply</textarea>")
	r.wantEvents(id, run.EventAnswered, 1)
}

func TestControls(t *testing.T) {
	t.Parallel()
	r := newRig(t, primesim.Play{Mishaps: []primesim.Mishap{{At: "story", Kind: primesim.Hold, Times: primesim.Forever}}})
	// press sends a form, which the page must have.
	press := func(path string, f form, want string) {
		t.Helper()
		r.want(r.request(path, nil), 200, `<form id="`+f.ID()+`"`)
		r.want(r.request(path, filled(f)), 200, want)
	}
	press("/", form{Verb: desk.Pause}, "nothing new starts")
	first, second := r.start("41"), r.start("42")
	press("/", form{Verb: desk.Urgent, Run: second}, "urgent, the queue is paused")
	press("/runs/"+first, form{Verb: desk.Cancel, Run: first}, "cancelling")
	r.await(first, ended)
	press("/runs/"+first, form{Verb: desk.Resume, Run: first}, "it has a new budget")
	r.await(r.do(desk.Command{Verb: desk.Cancel, Run: first}).Runs[0].ID, ended)
	press("/runs/"+first, form{Verb: desk.Retry, Run: first}, `retries <a href="/runs/`+first)
	press("/", form{Verb: desk.Resume}, "the queue is moving again")
	r.want(r.request("/runs/ff-00000000", nil), 404, "there is no run")
}

func TestResultsAndSpend(t *testing.T) {
	t.Parallel()
	r := newRig(t, holding)
	year, month, day := time.Now().Date()
	midnight := time.Date(year, month, day, 0, 0, 0, 0, time.Local)
	for i := range 40 {
		at := midnight.Add(-time.Duration(i) * time.Minute)
		request := run.Request{Title: "Past", Work: fmt.Sprint(i), RepoName: "shop", Askers: []run.Principal{{}}}
		past := run.New(fmt.Sprintf("ff-%08x", i), request, run.Profile{}, "", 0, at)
		past.State = run.Ended
		past.End = run.End{Outcome: []run.Outcome{run.Completed, run.NeedsHuman}[i%2], At: at}
		past.Cleaned = i > 1
		must(t, r.supervisor.Journal().Add(past, ""))
		past.Spend.Used.Cost = 2
		past.Spend.Rose = at
		must(t, r.supervisor.Journal().Save(past, nil, ""))
	}
	r.want(r.request("/", nil), 200, "<title>(1) ", `id="needs-ff-00000001"`, "daily cap $50.00",
		midnight.Format("Jan 2")+": $2.00", `class="high"><title>`+midnight.AddDate(0, 0, -1).Format("Mon, Jan 2")+": $78.00",
		midnight.Format("Jan 2")+"</dt><dd>$2.00</dd>")

	var listed []string
	for next := []string{"", "/?outcome=completed"}; next != nil; {
		body := r.request(html.UnescapeString(next[1]), nil).body
		listed = append(listed, regexp.MustCompile(`ended-ff-\w+`).FindAllString(body, -1)...)
		next = regexp.MustCompile(`href="([^"#]+)#results" rel="next"`).FindStringSubmatch(body)
	}
	if len(listed) != 20 || listed[19] != "ended-ff-00000026" {
		t.Errorf("the pages of completed runs list %v", listed)
	}
	r.want(r.request("/?since=soon", nil), 200, `class="problem">since: `, `value="soon"`)
	r.want(r.request("/?repo=shop+&since=+2d&outcome=+", nil), 200, "ended-ff-00000000")
	r.want(r.request("/?repo=nowhere", nil), 200, "there is no repository")
}

func TestALongQueueIsCut(t *testing.T) {
	t.Parallel()
	r := newRig(t, holding)
	r.do(desk.Command{Verb: desk.Pause})
	for i := range 20 {
		r.start(fmt.Sprint(i + 1))
	}
	r.want(r.request("/", nil), 200, "Show all 20")
	if n := strings.Count(r.request("/?all=queued", nil).body, `<li id="queued-`); n != 20 {
		t.Errorf("the whole queue has %d rows", n)
	}
}

func TestWhatIsCutHasAWayToTheRest(t *testing.T) {
	t.Parallel()
	skipIfShort(t)
	r := newRig(t, primesim.Play{Git: true})
	v := r.atLastGate("42")
	for path, text := range map[string]string{
		filepath.Join(v.Wait.Dir, "gates/pre_pr.md"): strings.Repeat("A long report.\n\n", 10_000) + "The end.",
		filepath.Join(v.Sandbox, "a long & odd.txt"): strings.Repeat("line\n", 1000) + "the last line\n",
		filepath.Join(v.Sandbox, "vast.txt"):         strings.Repeat("a line of a generated file\n", 100_000),
	} {
		must(t, os.WriteFile(path, []byte(text), 0o600))
	}
	gate := r.request("/runs/"+v.ID, nil)
	r.want(gate, 200, "This is only the start", "602 more lines are not shown", "too long to show whole")
	if len(gate.body) > 300_000 {
		t.Errorf("the page has %d bytes", len(gate.body))
	}
	follow := func(link string) answer {
		return r.request(html.UnescapeString(regexp.MustCompile(`href="([^"]+)">` + link).FindStringSubmatch(gate.body)[1]), nil)
	}
	r.want(follow("Read it all as text"), 200, "The end.")
	r.want(follow("Show this file"), 200, "the last line")
	r.want(follow("Read all of it"), 200, "/skill:feature")
	r.want(r.request("/runs/"+v.ID+"/diff?path=vast.txt+", nil), 200, "a line of a generated file")
	r.want(r.request("/runs/"+v.ID+"/patch?path=vast.txt", nil), 200, "+a line of", "The patch is cut")
	r.want(r.request("/runs/"+v.ID+"/artifact?name=run.json", nil), 404, "has no artifact", "← All runs")
}
