package sim_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"feature-factory/prime/agent/sim"
)

// publishing leaves a session ready in acme/store. Its GitHub opens each pull request,
// and then answers with that status.
func publishing(t *testing.T, status int) (r *rig, origin string) {
	t.Helper()
	return publishingPlays(t, status, nil)
}

func publishingPlays(t *testing.T, status int, plays map[string]sim.Play) (r *rig, origin string) {
	t.Helper()
	var pulls sync.Map
	mux := http.NewServeMux()
	mux.HandleFunc("POST /repos/acme/store/pulls", func(w http.ResponseWriter, req *http.Request) {
		var p struct {
			Title, Head, Base string
			Draft             bool
		}
		err := json.NewDecoder(req.Body).Decode(&p)
		if err != nil || p.Base != "main" || !p.Draft || req.Header.Get("Authorization") != "Bearer simulated-token-0123456789" {
			t.Errorf("unexpected pull request %+v: %v", p, err)
		}
		reply := fmt.Sprintf(`{"html_url":"https://hub.invalid/pull/%s"}`, p.Title)
		if _, known := pulls.LoadOrStore("acme:"+p.Head, reply); known {
			http.Error(w, "A pull request already exists", http.StatusUnprocessableEntity)
			return
		}
		w.WriteHeader(status)
		fmt.Fprint(w, reply)
	})
	mux.HandleFunc("GET /repos/acme/store/pulls", func(w http.ResponseWriter, req *http.Request) {
		reply, _ := pulls.Load(req.FormValue("head"))
		fmt.Fprintf(w, "[%s]", reply)
	})
	hub := httptest.NewServer(mux)
	t.Cleanup(hub.Close)

	r = install(t, sim.Script{Default: sim.Play{Publish: true}, Plays: plays})
	var err error
	hosted := sim.Hosted{Owner: "acme", Name: "store", Bootstrap: "make deps", Verify: "make test"}
	r.repo, origin, err = sim.NewHostedRepo(t.TempDir(), hosted)
	r.check(err)
	r.env = []string{"GITHUB_API_URL=" + hub.URL}
	r.boot()
	r.create(object{})
	return r, origin
}

func TestPublishedFeaturesDoNotOverlap(t *testing.T) {
	t.Parallel()
	r, origin := publishing(t, http.StatusCreated)
	for _, id := range []string{"42", "43"} {
		r.contains(r.say("/skill:feature --autonomous "+id), "completed: https://hub.invalid/pull/"+id)
		changed := strings.Fields(r.git(origin, "diff", "--name-only", "main", "feature/"+id))
		r.equal(changed, fmt.Sprintf("[src/%s/api.md src/%[1]s/store.md src/%[1]s/ui.md]", id))
	}
	config := r.git(origin, "show", "main:.factory.json")
	r.contains(config, `"bootstrap":"make deps"`)
	r.contains(config, `"verify":"make test"`)
	r.equal(r.count(wasted), 0)

	r.openClone(origin)
	r.say(revision)
	r.equal(r.count(sim.Is(sim.SecondDriver, branch)), 1) // The feature's driver is still alive.
}

func TestARunBuildsOnAnotherWhereTheLocalTrunkIsAtItsHead(t *testing.T) {
	t.Parallel()
	change := sim.Edit{Path: "cart.txt", Old: "one", Text: "one more"}
	r, origin := publishingPlays(t, http.StatusCreated, map[string]sim.Play{
		"41": {Publish: true, Edits: []sim.Edit{change}},
		"42": {Publish: true, Edits: []sim.Edit{{Path: "cart.txt", Text: "one item\n"}, {Path: "old/spare.txt", Text: "spare\n"}}},
		"43": {Publish: true, Edits: []sim.Edit{change, {Path: "old/spare.txt", Delete: true}}},
	})
	r.contains(r.say("/skill:feature --autonomous 41"), "cart.txt: no such file")
	r.contains(r.say("/skill:feature --autonomous 42"), "completed")
	r.git(r.repo, "reset", "--hard", "feature/42")
	r.contains(r.say("/skill:feature --autonomous --base main 43"), "completed: https://hub.invalid/pull/43")
	changed := strings.Fields(r.git(origin, "diff", "--name-status", "feature/42...feature/43"))
	r.equal(changed, "[M cart.txt D old/spare.txt A src/43/api.md A src/43/store.md A src/43/ui.md]")
	r.equal(strings.TrimSpace(r.git(origin, "show", "feature/43:cart.txt")), "one more item")
}

func TestPublishingAgainFindsThePullRequest(t *testing.T) {
	t.Parallel()
	r, _ := publishing(t, http.StatusBadGateway)
	r.contains(r.say(request), "502 Bad Gateway")
	r.contains(r.say("go on"), "completed: https://hub.invalid/pull/42")
}

func TestPublishingHasNoDefaultAddress(t *testing.T) {
	t.Parallel()
	r := install(t, sim.Script{Default: sim.Play{Publish: true}})
	r.env = []string{"GITHUB_API_URL="}
	r.boot()
	r.create(object{})
	r.contains(r.say(request), "needs GITHUB_API_URL")
}
