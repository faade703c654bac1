package mcpserver

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/spf13/pflag"

	"feature-factory/cmd/feature-factory/control"
	"feature-factory/prime/desk"
	"feature-factory/prime/run"
	"feature-factory/profiles"
)

func request(t *testing.T, name, args string) (req mcp.CallToolRequest) {
	t.Helper()
	if err := json.Unmarshal([]byte(`{"name":"`+name+`","arguments":`+args+`}`), &req.Params); err != nil {
		t.Fatal(err)
	}
	return req
}

func bound(t *testing.T, name, text string) arguments {
	t.Helper()
	args, err := bind(new(door).tools()[name].params, request(t, name, text))
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return args
}

func TestStartReadsOptions(t *testing.T) {
	t.Parallel()
	for args, want := range map[string]run.Options{
		`{"request":"Add tags","repo":null,"base":"","again":false}`: {},
		`{"request":"\ufeff Add tags\r\n","mode":" Gated"}`:          {Mode: profiles.Gated},
		`{"request":"run: --gated Add tags","max_tokens":"1.5M"}`: {
			Mode: profiles.Gated, Budget: profiles.Budget{Tokens: 1.5e6},
		},
		`{"request":"Add tags","max_turns":"30","max_cost":"$10.50"}`: {Budget: profiles.Budget{Turns: 30, Cost: 10.5}},
		`{"request":"Add tags","repo":"shop","profile":"quick","base":"dev","mode":"headless","max_retries":2,"max_turns":3,
		  "max_continuations":4,"max_tokens":2e6,"timeout":"2 hours","max_cost":0.5,"again":true}`: {
			Repo: "shop", Profile: "quick", Base: "dev", Mode: profiles.Headless, MaxRetries: 2, Again: true,
			Budget: profiles.Budget{Turns: 3, Continuations: 4, Tokens: 2e6, Time: 2 * time.Hour, Cost: 0.5},
		},
	} {
		req, err := readStart(bound(t, "start_run", args))
		if diff := cmp.Diff(desk.Command{Verb: desk.Start, Text: "Add tags", Options: want}, req); diff != "" || err != nil {
			t.Errorf("%s: %v (-want +got):\n%s", args, err, diff)
		}
	}
}

func TestArgumentsWithOneReadingAreTaken(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ tool, args, name, want string }{
		{"start_run", `{"request":43}`, "request", "43"},
		{"start_run", `"{\"request\":43}"`, "request", "43"},
		{"start_run", `{"request":"Show \ufffd as a box"}`, "request", "Show \ufffd as a box"},
		{"start_run", `{"request":43,"base":2024}`, "base", "2024"},
		{"start_run", `{"request":43,"again":"true"}`, "again", "true"},
		{"start_run", `{"request":43,"again":1}`, "again", "true"},
		{"start_run", `{"request":43,"again":"False"}`, "again", ""},
		{"start_run", `{"request":43,"again":""}`, "again", ""},
		{"get_run", `{"run":43}`, "run", "43"},
		{"list_runs", `null`, "limit", ""},
	} {
		if got := bound(t, c.tool, c.args).values[c.name]; got != c.want {
			t.Errorf("%s: %s is %q, want %q", c.args, c.name, got, c.want)
		}
	}
}

func TestStartOffersEveryOptionOfAnAsk(t *testing.T) {
	t.Parallel()
	offered := []string{"notify"} // An MCP client has no peer to notify.
	for _, p := range startParams(desk.Verbs[0]) {
		offered = append(append(offered, strings.ReplaceAll(p.name, "_", "-")), p.choices...)
	}
	desk.Flags(new(run.Options)).VisitAll(func(f *pflag.Flag) {
		if !slices.Contains(offered, f.Name) {
			t.Errorf("start_run lacks --%s", f.Name)
		}
	})
}

// The door has no service here, so a call that got through would panic.
func TestBadArgumentsNeverReachTheService(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ tool, args, want string }{
		{"start_run", `{"request":" "}`, "request is missing"},
		{"start_run", `{"request":1.10}`, "request must be a JSON string"},
		{"start_run", `{"request":true}`, "request must be a JSON string"},
		{"start_run", `"#42"`, "not a JSON object"},
		{"start_run", `{"request":"#42","again":2}`, "again must be a JSON boolean"},
		{"start_run", `{"request":"#42","timeout":90}`, "with a unit"},
		{"start_run", "{\"request\":\"Add a caf\xe9\"}", "not UTF-8"},
		{"steer_run", "{\"run\":42,\"text\":\"caf\xe9\"}", "not UTF-8"},
		{"answer_gate", "{\"run\":42,\"decision\":\"changes\",\"text\":\"caf\xe9\"}", "not UTF-8"},
		{"start_run", `["#42"]`, "not a JSON object"},
		{"start_run", `{"request":"#42","max-cost":5}`, `unknown argument "max-cost"`},
		{"start_run", `{"request":"#42","max_cost":0}`, "max_cost: "},
		{"start_run", `{"request":"#42","max_cost":false}`, "max_cost must be a JSON number"},
		{"start_run", `{"request":"#42","max_turns":1.5}`, "max_turns: "},
		{"start_run", `{"request":"#42","max_tokens":{"n":1}}`, "max_tokens must be"},
		{"start_run", `{"request":"#42","timeout":"90"}`, "with a unit"},
		{"start_run", `{"request":"#42","again":"no"}`, "again must be a JSON boolean"},
		{"start_run", `{"request":"#42","mode":"careful"}`, "autonomous, gated, headless"},
		{"start_run", `{"request":"--autonomous #42","mode":"gated"}`, "conflicts"},
		{"start_run", `{"request":"Add tags --gated"}`, "comes after the text"},
		{"start_run", `{"request":"` + strings.Repeat("x", run.MaxText+1) + `"}`, "the limit is"},
		{"cancel_run", `{}`, "run is missing"},
		{"list_runs", `{"limit":0}`, "limit cannot be"},
		{"list_runs", `{"outcome":"stuck"}`, "completed, partial"},
		{"list_runs", `{"since":"March"}`, "8h, 2d"},
		{"wait_run", `{"run":"42","cursor":-1}`, "cursor cannot be"},
		{"wait_run", `{"run":"42","timeout":"NaN"}`, "timeout cannot be"},
		{"answer_gate", `{"run":"42","decision":"cancel"}`, "approve, changes, stop"},
		{"answer_gate", `{"run":"42","decision":"approve","seq":0}`, "seq cannot be"},
	} {
		result, err := new(door).tools()[c.tool].handle(t.Context(), request(t, c.tool, c.args))
		if err != nil {
			t.Fatal(err)
		}
		if text := mcp.GetTextFromContent(result.Content[0]); !result.IsError || !strings.Contains(text, c.want) {
			t.Errorf("%s %.80s gives %q, want %q", c.tool, c.args, text, c.want)
		}
	}
}

func TestApprovalMayCarryCourtesies(t *testing.T) {
	t.Parallel()
	const args = `{"run":"42","decision":"APPROVE","text":"Looks good, thanks!","gate":"Brief","seq":2}`
	req, err := readAnswer(bound(t, "answer_gate", args))
	if err != nil || req.Verb != desk.Approve || req.Gate != "brief" || req.Seq != 2 {
		t.Errorf("got %+v, %v", req, err)
	}
}

func TestWaitIsNeverLongerThanClientsAllow(t *testing.T) {
	t.Parallel()
	for value, want := range map[string]time.Duration{
		"": usualWait, "0": 0, "1.5": 1500 * time.Millisecond, "30s": 30 * time.Second, "1e300": longestWait, "2h": longestWait,
	} {
		if got, err := readTimeout(value, longestWait); got != want || err != nil {
			t.Errorf("%q reads as %v, %v; want %v", value, got, err, want)
		}
	}
}

func TestTheListOfToolsIsShort(t *testing.T) {
	t.Parallel()
	d := &door{service: &control.Client{}}
	list, err := json.Marshal(d.server().HandleMessage(t.Context(), []byte(`{"jsonrpc":"2.0","id":1,"method":"tools/list"}`)))
	if n := strings.Count(string(list), `"outputSchema"`); err != nil || n != len(d.tools())-len(poolTools) || len(list) > 17_000 {
		t.Errorf("%d bytes for %d tools: %v", len(list), n, err)
	}
	t.Logf("%d bytes", len(list))
}
