package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"feature-factory/cmd/feature-factory/e2e/rig"
	primesim "feature-factory/prime/agent/sim"
)

// recordEvents is a command for on_event that appends each event to a file beside config.yaml.
const recordEvents = "cat >>events"

// A notice is an event as the command reads it. It is declared apart from the program's type, since its names are released.
type notice struct {
	ID    string    `json:"id"`
	Kind  string    `json:"kind"`
	Cause string    `json:"cause"`
	At    time.Time `json:"at"`
	Text  string    `json:"text"`
	Run   rig.Run   `json:"run"`
}

func setOnEvent(r *rig.Rig, command string, more ...string) {
	r.TB.Helper()
	r.Configure(fmt.Sprintf("on_event: %q\n%s", command, strings.Join(more, "\n")))
}

// besideConfig returns the path of a file in the command's working directory.
func besideConfig(r *rig.Rig, name string) string {
	return filepath.Join(filepath.Dir(r.Paths.Config), name)
}

// awaitLines waits until a file beside config.yaml has at least n whole lines, and returns them all.
func awaitLines(r *rig.Rig, name string, n int) (lines []string) {
	r.TB.Helper()
	rig.Eventually(r.TB, fmt.Sprintf("%d lines in %s", n, name), func() bool {
		data, _ := os.ReadFile(besideConfig(r, name)) // It is missing until the command has run.
		lines = strings.Split(string(data), "\n")
		lines = lines[:len(lines)-1]
		return len(lines) >= n
	})
	return lines
}

// awaitNotices waits until [recordEvents] has had as many events as are wanted, and returns the last.
// Each of want is a kind with its cause, if it has one, or else with its run.
func awaitNotices(r *rig.Rig, want ...string) (last notice) {
	r.TB.Helper()
	var got []string
	for _, line := range awaitLines(r, "events", len(want)) {
		last = notice{}
		rig.Must(r.TB, json.Unmarshal([]byte(line), &last))
		if last.Cause != "" {
			got = append(got, last.Kind+" "+last.Cause)
		} else {
			got = append(got, last.Kind+" "+last.Run.ID)
		}
	}
	if !slices.Equal(got, want) {
		r.TB.Fatalf("the command got %q, want %q", got, want)
	}
	return last
}

// endOne makes a result at no cost, while the queue is paused or stopped, and returns its run.
func endOne(r *rig.Rig, request string) string {
	r.TB.Helper()
	id := r.Begin(request)
	r.Output("cancel", id)
	r.AwaitOutcome(id)
	return id
}

func TestOnEventTellsOfAGateAndTheResult(t *testing.T) {
	t.Parallel()
	r := rig.New(t, primesim.Script{})
	setOnEvent(r, `printf %s "$FACTORY_EVENT_TEXT" >text; env >environment; `+recordEvents)
	r.WriteFile(r.Paths.EventEnv(), "SLACK_WEBHOOK=only-for-the-command")
	r.WriteEnvFile("MODEL_API_KEY=only-for-the-runs")
	r.With("DISPLAY=:7").Serve()
	const title = "Export $(touch made) and `touch made` as text"
	id := strings.Fields(r.Output("run", "--detach", "--gated", title))[0]

	gate := awaitNotices(r, "gate "+id)
	for _, want := range []string{id + " waiting: approve the story?", title, "feature-factory approve " + id + " story"} {
		if !strings.Contains(gate.Text, want) {
			t.Errorf("the text lacks %q:\n%s", want, gate.Text)
		}
	}
	if text, _ := os.ReadFile(besideConfig(r, "text")); string(text) != gate.Text || gate.Run.Wait.Gate != "story" {
		t.Errorf("the variable has %q, and the event is %+v", text, gate)
	}
	env := strings.Join(awaitLines(r, "environment", 1), "\n")
	for _, want := range []string{"SLACK_WEBHOOK=only-for-the-command", "DISPLAY=:7", "FACTORY_EVENT_KIND=gate"} {
		rig.Match(t, env, "(?m)^"+want+"$")
	}
	if strings.Contains(env, "GH_TOKEN") || strings.Contains(env, "only-for-the-runs") {
		t.Error("the command has the secrets of runs")
	}

	r.Output("cancel", id)
	result := awaitNotices(r, "gate "+id, "result "+id)
	if result.ID == gate.ID || !result.At.After(gate.At) || !strings.Contains(result.Text, title) {
		t.Errorf("the result is %+v", result)
	}
	if status := r.Status(id); !reflect.DeepEqual(result.Run, status) {
		t.Errorf("the event has %+v, and status %+v", result.Run, status)
	}
	if _, err := os.Stat(besideConfig(r, "made")); err == nil {
		t.Error("the title was run as a command")
	}
}

func TestOnEventTellsOfAQuestion(t *testing.T) {
	t.Parallel()
	asks := primesim.Mishap{At: "story", Kind: primesim.Question, Times: primesim.Forever}
	r := rig.New(t, primesim.Script{Default: primesim.Play{Mishaps: []primesim.Mishap{asks}}})
	setOnEvent(r, recordEvents)
	r.Serve()
	id := strings.Fields(r.Output("run", "--detach", "--gated", "Export orders"))[0]
	rig.Match(t, awaitNotices(r, "question "+id).Text, `(?s)"Export orders" in shop\n> .*feature-factory steer `+id)
}

func TestOnEventSetsAFailingEventAsideAndKeepsItOverACrash(t *testing.T) {
	t.Parallel()
	r := rig.New(t, primesim.Script{})
	setOnEvent(r, `case $FACTORY_EVENT_TEXT in *Poison*)
		test -e mended || { cat >>refused; echo "no such hook: /T01/hunter2" >&2; exit 3; } esac; `+recordEvents)
	service := r.Serve()
	r.Output("pause")
	poison := endOne(r, "Poison the well")
	next := endOne(r, "Export orders")
	awaitNotices(r, "result "+next)

	// A try that follows the other event shows that its delivery has been stored.
	tries := awaitLines(r, "refused", len(awaitLines(r, "refused", 1))+1)
	awaitLog(r, "the command of on_event failed")
	service.Signal(syscall.SIGKILL)
	rig.Match(t, r.Log(), `exit status 3.*`+poison+`.*on_event\.out`)
	if strings.Contains(r.Log(), "hunter2") {
		t.Error("the log has the command or its output")
	}

	r.WriteFile(besideConfig(r, "mended"), "")
	r.Serve()
	rig.Match(t, tries[0], `"id":"`+awaitNotices(r, "result "+next, "result "+poison).ID+`"`)
}

func TestOnEventThatHangsHoldsUpNothing(t *testing.T) {
	t.Parallel()
	r := rig.New(t, primesim.Script{})
	setOnEvent(r, "echo $$ >>pids; exec sleep 600")
	service := r.Serve()
	id := strings.Fields(r.Output("run", "--detach", "--gated", "Export orders"))[0]
	pid, err := strconv.Atoi(awaitLines(r, "pids", 1)[0])
	rig.Must(t, err)
	r.Output("approve", id, "story")
	rig.Eventually(t, "the next gate", func() bool {
		wait := r.Status(id).Wait
		return wait != nil && wait.Gate == "brief"
	})

	began := time.Now()
	service.Signal(syscall.SIGTERM)
	if took := time.Since(began); took > 15*time.Second || syscall.Kill(pid, 0) == nil {
		t.Errorf("the stop took %v, or left the command running", took)
	}

	// The first gate has been answered, and an edit hands the second to the new command.
	tries := len(awaitLines(r, "pids", 1))
	r.Serve()
	awaitLines(r, "pids", tries+1)
	setOnEvent(r, recordEvents)
	if gate := awaitNotices(r, "gate "+id).Run.Wait.Gate; gate != "brief" {
		t.Errorf("it was told of the %s", gate)
	}
	r.Output("cancel", id)
	awaitNotices(r, "gate "+id, "result "+id)
}

func TestOnEventWaitsForItsEnvFileToBeMended(t *testing.T) {
	t.Parallel()
	r := rig.New(t, primesim.Script{})
	setOnEvent(r, `echo "$HOOK" >&2; test "$HOOK" = right && `+recordEvents)
	r.WriteFile(r.Paths.EventEnv(), "HOOK='hunter2")
	r.Serve()
	r.Output("pause")
	id := endOne(r, "Export orders")
	awaitLog(r, "on_event.env:1: the value's closing quote is missing")

	r.WriteFile(r.Paths.EventEnv(), "HOOK=hunter2")
	awaitLog(r, "exit status 1")
	r.WriteFile(r.Paths.EventEnv(), "HOOK=right")
	awaitNotices(r, "result "+id)
	if output, _ := os.ReadFile(r.Paths.EventOutput()); string(output) != "hunter2\n" || strings.Contains(r.Log(), "hunter2") {
		t.Errorf("the output is %q, or is in the log", output)
	}
}

func TestOnEventSendsNothingFromWhileItWasOff(t *testing.T) {
	t.Parallel()
	r := rig.New(t, primesim.Script{})
	service := r.Serve()
	r.Output("pause")
	endOne(r, "Before it was on")
	setOnEvent(r, recordEvents)
	first := endOne(r, "Export orders")
	awaitNotices(r, "result "+first)

	r.Configure("")
	endOne(r, "While it was off")
	service.Signal(syscall.SIGTERM)
	setOnEvent(r, recordEvents)
	r.Serve()
	second := endOne(r, "Import orders")
	awaitNotices(r, "result "+first, "result "+second)
}

func TestOnEventTellsOfAHoldOnceForAllAskers(t *testing.T) {
	t.Parallel()
	rejected := primesim.Mishap{Kind: primesim.Unauthorized, Times: primesim.Forever}
	r := rig.OnSimulatedMesh(t, primesim.Script{Default: primesim.Play{Mishaps: []primesim.Mishap{rejected}}})
	setOnEvent(r, recordEvents, "max_runs: 1")
	r.Start()
	r.Begin("Export orders")
	rig.Match(t, awaitNotices(r, "held hold").Text, `it is held.*\n"Export orders" in shop`)

	r.Ask(r.Alice, "#2")
	rig.AwaitText(t, r.Alice, `it is held`)
	last := endOne(r, "Import orders")
	awaitNotices(r, "held hold", "result "+last)
}

func TestOnEventTellsOfRunsThatCannotStartEachTimeThatHappens(t *testing.T) {
	t.Parallel()
	r := rig.New(t, holdsAtBuild)
	setOnEvent(r, recordEvents, "max_runs: 1")
	r.Serve()
	r.Output("pause")
	first := r.Begin("Export orders")
	r.Begin("Import orders")
	r.WriteEnvFile("not an assignment")
	r.Output("resume", "all")
	rig.Match(t, awaitNotices(r, "held cannot-start").Text, `it cannot start yet.*expected KEY=value`)

	r.WriteEnvFile()
	r.AwaitState(first, "working")
	rig.Eventually(t, "the cause to be gone", func() bool { return r.Info().Load.Stuck == 0 })
	r.Output("pause")
	r.Output("cancel", first)
	awaitNotices(r, "held cannot-start", "result "+first)

	r.WriteEnvFile("not an assignment")
	r.Output("resume", "all")
	awaitNotices(r, "held cannot-start", "result "+first, "held cannot-start")
}

func TestOnEventTellsOfTheDailyCap(t *testing.T) {
	t.Parallel()
	r := rig.New(t, primesim.Script{Call: rig.CentCall, Default: rig.Meeting("story", primesim.ToolLoop)})
	setOnEvent(r, recordEvents, "max_daily_cost: 0.05")
	r.Serve()
	r.Begin("Export orders")
	rig.Match(t, awaitNotices(r, "held daily-cap").Text, `daily cap \(.* of \$0\.05 in 24 h\)\n.*max_daily_cost is raised`)
}

func TestOnEventTellsOfAJournalThatWasEmptied(t *testing.T) {
	t.Parallel()
	r := rig.New(t, primesim.Script{})
	service := r.Serve()
	r.Output("run", "42")
	service.Signal(syscall.SIGTERM)
	files, err := filepath.Glob(filepath.Join(r.Paths.State, "journal.db*"))
	rig.Must(t, err)
	for _, file := range files {
		rig.Must(t, os.Remove(file))
	}

	setOnEvent(r, recordEvents)
	r.Serve()
	rig.Match(t, awaitNotices(r, "held frozen").Text, `(?s)its journal knows less.*feature-factory resume all`)
}

func TestDoctorWarnsOfAFailingOnEvent(t *testing.T) {
	t.Parallel()
	r := rig.New(t, primesim.Script{})
	setOnEvent(r, "echo try >>tries; exit 1")
	r.Serve()
	r.Says("run", "42")
	awaitLines(r, "tries", 2)              // By the second try, the first failure has been stored.
	out, _ := r.Command("doctor").Output() // Other checks may fail.
	wantAll(t, "the report", string(out), "warn  The command of on_event: it has been failing", "1 of the events", "on_event.out")
}
