package github_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"testing"

	"feature-factory/prime/github/sim"
	"feature-factory/prime/pull"
)

// explained returns what the client makes of the first check that has failed.
func (w *world) explained(limit int) string {
	w.Helper()
	failed := pull.Judge(must(w.client.Checks(w.Context(), w.pull.Head())), pull.Demands{}).Failed
	text := must(w.client.Explain(w.Context(), failed[0], limit))
	if len(text) > limit {
		w.Errorf("%d bytes are over the limit of %d", len(text), limit)
	}
	return text
}

func (w *world) has(text string, parts ...string) {
	w.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			w.Errorf("%q is missing from %q", part, text)
		}
	}
}

func TestAJobsAnnotationsComeBeforeItsLog(t *testing.T) {
	w := setup(t, jobs(sim.Job{Name: "test", Conclusion: "failure", Log: "want 2", Annotations: []sim.Annotation{
		{Path: ".github", Line: 1, Level: "warning", Message: "The runner is old"}, {Path: "a.go", Line: 7, Message: "unused"},
	}}))
	text := w.explained(2000)
	w.equal(strings.HasPrefix(text, "a.go:7: failure: unused\nwarning: The runner is old\n"), true)
	w.has(text, "want 2")

	w.server.SetToken(token, sim.Token{FineGrained: true})
	text = w.explained(2000)
	w.has(text, "want 2")
	w.equal(strings.Contains(text, "unused"), false)
}

func TestAScannersFailureIsFoundBehindPagesOfNotices(t *testing.T) {
	w := setup(t, nil)
	notices := slices.Repeat([]sim.Annotation{{Path: "a.go", Line: 1, Level: "notice", Message: "It could be shorter"}}, 250)
	blocker := sim.Annotation{Path: "db.go", Line: 12, Message: "injection"}
	w.repo.CheckRun(w.pull.Head(), "scan", "failure", "1 blocker", append(notices, blocker)...)
	text := w.explained(1000)
	w.equal(strings.HasPrefix(text, "db.go:12: failure: injection\n"), true)
	w.has(text, "more annotations are left out", "1 blocker")
}

func TestALogIsShownAlthoughTheAnnotationsCannotBeRead(t *testing.T) {
	w := setup(t, jobs(sim.Job{Name: "test", Conclusion: "failure", Log: "want 2"}))
	failed := pull.Judge(must(w.client.Checks(t.Context(), w.pull.Head())), pull.Demands{}).Failed
	simulator := httputil.NewSingleHostReverseProxy(must(url.Parse(w.server.URL)))
	simulator.Transport = &http.Transport{DisableKeepAlives: true}
	front := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/annotations") {
			out.WriteHeader(http.StatusBadGateway)
			return
		}
		simulator.ServeHTTP(out, r)
	}))
	defer front.Close()
	w.client = w.hub.Repo(front.URL, "acme/shop", token)
	w.has(must(w.client.Explain(t.Context(), failed[0], 2000)), "want 2")
}
