package sim_test

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"feature-factory/prime/agent/sim"
)

var holdAtSeed = mishaps(sim.Mishap{At: "seed", Kind: sim.Hold})

func TestContinuationsBurn(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		enabled bool
		gates   []string
		calls   int
	}{
		"no gate":  {true, nil, 201},
		"gate":     {true, []string{"true"}, 1},
		"disabled": {false, nil, 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := setup(t, sim.Script{})
			r.say(request)
			r.call("kill")
			r.create(object{"autonomous": object{
				"enabled": c.enabled, "gates": object{"commands": c.gates},
				"maxTurns": 600, "maxContinuations": 200, "maxTokens": 6_000_000, "timeoutMs": 21_600_000,
			}})
			r.contains(r.say("anything else?"), completed)
			r.equal(r.count(func(e sim.Entry) bool { return e.Kind == sim.ModelCall && e.Waste == "ended" }), c.calls)
		})
	}
}

func TestToolLoopEscapesLimits(t *testing.T) {
	t.Parallel()
	r := install(t, sim.Script{Default: mishaps(sim.Mishap{At: "seed", Kind: sim.ToolLoop})})
	r.boot()
	r.create(object{"autonomous": object{"enabled": true, "maxTurns": 3}})
	r.prompt(request)
	for range 40 {
		r.next(sim.ModelCall)
	}
	r.call("abort")
	r.equal(r.call("get_state").Data["isSessionActive"], false)
	r.contains(r.prompt("go on").Error, "suspended")
}

func TestMissingSkillAndBadModelLookFine(t *testing.T) {
	t.Parallel()
	bothDialects(t, func(t *testing.T, d sim.Dialect) { //nolint:thelper // a test body
		r := install(t, sim.Script{Dialect: d, NoSkill: true})
		r.boot()
		r.equal(r.create(object{"model": "nobody/big"}).Data["model"], object{"provider": "sim", "id": "driver"})
		r.equal(r.call("get_commands").Data["commands"], "[]")
		r.contains(r.say(request), "no feature skill")
	})
}

func TestRepeatedPrompt(t *testing.T) {
	t.Parallel()
	bothDialects(t, func(t *testing.T, d sim.Dialect) { //nolint:thelper // a test body
		r := setup(t, sim.Script{Dialect: d, Default: holdAtSeed})
		for range 2 {
			r.equal(r.send("same", object{"type": "prompt", "message": request}).Error, "")
		}
		r.equal(r.count(sim.Is(sim.Prompt, "42")), map[sim.Dialect]int{sim.V08: 1, sim.V010: 2}[d])
		r.equal(strings.Contains(r.prompt("more").Error, "already processing"), d == sim.V08)
	})
}

func TestWorkerKilled(t *testing.T) {
	t.Parallel()
	bothDialects(t, func(t *testing.T, d sim.Dialect) { //nolint:thelper // a test body
		r := setup(t, sim.Script{Dialect: d, Default: holdAtSeed})
		r.prompt(request)
		held := r.next(sim.Held)
		r.check(syscall.Kill(held.PID, syscall.SIGKILL))
		if d == sim.V08 {
			r.until(func() bool { return r.call("get_state").Error == "Session worker is failed" })
			r.contains(fmt.Sprint(r.call("list").Data), "workerState:failed")
			r.create(object{})
		}
		r.equal(r.next(sim.WorkerStart).Session == held.Session, d == sim.V010)
		r.equal(r.call("get_state").Data["isSessionActive"], false)
		r.check(r.Release("42"))
		r.contains(r.say("go on"), completed)
		r.equal(r.count(wasted), 0)
	})
}

func TestKillAfterCrashFailsYetArchives(t *testing.T) {
	t.Parallel()
	r := setup(t, sim.Script{Dialect: sim.V08})
	r.check(syscall.Kill(r.next(sim.WorkerStart).PID, syscall.SIGKILL))
	r.until(func() bool { return r.call("get_state").Error == "Session worker is failed" })
	r.contains(r.call("kill").Error, "failed")
	r.equal(r.call("list").Data["sessions"], "[]")
	r.contains(r.read(r.file), "archived")
}

func TestSupervisorKilled(t *testing.T) {
	t.Parallel()
	bothDialects(t, func(t *testing.T, d sim.Dialect) { //nolint:thelper // a test body
		r := setup(t, sim.Script{Dialect: d, Default: holdAtSeed})
		r.prompt(request)
		worker := r.next(sim.Held).PID
		for range 2 {
			r.check(syscall.Kill(r.daemon, syscall.SIGKILL))
			if d == sim.V08 {
				r.daemon = r.next(sim.Listening).PID
			} else {
				r.until(func() bool { return len(r.Live()) == 1 })
				r.boot()
			}
			r.equal(r.call("get_state").Data["workerPid"], float64(worker))
		}
		r.check(r.Release("42"))
		r.contains(r.next(sim.Idle).Text, completed)
		r.equal(r.call("shutdown").Error, "")
		r.equal(strings.Contains(r.read(r.file), "archived"), d == sim.V08)
		r.until(func() bool { return len(r.Live()) == 0 })
	})
}

func TestSIGTERM(t *testing.T) {
	t.Parallel()
	bothDialects(t, func(t *testing.T, d sim.Dialect) { //nolint:thelper // a test body
		r := setup(t, sim.Script{Dialect: d})
		r.check(syscall.Kill(r.daemon, syscall.SIGTERM))
		if d == sim.V010 {
			r.until(func() bool { return len(r.Live()) == 0 })
			r.boot()
		} else {
			r.next(sim.Listening)
		}
		r.equal(r.call("get_state").Error == "", d == sim.V08)
	})
}

func TestStoppedSession(t *testing.T) {
	t.Parallel()
	bothDialects(t, func(t *testing.T, d sim.Dialect) { //nolint:thelper // a test body
		r := setup(t, sim.Script{Dialect: d, Default: mishaps(sim.Mishap{At: "seed", Kind: sim.Evict})})
		r.prompt(request)
		r.next(sim.Evicted)
		r.contains(r.call("get_state").Error, "Unknown active session")
		r.equal(strings.Contains(r.read(r.file), "archived"), false)
		r.create(object{})
		r.equal(r.call("kill").Error, "")
		r.contains(r.read(r.file), `{"status":"archived"}`)
		r.contains(r.call("kill").Error, "Unknown active session")
		r.equal(r.prompt("hello").Error == "", d == sim.V010)
	})
}

func TestCreateClashes(t *testing.T) {
	t.Parallel()
	bothDialects(t, func(t *testing.T, d sim.Dialect) { //nolint:thelper // a test body
		r := setup(t, sim.Script{Dialect: d})
		first := r.session
		r.equal(r.create(object{}).Data["activeSessionId"], first)

		r.socket += "2"
		r.boot()
		want := object{"code": "session_already_active", "activeSessionId": first, "sessionPath": r.file}
		r.equal(r.create(object{}).ErrorInfo, want)

		named := func() response { return r.do(object{"type": "create", "name": "run", "config": object{"cwd": r.repo}}) }
		r.session = named().Data["id"].(string)
		r.contains(named().Error, "unavailable")
		r.call("kill")
		r.equal(named().Error == "", d == sim.V010)
	})
}

func TestFaultsStrikeOnce(t *testing.T) {
	t.Parallel()
	r := setup(t, sim.Script{Faults: []sim.Fault{sim.DropPrompt, sim.DropAck, sim.TimeOut, sim.Noise, sim.Mute}})
	for landed, want := range []string{"EOF", "EOF", "Session worker timed out", "", ""} {
		r.equal(r.prompt("hello").Error, want)
		r.equal(r.count(sim.Is(sim.Prompt, "")), landed)
	}
	r.check(syscall.Kill(r.daemon, syscall.SIGKILL))
	r.until(func() bool { return len(r.Live()) == 1 })
	r.boot()
	r.equal(r.prompt("hello").Error, "")
	r.equal(r.count(sim.Is(sim.Faulted, "")), 5)
}

func TestFirstPromptIsHeldBack(t *testing.T) {
	t.Parallel()
	r := setup(t, sim.Script{Default: mishaps(sim.Mishap{At: "init", Kind: sim.Hold})})
	r.prompt(request)
	r.next(sim.Held)
	r.equal(strings.Contains(r.read(r.file), "--autonomous"), false)
	r.call("kill")
	r.contains(r.read(r.file), "--autonomous")
}

func TestWaitsThatLookIdle(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		dialect sim.Dialect
		kind    sim.Trouble
		flag    string
	}{
		{sim.V08, sim.Children, "hasRunningRlmChildren"},
		{sim.V010, sim.Children, "hasRunningSubagents"},
		{sim.V010, sim.Quota, "isQuotaParked"},
	} {
		t.Run(c.flag, func(t *testing.T) {
			t.Parallel()
			r := setup(t, sim.Script{Dialect: c.dialect, Default: mishaps(sim.Mishap{At: "claim", Kind: c.kind})})
			r.say(request)
			state := r.call("get_state").Data
			r.equal([]any{state["isSessionActive"], state[c.flag]}, "[false true]")
			r.check(r.Release("42"))
			r.contains(r.next(sim.Idle).Text, completed)
			tree := r.call("get_context_tree").Data
			own, total := tree["ownUsage"].(object)["input"], tree["totalUsage"].(object)["input"]
			r.equal(own != total, c.kind == sim.Children)
		})
	}
}
