package e2e

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/mark3labs/mcp-go/mcp"

	"feature-factory/cmd/feature-factory/control"
	"feature-factory/cmd/feature-factory/e2e/rig"
	primesim "feature-factory/prime/agent/sim"
	"feature-factory/prime/desk"
	"feature-factory/prime/offline"
	"feature-factory/prime/supervisor"
)

// rigMeeting returns a machine on which every run meets these mishaps.
func rigMeeting(t *testing.T, mishaps ...primesim.Mishap) *rig.Rig {
	t.Helper()
	return rig.New(t, primesim.Script{Default: primesim.Play{Mishaps: mishaps}})
}

var holdInBuild = primesim.Mishap{At: "build-api", Kind: primesim.Hold}

// startHeld starts the run 42, and returns once the service has seen it reach holdInBuild.
func (c *mcpClient) startHeld() toolResult {
	c.tb.Helper()
	id := c.call("start_run", toolArgs{"request": "#42"}).ID
	c.follow(id, 0, func(out toolResult) bool { return len(out.Slices) > 0 && out.Slices[0].Status == "merged" })
	// A run can be newer than the cursor that comes with it, so this fetches the newest cursor.
	return c.call("wait_run", toolArgs{"run": id, "timeout": 0})
}

func TestMCPDescribesItsToolsWithoutAService(t *testing.T) {
	t.Parallel()
	r := rigMeeting(t)
	type summary struct {
		Required              []string
		ReadOnly, Destructive bool
	}
	got := map[string]summary{}
	for name, tool := range connectMCP(r).tools {
		a := tool.Annotations
		got[name] = summary{Required: tool.InputSchema.Required, ReadOnly: *a.ReadOnlyHint, Destructive: *a.DestructiveHint}
		if tool.OutputSchema.Type != "object" || tool.InputSchema.AdditionalProperties != false {
			t.Errorf("%s has the schemas %+v and %+v", name, tool.InputSchema, tool.OutputSchema)
		}
	}
	want := map[string]summary{
		"start_run":      {}, // It needs either request or label.
		"get_run":        {Required: []string{"run"}, ReadOnly: true},
		"wait_run":       {Required: []string{"run"}, ReadOnly: true},
		"list_runs":      {ReadOnly: true},
		"cancel_run":     {Required: []string{"run"}, Destructive: true},
		"steer_run":      {Required: []string{"run", "text"}},
		"resume_run":     {Required: []string{"run"}},
		"answer_gate":    {Required: []string{"run", "decision"}, Destructive: true},
		"revise_run":     {Required: []string{"run", "text"}},
		"retry_run":      {Required: []string{"run"}},
		"prioritize_run": {Required: []string{"run"}},
		"pause_queue":    {},
		"get_diff":       {Required: []string{"run"}, ReadOnly: true},
		"get_digest":     {ReadOnly: true},
		"get_stats":      {ReadOnly: true},
		"clean_runs":     {Destructive: true},
	}
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("the tools (-want +got):\n%s", diff)
	}
	r.WantNoService()
}

func TestMCPTakesAGatedRunToItsPullRequest(t *testing.T) {
	t.Parallel()
	for _, protocol := range []string{mcp.ProtocolVersion20251125, mcp.ProtocolVersion20260728} {
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			c := newMCPClient(rigMeeting(t), protocol)
			out := c.call("start_run", toolArgs{
				"request": "Export orders as CSV", "mode": "gated", "max_cost": 2.5, "max_tokens": "2M", "timeout": "90m",
			})
			b := out.Budget
			if out.Repo != "shop" || out.Mode != "gated" || b.Cost != 2.5 || b.Tokens != 2e6 || b.Seconds != 5400 {
				t.Fatalf("started %+v", out.Run)
			}
			id := out.ID
			seq := 0
			for i, gate := range []string{"story", "story", "brief", "pre_pr"} {
				out = c.follow(id, out.Cursor, func(out toolResult) bool { return out.Wait != nil && out.Wait.Seq > seq })
				if out.Wait.Gate != gate || !strings.Contains(out.text, fmt.Sprint("seq ", out.Wait.Seq)) {
					t.Fatalf("want the %s gate, got: %s", gate, out.text)
				}
				checkOpenGate(t, c, out)
				if seq > 0 && !c.try("answer_gate", toolArgs{"run": id, "decision": "approve", "seq": seq}, nil).failed {
					t.Fatal("an answer to an earlier showing was taken")
				}
				seq = out.Wait.Seq
				answer := toolArgs{"run": id, "decision": "Approve", "gate": gate, "seq": seq}
				if i == 0 {
					answer["decision"] = "changes"
					answer["text"] = "admins only"
				}
				c.call("answer_gate", answer)
			}
			out = c.follow(id, out.Cursor, toolResult.ended)
			if out.Outcome != "completed" || out.PRURL == "" || !strings.Contains(out.text, out.PRURL) {
				t.Fatalf("ended with: %s", out.text)
			}
			if report, err := c.read(out.links[0]); err != nil || !strings.Contains(report, "changes at the story gate") {
				t.Errorf("the report is %q, %v", report, err)
			}
			again := c.call("start_run", toolArgs{"request": "Export orders as CSV", "mode": "gated"})
			if again.PRURL != out.PRURL || again.Tickets[0].Admission != "existing" {
				t.Errorf("the same request again gives: %s", again.text)
			}
		})
	}
}

func checkOpenGate(t *testing.T, c *mcpClient, out toolResult) {
	t.Helper()
	if now := c.call("wait_run", toolArgs{"run": out.ID}); now.TimedOut || now.Wait == nil {
		t.Errorf("a wait without a cursor overlooks the gate: %s", now.text)
	}
	listed, err := c.ListResources(rig.Context(t), mcp.ListResourcesRequest{})
	rig.Must(t, err)
	var uris []string
	for _, resource := range listed.Resources {
		uris = append(uris, resource.URI)
		if text, err := c.read(resource.URI); text == "" {
			t.Errorf("%s is empty: %v", resource.URI, err)
		}
	}
	if len(uris) < 2 || !slices.Equal(uris, out.links) {
		t.Errorf("the resources are %q and the links %q", uris, out.links)
	}
	for _, name := range []string{"run.json", "../../README.md"} {
		text, err := c.read("feature-factory://runs/" + out.ID + "/gate/" + name)
		if err == nil || !strings.Contains(err.Error(), "has no artifact") {
			t.Errorf("%s is no artifact, and reads as %q, %v", name, text, err)
		}
	}
}

func TestMCPRefusesBadCallsAndStartsNothing(t *testing.T) {
	t.Parallel()
	c := connectMCP(rigMeeting(t))
	for _, call := range []struct {
		tool string
		args toolArgs
		want string
	}{
		{"start_run", nil, "request is missing"},
		{"start_run", toolArgs{"request": "#42", "gated": true}, "start_run takes: request, mode"},
		{"start_run", toolArgs{"request": "#42", "repo": "nowhere"}, "there is no repository"},
		{"get_run", toolArgs{"run": "ff-00000000"}, "there is no run"},
		{"wait_run", toolArgs{"run": "ff-00000000"}, "there is no run"},
		{"steer_run", toolArgs{"run": "all", "text": "hurry"}, "there is no run"},
		{"resume_run", toolArgs{"run": "all"}, "the queue is not held"},
	} {
		out := c.try(call.tool, call.args, nil)
		if !out.failed || !strings.HasPrefix(out.text, "refused: ") || !strings.Contains(out.text, call.want) {
			t.Errorf("%s %v gives %q, want %q", call.tool, call.args, out.text, call.want)
		}
	}
	for tool, args := range map[string]toolArgs{"list_runs": nil, "cancel_run": {"run": "all"}} {
		if out := c.call(tool, args); out.Runs == nil || len(out.Runs) > 0 {
			t.Errorf("%s gives the runs %#v, want an empty array", tool, out.Runs)
		}
	}
}

func TestMCPReportsEveryTicketOfABatch(t *testing.T) {
	t.Parallel()
	c := connectMCP(rigMeeting(t, holdInBuild))
	var request string
	for i := range 50 {
		request += fmt.Sprintf("#%d ", i+1)
	}
	out := c.call("start_run", toolArgs{"request": request})
	if len(out.Runs) != 50 || len(out.Tickets) != 50 || out.ID != "" {
		t.Fatalf("got %d runs, %d tickets and the id %q", len(out.Runs), len(out.Tickets), out.ID)
	}
	for _, v := range out.Runs {
		if !strings.Contains(out.text, v.ID) {
			t.Errorf("the text leaves out %s", v.FactoryID)
		}
	}
	if got := c.call("list_runs", toolArgs{"limit": 40}).Runs; len(got) != 40 {
		t.Errorf("listed %d runs, want 40", len(got))
	}
	if got := c.call("cancel_run", toolArgs{"run": " ALL"}).Runs; len(got) != 50 {
		t.Errorf("cancelled %d runs, want 50", len(got))
	}
}

func TestMCPWaitsBlockNothingAndSleepThroughNotes(t *testing.T) {
	t.Parallel()
	c := connectMCP(rigMeeting(t, holdInBuild))
	held := c.startHeld()
	results := c.openWaits(10, toolArgs{"run": "#42"})

	c.call("steer_run", toolArgs{"run": held.ID, "text": "use the Money type"})
	noted := c.call("wait_run", toolArgs{"run": held.ID, "cursor": held.Cursor, "timeout": 0.2})
	if !noted.TimedOut || len(noted.Events) != 1 || noted.Cursor <= held.Cursor {
		t.Errorf("a note should be reported, and end no wait: %s", noted.text)
	}
	if got := c.call("list_runs", nil).Runs; len(got) != 1 || got[0].State != "working" {
		t.Errorf("listed %+v", got)
	}
	c.call("cancel_run", toolArgs{"run": held.ID})
	for _, out := range results() {
		if out.Outcome != "cancelled" || out.TimedOut {
			t.Errorf("a wait ended with: %s", out.text)
		}
	}
}

func TestMCPRefusesAWaitThatWouldBlockOtherCalls(t *testing.T) {
	t.Parallel()
	c := connectMCP(rigMeeting(t, holdInBuild))
	id := c.startHeld().ID
	results := c.openWaits(90, toolArgs{"run": id})
	if out := c.try("wait_run", toolArgs{"run": id}, nil); !out.failed || !strings.Contains(out.text, "list_runs") {
		t.Errorf("one wait too many gives: %s", out.text)
	}
	c.call("cancel_run", toolArgs{"run": id})
	results()
}

func TestMCPCursorMissesNothingAcrossAResume(t *testing.T) {
	t.Parallel()
	c := connectMCP(rigMeeting(t, primesim.Mishap{At: "build-api", Kind: primesim.Park}))
	parked := c.follow(c.call("start_run", toolArgs{"request": "42"}).ID, 0, toolResult.ended)
	if parked.Outcome != "needs-human" || !parked.Resumable {
		t.Fatalf("ended with: %s", parked.text)
	}
	c.call("resume_run", toolArgs{"run": "42", "text": "the token is fixed"})
	done := c.follow(parked.ID, parked.Cursor, toolResult.ended)
	whole := c.call("wait_run", toolArgs{"run": parked.ID, "cursor": 0})
	if diff := cmp.Diff(whole.Events, slices.Concat(parked.Events, done.Events)); diff != "" || done.Outcome != "completed" {
		t.Errorf("ended %s; events (-timeline +waits):\n%s", done.Outcome, diff)
	}
}

func TestMCPClientsShareOneServiceAndLeaveItWorking(t *testing.T) {
	t.Parallel()
	r := rigMeeting(t, holdInBuild)
	clients := make([]*mcpClient, 4)
	for i := range clients {
		clients[i] = connectMCP(r)
	}
	outs := make([]toolResult, len(clients))
	var calls sync.WaitGroup
	for i, c := range clients {
		calls.Go(func() { outs[i] = c.try("start_run", toolArgs{"request": "#42"}, nil) })
	}
	calls.Wait()
	admissions := map[ticket]int{}
	for _, out := range outs {
		if out.failed {
			t.Fatal(out.text)
		}
		admissions[out.Tickets[0]]++
	}
	id := outs[0].ID
	want := map[ticket]int{{Run: id, Admission: "created"}: 1, {Run: id, Admission: "joined"}: 3}
	if !maps.Equal(admissions, want) {
		t.Errorf("got %v, want %v", admissions, want)
	}

	before := r.Info().PID
	rig.Must(t, clients[0].process.Process.Kill())
	for _, c := range clients[1:] {
		rig.Must(t, c.Close())
	}
	r.Release("42")
	if out := connectMCP(r).follow(id, 0, toolResult.ended); out.Outcome != "completed" {
		t.Errorf("ended with: %s", out.text)
	}
	if after := r.Info().PID; after != before {
		t.Errorf("the service was %d, and is %d", before, after)
	}
}

func TestMCPWaitOutlivesTheService(t *testing.T) {
	t.Parallel()
	for _, sig := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		t.Run(sig.String(), func(t *testing.T) {
			t.Parallel()
			r := rigMeeting(t, holdInBuild)
			first := r.Serve()
			c := connectMCP(r)
			held := c.startHeld()
			results := c.openWaits(1, toolArgs{"run": held.ID, "cursor": held.Cursor})
			first.Signal(sig)
			r.Release("42")
			out := results()[0]
			if out.failed || len(out.Events) == 0 {
				t.Fatalf("the wait ended with: %s", out.text)
			}
			if out := c.follow(held.ID, out.Cursor, toolResult.ended); out.Outcome != "completed" {
				t.Errorf("ended with: %s", out.text)
			}
		})
	}
}

func TestMCPNamesBothVersionsInAMismatch(t *testing.T) {
	t.Parallel()
	r := rigMeeting(t)
	rig.Must(t, r.Paths.Prepare())
	l, err := control.Listen(r.Paths.Control())
	rig.Must(t, err)
	var cfg supervisor.Config
	cfg.Settings.Dir = r.Paths.StateDir()
	state, err := offline.Open(t.Context(), cfg)
	rig.Must(t, err)
	t.Cleanup(func() { rig.Must(t, state.Close()) })
	other := desk.Offline(state, control.ErrNoService)
	served := make(chan error)
	go func() { served <- control.Serve(t.Context(), l, func() desk.Desk { return other }, "0.0.1") }()
	t.Cleanup(func() { rig.Must(t, <-served) }) // It must stop before the rig kills the service's pid, which is ours.

	out := connectMCP(r).try("start_run", toolArgs{"request": "#42"}, nil)
	for _, want := range []string{"feature-factory 0.0.1", rig.Version, "feature-factory service stop"} {
		if !out.failed || !strings.Contains(out.text, want) {
			t.Errorf("%q lacks %q", out.text, want)
		}
	}
}

func TestMCPSendsNoLinksToAClientFromBeforeThem(t *testing.T) {
	t.Parallel()
	out := newMCPClient(rigMeeting(t), mcp.ProtocolVersion20241105).call("start_run", toolArgs{"request": "#42"})
	if len(out.links) > 0 || !strings.HasPrefix(out.text, out.ID) {
		t.Errorf("got %q with the links %q", out.text, out.links)
	}
}

func TestMCPDoesNotAnswerACancelledWait(t *testing.T) {
	t.Parallel()
	r := rigMeeting(t, holdInBuild)
	connectMCP(r).startHeld()
	cmd := r.Command("mcp")
	const (
		wait   = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"wait_run","arguments":{"run":"42"}}}`
		cancel = `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`
	)
	cmd.Stdin = strings.NewReader(wait + "\n" + cancel + "\n")
	if out, err := cmd.CombinedOutput(); err != nil || len(out) > 0 {
		t.Errorf("answered %q, %v", out, err)
	}
}

func TestMCPAnswersACommandThatEndsItsInput(t *testing.T) {
	t.Parallel()
	r := rigMeeting(t)
	cmd := r.Command("mcp")
	const start = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"start_run","arguments":{"request":"#42"}}}`
	cmd.Stdin = strings.NewReader("not JSON\r\n" + start)
	out, err := cmd.Output()
	rig.Must(t, err)
	if !strings.Contains(string(out), "Parse error") || !strings.Contains(string(out), r.Status("42").ID) {
		t.Errorf("answered: %s", out)
	}
}
