package agent

import (
	"encoding/json"
	"strings"
	"testing"
	"time"
)

// replaying returns a client whose daemon plays a recording of Prime 0.8: each
// command gets the next recorded answer of its type, after the events before it.
func replaying(t *testing.T, name string) *Client {
	t.Helper()
	type received struct{ text, Type, ID, Command string }
	var lines []received
	for text := range strings.Lines(read(t, "testdata/"+name+".jsonl")) {
		var r struct {
			Dir  string
			Line json.RawMessage
		}
		check(t, json.Unmarshal([]byte(text), &r))
		if r.Dir == "recv" {
			l := received{text: string(r.Line) + "\n"}
			check(t, json.Unmarshal(r.Line, &l))
			lines = append(lines, l)
		}
	}
	hello := greeting
	if lines[0].Type == "daemon_hello" {
		hello = lines[0].text
	}
	return connect(t, hello, func(r request) string {
		var out strings.Builder
		for i, l := range lines {
			if l.Type == "response" && l.Command == r.Command["type"] {
				lines = lines[i+1:]
				return out.String() + strings.Replace(l.text, quote(l.ID), `"$ID"`, 1)
			}
			out.WriteString(l.text)
		}
		return hangUp
	})
}

func TestRecordedRun(t *testing.T) {
	t.Parallel()
	c, ctx := replaying(t, "happy-path"), t.Context()
	equal(t, c.Hello.AppVersion, "0.8.0")
	equal(t, c.Hello.Protocol.Version, 7)
	s, err := c.Create(ctx, SessionConfig{Dir: "."})
	check(t, err)
	if s.ActiveID != "d9a50a9d9ef0" || s.ID == "" || s.Model != "scripted/m2" || s.Busy || s.WorkerPID == 0 {
		t.Errorf("created %+v", s)
	}
	skill, found, err := c.Skill(ctx, s.ActiveID, "feature")
	check(t, err)
	equal(t, skill, "/repo/skills/feature/SKILL.md")
	equal(t, found, true)
	check(t, c.Prompt(ctx, s.ActiveID, "/skill:feature 42"))
	for _, busy := range []bool{true, false} {
		s, err = c.State(ctx, s.ActiveID)
		check(t, err)
		equal(t, s.Busy, busy)
	}
}

func TestRecordedMissingSkill(t *testing.T) {
	t.Parallel()
	_, found, err := replaying(t, "missing-skill").Skill(t.Context(), "a", "feature")
	check(t, err)
	equal(t, found, false)
}

func TestRecordedUsage(t *testing.T) {
	t.Parallel()
	usage, err := replaying(t, "children").Usage(t.Context(), "a")
	check(t, err)
	equal(t, usage, Usage{Tokens: 3150, TotalTokens: 4200, Cost: 0.015})
}

func TestRecordedStop(t *testing.T) {
	t.Parallel()
	c, ctx := replaying(t, "stop"), t.Context()
	check(t, c.Abort(ctx, "a"))
	check(t, c.Kill(ctx, "a"))
	check(t, c.Kill(ctx, "a"))
	check(t, c.Shutdown(ctx))
	wantMention(t, c.Abort(ctx, "a"), "closed")
}

func TestRecordedWorkerCrash(t *testing.T) {
	t.Parallel()
	c := replaying(t, "worker-killed")
	for _, want := range []error{ErrWorkerRecovering, ErrWorkerFailed} {
		_, err := c.State(t.Context(), "a")
		wantErr(t, err, want)
	}
}

func TestRecordedRejectedKey(t *testing.T) {
	t.Parallel()
	c := replaying(t, "provider-error")
	check(t, c.Prompt(t.Context(), "a", "go"))
	err := c.Prompt(t.Context(), "a", "again")
	equal(t, err != nil && CauseOf(err) == BadKey, true)
}

func TestCommandsOnTheWire(t *testing.T) {
	t.Parallel()
	var got map[string]any
	c := connect(t, greeting, func(r request) string {
		got = r.Command
		delete(got, "id")
		return success(`{"id":"a"}`)
	})
	sent := func(command string) {
		t.Helper()
		var want map[string]any
		check(t, json.Unmarshal([]byte(command), &want))
		equal(t, got, want)
	}

	_, err := c.Create(t.Context(), SessionConfig{
		Name: "run", File: "/s.jsonl", Dir: "/", Model: "router/org/m", Thinking: "high",
		Skills: []string{"/SKILL.md"}, Env: []string{"A=old", "A=b=c", "junk"}, Limits: Limits{1, 2, 3, time.Minute},
	})
	check(t, err)
	sent(`{"type":"create","lifecycle":"resident","name":"run","sessionPath":"/s.jsonl","launchEnv":{"A":"b=c"},
		"config":{"cwd":"/","provider":"router","model":"org/m","thinking":"high","skills":["/SKILL.md"],"autonomous":
		{"enabled":true,"maxTurns":1,"maxContinuations":2,"maxTokens":3,"timeoutMs":60000,"gates":{"commands":["true"]}}}}`)

	_, err = c.Create(t.Context(), SessionConfig{Dir: "/", Interactive: true})
	check(t, err)
	sent(`{"type":"create","lifecycle":"resident","config":{"cwd":"/","autonomous":
		{"enabled":false,"maxTurns":0,"maxContinuations":0,"maxTokens":0,"timeoutMs":0,"gates":{"commands":["true"]}}}}`)

	check(t, c.Prompt(t.Context(), "a", "two\n\"lines\""))
	sent(`{"type":"prompt","activeSessionId":"a","message":"two\n\"lines\"","streamingBehavior":"steer"}`)

	check(t, c.Steer(t.Context(), "a", "go on"))
	sent(`{"type":"steer","activeSessionId":"a","message":"go on"}`)

	_, err = c.Create(t.Context(), SessionConfig{Dir: "testdata/absent"})
	wantMention(t, err, "working directory")
}

func TestStateInBothDialects(t *testing.T) {
	t.Parallel()
	for fields, want := range map[string]Session{
		`"activity":"working","model":null,"lastActivityAt":""`: {},
		`"isSessionActive":true`:                                {Busy: true},
		`"isCompacting":true`:                                   {Busy: true},
		`"sessionActions":{"queuedCount":1}`:                    {Busy: true},
		`"hasRunningRlmChildren":true`:                          {Children: true},
		`"hasRunningSubagents":true,"usage":{"cost":1}`:         {Children: true},
		`"isQuotaParked":true,"workerInstanceId":"w"`:           {QuotaParked: true},
	} {
		got, err := answering(t, success(`{"id":"a",`+fields+`}`)).State(t.Context(), "a")
		check(t, err)
		want.ActiveID = "a"
		equal(t, got, want)
	}
	for output, want := range map[string]error{
		success(`{"id":"a","workerState":"failed","isStreaming":true}`): ErrWorkerFailed,
		success(`{"id":"a","workerState":"recovering"}`):                ErrWorkerRecovering,
		success(`{"id":"a","lifecycle":"recovering"}`):                  ErrWorkerRecovering,
		failure("Session worker is stopping"):                           ErrWorkerRecovering,
		failure("Session worker is not connected"):                      ErrWorkerRecovering,
		failure("Unknown active session: a"):                            ErrUnknownSession,
	} {
		_, err := answering(t, output).State(t.Context(), "a")
		wantErr(t, err, want)
	}
}

func TestStateReportsRunningCommands(t *testing.T) {
	t.Parallel()
	for answer, want := range map[string][]string{
		success(`{"activities":[{"id":"1","status":"finished"},{"id":"2","status":"running"}]}`): {"2"},
		failure("Kernel is not running"): nil,
	} {
		c := answering(t, success(`{"id":"a"}`), answer)
		c.Hello.Capabilities = []string{"kernel_bash_activity"}
		got, err := c.State(t.Context(), "a")
		check(t, err)
		equal(t, got.Commands, want)
	}
}

func TestModels(t *testing.T) {
	t.Parallel()
	answer := success(`{"models":[{"id":"m","provider":"p"},{"id":"org/m","provider":"q"}]}`)
	models, err := answering(t, answer).Models(t.Context(), "a")
	check(t, err)
	equal(t, models, []string{"p/m", "q/org/m"})
}

func TestKillConfirmsAFailure(t *testing.T) {
	t.Parallel()
	kill := func(list string) error {
		return answering(t, failure("Session worker is failed"), list).Kill(t.Context(), "a")
	}
	check(t, kill(success(`{"sessions":[{"id":"b","activeSessionId":"b"}]}`)))
	wantErr(t, kill(success(`{"sessions":[{"id":"a","lifecycle":"recovering"}]}`)), ErrWorkerFailed)
	wantErr(t, kill(hangUp), ErrWorkerFailed)
}

func TestShutdownNeedsNoAnswer(t *testing.T) {
	t.Parallel()
	check(t, answering(t, `{"type":"daemon_closing"}`+"\n"+hangUp).Shutdown(t.Context()))
}
