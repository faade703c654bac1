package rig

import (
	"bufio"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os/exec"
	"strings"
	"syscall"
	"testing"
)

// A Page is a running `feature-factory web`, and a visitor who has followed its link.
type Page struct {
	tb      testing.TB
	origin  string
	visitor http.Client
	output  *bufio.Scanner
}

// OpenPage starts a command that prints the page's link, and follows that link.
func OpenPage(tb testing.TB, cmd *exec.Cmd) *Page {
	tb.Helper()
	stdout, err := cmd.StdoutPipe()
	Must(tb, err)
	Must(tb, cmd.Start())
	tb.Cleanup(func() {
		Must(tb, cmd.Process.Signal(syscall.SIGINT))
		Must(tb, cmd.Wait())
	})
	lines := bufio.NewScanner(stdout)
	for !strings.HasPrefix(lines.Text(), "http://") {
		if !lines.Scan() {
			tb.Fatal("the command has printed no link")
		}
	}
	jar, err := cookiejar.New(nil)
	Must(tb, err)
	origin, query, _ := strings.Cut(lines.Text(), "/?")
	p := &Page{tb: tb, origin: origin, visitor: http.Client{Jar: jar}, output: lines}
	p.Get("/?"+query, "")
	return p
}

// Await returns the next line that the command prints with that text in it.
func (p *Page) Await(text string) string {
	p.tb.Helper()
	for p.output.Scan() {
		if strings.Contains(p.output.Text(), text) {
			return p.output.Text()
		}
	}
	p.tb.Fatalf("the command has not printed %q", text)
	return ""
}

// Get returns the page at that path, which must contain want.
func (p *Page) Get(path, want string) string {
	p.tb.Helper()
	resp, err := p.visitor.Get(p.origin + path)
	Must(p.tb, err)
	return p.read(resp, want)
}

// Post submits a form. The page that follows must contain want.
func (p *Page) Post(form url.Values, want string) {
	p.tb.Helper()
	resp, err := p.visitor.PostForm(p.origin, form)
	Must(p.tb, err)
	p.read(resp, want)
}

func (p *Page) read(resp *http.Response, want string) string {
	p.tb.Helper()
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil || !strings.Contains(string(body), want) {
		p.tb.Fatalf("want %q, got %s, %v:\n%.9000s", want, resp.Status, err, body)
	}
	return string(body)
}
