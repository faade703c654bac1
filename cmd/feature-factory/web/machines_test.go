package web

import (
	"errors"
	"net/http"
	"strings"
	"testing"

	"feature-factory/mesh/wording"
	primesim "feature-factory/prime/agent/sim"
	"feature-factory/prime/desk"
	"feature-factory/prime/machines/machinestest"
	"feature-factory/prime/queue"
	"feature-factory/prime/run"
)

func TestOnlyAPoolHasAPageOfMachines(t *testing.T) {
	t.Parallel()
	r := newRig(t, primesim.Play{})
	if strings.Contains(r.request("/", nil).body, "/machines") {
		t.Error("one machine's page links to those of a pool")
	}
	r.want(r.request("/machines", nil), http.StatusNotFound, "docs/reference/pool.md")
	r.leave()
	r.want(r.request("/machines", nil), http.StatusServiceUnavailable, "needs the service")
}

func TestMachinesAreDrainedResumedAndForgottenOnThePage(t *testing.T) {
	t.Parallel()
	r, pool := newRig(t, primesim.Play{}), machinestest.New()
	r.leave()
	r.desk.Pool = pool
	r.comeBack()
	send := func(verb desk.Verb, name string) answer {
		return r.request("/machines", filled(form{Verb: verb, Run: name}))
	}

	r.want(r.request("/", nil), http.StatusOK, `<a href="/machines">2 of 3 machines ready</a>`)
	page := r.request("/machines", nil)
	r.want(page, http.StatusOK, "hub (front)", "$12.50 of $40.00", "payroll has no token", "Forget…", "cannot be undone")
	if n := strings.Count(page.body, `value="machine-forget"`); n != 1 {
		t.Errorf("%d machines can be forgotten, and only one is silent", n)
	}

	r.want(send(drainMachine, "mac-mini"), http.StatusOK, "mac-mini takes no more work", `id="machine-resume-mac-mini-0"`)
	r.want(send(resumeMachine, "mac-mini"), http.StatusOK, `id="machine-drain-mac-mini-0"`)
	r.want(send(forgetMachine, "mac-mini"), http.StatusUnprocessableEntity, "still heard from")
	r.want(send(forgetMachine, "attic"), http.StatusOK, "attic is forgotten", "2 of 2 machines ready")

	pool.SetDown(errors.New("connection refused"))
	r.want(r.request("/machines", nil), http.StatusOK, "may be old: connection refused", "mac-mini")
}

func TestThePagesShowARunOnASilentMachine(t *testing.T) {
	t.Parallel()
	v := desk.View{ID: "ff-00000001", State: run.Working, Repo: "shop", Machine: "attic", Silent: true, Sandbox: "/state/a"}
	overview := desk.Overview{Load: queue.Load{PoolDown: "connection refused"}, Needs: []desk.Need{{View: v}}}
	first := home{Overview: overview, Things: 2, Plot: plot{Bars: []bar{{}}}}
	s := newLoneServer(t)
	for _, tt := range []struct {
		template string
		body     any
		want     []string
	}{
		{"home.html", first, []string{"shop on attic (silent)", "Its machine is silent", "machine forget attic", "connection refused"}},
		{"run.html", runPage{Run: wording.Mesh.View(v)}, []string{"attic (silent)", "machine forget attic", "</code> on attic"}},
	} {
		var out strings.Builder
		must(t, s.templates.ExecuteTemplate(&out, tt.template, &page{content: content{Body: tt.body}}))
		for _, part := range tt.want {
			if !strings.Contains(out.String(), part) {
				t.Errorf("%s lacks %q", tt.template, part)
			}
		}
	}
}
