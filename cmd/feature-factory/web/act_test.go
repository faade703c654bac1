package web

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"

	"feature-factory/cmd/feature-factory/control"
	primesim "feature-factory/prime/agent/sim"
	"feature-factory/prime/desk"
	"feature-factory/prime/run"
)

// timeline returns the timeline of a run's page.
func (r *rig) timeline(id string) answer {
	page := r.request("/runs/"+id, nil)
	_, page.body, _ = strings.Cut(page.body, `<ol class="timeline"`)
	page.body, _, _ = strings.Cut(page.body, "</ol>")
	return page
}

func TestTheTimelineSaysWhoDidWhatAndWhy(t *testing.T) {
	t.Parallel()
	r := newRig(t, primesim.Play{Mishaps: []primesim.Mishap{
		{At: "story", Kind: primesim.Question, Text: "Before or after tax?"},
		{At: "merge-api", Kind: primesim.Hold},
	}})
	id := r.await(r.start("--gated 42"), showing(1)).ID
	_, secret, _ := strings.Cut(primesim.Env()[0], "=")
	r.do(desk.Command{Verb: desk.Steer, Run: id, Text: "After <tax>, with " + secret})
	r.await(id, showing(2))
	r.do(desk.Command{Verb: desk.Changes, Run: id, Text: "Shorter"})
	r.await(r.do(desk.Command{Verb: desk.Cancel, Run: id, Text: "Wrong approach"}).Runs[0].ID, ended)
	fresh := r.do(desk.Command{Verb: desk.Retry, Run: id, Text: "Keep the old endpoint"}).Runs[0].ID

	r.want(r.timeline(id), 200,
		"its question was answered by the operator<small>After &lt;tax&gt;, with [redacted]",
		"changes at the story gate, by the operator<small>Shorter",
		"ended: cancelled<small>by the operator: Wrong approach",
		"retried by the operator, as "+link("/runs/"+fresh, fresh)+"<small>Keep the old endpoint")
	r.wantEvents(id, run.EventSteered, 0)
	r.want(r.timeline(fresh), 200, "asked, to retry "+link("/runs/"+id, id))
	r.want(r.request("/runs/"+id+"/report", nil), 200, "(Keep the old endpoint)", link("/runs/"+fresh, "the page of "+fresh))
}

func TestATimelineHidesASecretThatOnlyTheRetryHas(t *testing.T) {
	t.Parallel()
	r := newRig(t, primesim.Play{})
	id := r.await(r.start("--gated 42"), showing(1)).ID
	r.await(r.do(desk.Command{Verb: desk.Cancel, Run: id}).Runs[0].ID, ended)
	const secret = "plum-quince-4471-medlar"
	shell := desk.Caller{Role: desk.Operator, Env: append(primesim.Env(), "PATH="+os.Getenv("PATH"), "SHOP_API_KEY="+secret)}
	r.do(desk.Command{Verb: desk.Pause}) // The retry never launches.
	reply, err := r.desk.Do(t.Context(), shell, desk.Command{Verb: desk.Retry, Run: id, Text: "The key is now " + secret})
	must(t, err)
	fresh := reply.Runs[0].ID
	r.want(r.timeline(id), 200, "The key is now [redacted]")
	r.await(r.do(desk.Command{Verb: desk.Cancel, Run: fresh}).Runs[0].ID, ended)
	r.want(r.timeline(id), 200, "The key is now [redacted]")
	r.want(r.request("/runs/"+fresh+"/report", nil), 200, "The key is now [redacted]")
}

func TestABatchKeepsEachRefusalInItsForm(t *testing.T) {
	t.Parallel()
	r := newRig(t, holding)
	// These tickets are then refused in any other mode, in words that name their runs' states.
	r.await(r.start("--gated 7"), showing(1))
	r.await(r.start("--gated 8"), showing(1))
	refused := filled(form{Verb: desk.Start}, "text", "#7 #8")
	r.want(r.request("/", refused), 422, "#7 would be refused: ", "#8 would be refused: ")

	mixed := filled(form{Verb: desk.Start}, "text", "#41 #7 #8")
	mixed.Set("sure", regexp.MustCompile(`name="sure" value="(\w+)"`).FindStringSubmatch(r.request("/", mixed).body)[1])
	page := r.request("/", mixed)
	r.want(page, 422, "<span>batch: 1 of 3 references have a run</span>")
	_, page.body, _ = strings.Cut(page.body, `<form id="start-all-0"`)
	r.want(page, 422, ">#41 #7 #8</textarea>", "#7 refused: ", "#8 refused: ")
}

func TestAStartHasTheCauseIfItsPageCannotBeBuilt(t *testing.T) {
	t.Parallel()
	r := newRig(t, holding)
	broken := func(*http.Request, *control.Client, *page) error { return errors.New("config.yaml is broken") }
	values := filled(form{Verb: desk.Start}, "text", "Add gift cards")
	req := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", strings.NewReader(values.Encode()))
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	got := httptest.NewRecorder()
	r.server.act(broken)(got, req)
	r.want(answer{status: got.Code, body: got.Body.String()}, 503,
		">Nothing was done: config.yaml is broken</p>", ">Add gift cards</textarea>")
}

func TestUndoingUrgentGivesTheOldPlaceBack(t *testing.T) {
	t.Parallel()
	r := newRig(t, holding)
	r.do(desk.Command{Verb: desk.Pause})
	ids := []string{r.start("41"), r.start("42"), r.start("43")}
	undo := form{Verb: desk.Urgent, Run: ids[1], Undo: true}
	r.want(r.request("/", filled(form{Verb: desk.Urgent, Run: ids[1]})), 200, "queued: place 1;", `<form id="`+undo.ID())
	r.want(r.request("/", filled(undo, "undo", "true")), 200, "queued: place 2;")
	r.want(r.timeline(ids[1]), 200, "given its old place in the queue by the operator")
}

func TestAResumeNamesTheCapAndCanRaiseIt(t *testing.T) {
	t.Parallel()
	r := newRig(t, primesim.Play{Mishaps: []primesim.Mishap{{At: "merge-api", Kind: primesim.Hold, Times: primesim.Forever}}})
	id := r.await(r.start("--max-turns 4 42"), ended).ID
	path, resume := "/runs/"+id, form{Verb: desk.Resume, Run: id}
	r.want(r.request(path, nil), 200, "It stopped because it has used its 4 turns", `name="max-turns" value="" placeholder="4"`)
	r.want(r.request(path, filled(resume, "max-turns", "5M")), 422, "above the profile", `value="5M"`)
	r.want(r.request(path, filled(resume, "max-turns", "90 ")), 200, "it has a new budget")
	if got := r.await(id, held).Budget; got.Turns != 90 || got.Cost != 100 {
		t.Errorf("its budget is %+v", got)
	}
}

func TestARefusalLinksToTheFormThatItAdvises(t *testing.T) {
	t.Parallel()
	r := newRig(t, holding)
	r.do(desk.Command{Verb: desk.Pause})
	id, other := r.start("41"), r.start("42")
	path := "/runs/" + id
	r.want(r.request(path, filled(form{Verb: desk.Steer, Run: id}, "text", other+" has the format")), 200, "steered: ")
	r.await(r.do(desk.Command{Verb: desk.Cancel, Run: id}).Runs[0].ID, ended)

	late := filled(form{Verb: desk.Steer, Run: id}, "text", "Use v2")
	r.want(r.request(path, late), 422, link(path+"?open=resume", "Resume "+id))
	r.want(r.request(path+"?open=resume&text=Mend+it", nil), 200, `name="action" open>`, ">Mend it</textarea>")
	for _, page := range []string{"/", path, path + "/report", "/runs/" + other, "/runs/ff-00000000"} {
		if advice := regexp.MustCompile("`.*|feature-factory [a-z].*").FindString(r.request(page, nil).body); advice != "" {
			t.Errorf("%s has %s", page, advice)
		}
	}
}
