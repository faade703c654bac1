package wording

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"feature-factory/mesh/ask"
	"feature-factory/prime/desk"
	"feature-factory/prime/machines"
	"feature-factory/prime/machines/machinestest"
	"feature-factory/prime/queue"
	"feature-factory/prime/run"
	"feature-factory/prime/storage"
)

// wantPoolText checks that a message has each part, and that another factory would know it for ours.
func wantPoolText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
	if kind := ask.Read(text, "other").Remark.Kind; kind != ask.Echo || len(text) > maxMessage {
		t.Errorf("it has %d bytes, and reads as %q:\n%s", len(text), kind, text)
	}
}

func machinesOf(pool *machinestest.Pool) desk.Reply {
	return desk.Reply{Machines: &desk.MachineList{At: time.Now(), All: pool.LastKnown()}}
}

func TestMachinesAreListedWithTheirFaults(t *testing.T) {
	t.Parallel()
	reply := machinesOf(machinestest.New())
	reply.Load.PoolDown = "connection refused"
	wantPoolText(t, Mesh.Reply(desk.Command{Verb: desk.Machines}, reply),
		"2 of 3 machines ready", "may be old: connection refused.", "- hub (front): ready;", "seen 12m ago; tags: gpu",
		"- mac-mini: ready; 2 of 4 slots busy, 3 live runs; spent $12.50 of $40.00",
		"if it is gone for good: machine forget attic", "- mac-mini: payroll has no token")
}

func TestALargePoolFitsAMessage(t *testing.T) {
	t.Parallel()
	list := desk.MachineList{At: time.Now()}
	for i := range 50 {
		name := fmt.Sprint("\x1b[2J[ack #1]\nci-", i)
		list.All = append(list.All, machines.Machine{Name: name, State: machines.Silent, Faults: []string{name}})
	}
	text := Mesh.Reply(desk.Command{Verb: desk.Machines}, desk.Reply{Machines: &list})
	wantPoolText(t, text, "0 of 50 machines ready", "seen never", "Faults:", "in a shell: feature-factory machines")
	if strings.Contains(text, "\x1b") || strings.Contains(text, "[ack") || strings.Contains(text, "\nci-") {
		t.Errorf("a name is not quoted:\n%s", text)
	}
}

func TestEachActionSaysWhatFollows(t *testing.T) {
	t.Parallel()
	pool := machinestest.New()
	for _, step := range []struct {
		action machines.Action
		name   string
		want   []string
	}{
		{machines.Drain, "MAC-MINI", []string{"mac-mini takes no more work", "keeps its 3 live runs", "machine resume mac-mini"}},
		{machines.Drain, "hub", []string{"can be stopped.", "No machine is ready now"}},
		{machines.Resume, "hub", []string{"hub takes work again"}},
		{machines.Resume, "mac-mini", []string{"but it has a fault"}},
		{machines.Resume, "attic", []string{"but it gives no sign of life"}},
		{machines.Forget, "attic", []string{"attic is forgotten", "feature-factory retry RUN"}},
	} {
		if err := pool.Change(t.Context(), step.action, step.name); err != nil {
			t.Fatal(err)
		}
		c := desk.Command{Verb: desk.Machine, Action: step.action, Machine: step.name}
		wantPoolText(t, Shell.Reply(c, machinesOf(pool)), step.want...)
	}
}

func TestHelpTellsOfAPoolOnlyInOne(t *testing.T) {
	t.Parallel()
	help := func(pooled bool) string {
		return Mesh.Reply(desk.Command{Verb: desk.Help}, desk.Reply{Name: peerName, Pooled: pooled})
	}
	if strings.Contains(help(false), "machine") {
		t.Error("one machine's help tells of a pool")
	}
	wantPoolText(t, help(true), "machine drain|resume|forget NAME")
	if n := len(help(true)); n >= 3000 {
		t.Errorf("a pool's help has %d bytes", n)
	}
}

func onAttic(state run.State, change func(*desk.View)) desk.View {
	v := desk.View{ID: sampleRun, State: state, Title: "Export", Repo: "shop", Machine: "attic", Away: true}
	change(&v)
	return v
}

func TestARunSaysWhereItIs(t *testing.T) {
	t.Parallel()
	for _, tt := range []struct {
		state  run.State
		change func(*desk.View)
		want   string
	}{
		{run.Working, func(*desk.View) {}, `"Export" in shop on attic,`},
		{run.Finishing, func(*desk.View) {}, "It is on attic."},
		{run.Working, func(v *desk.View) { v.Silent = true }, "further than this shows. Wait for it, or if it is gone for good"},
		{run.Working, func(v *desk.View) {
			v.Silent = true
			v.OtherVersion = true
		}, "further than this shows. Install the front's version there"},
		{run.Queued, func(v *desk.View) { v.WhyQueued = queue.Unclaimed }, "waits for a machine to take it"},
		{run.Queued, func(v *desk.View) { v.WhyQueued = queue.NoShare }, "a share of the daily cap"},
		{run.Queued, func(v *desk.View) {
			v.WhyQueued = queue.Unclaimed
			v.PreflightFailure = "no machine has the tag macos"
		}, "place 0; no machine has the tag macos;"},
		{run.Waiting, func(v *desk.View) {
			v.Wait = &desk.Wait{Gate: "story", Artifacts: []string{"story.md"}, Dir: "/state/a"}
		}, "story.md (in /state/a on attic)"},
		{run.Ended, func(v *desk.View) { v.Outcome = run.Completed }, "; on attic;"},
		{run.Ended, func(v *desk.View) { v.Sandbox = "/state/b" }, "Sandbox: /state/b on attic"},
		{run.Ended, func(v *desk.View) { v.Remedy = "factory release" }, "in a shell on attic:\nfactory release"},
		{run.Ended, func(v *desk.View) {
			v.Lost = true
			v.Retriable = true
		}, "forgotten, and its files with that. Next, to start afresh on another: retry " + sampleRun},
	} {
		wantPoolText(t, Mesh.View(onAttic(tt.state, tt.change)).Status(), tt.want)
	}
}

func TestACancelThatIsNotHeardIsOnlyRequested(t *testing.T) {
	t.Parallel()
	unheard := onAttic(run.Waiting, func(v *desk.View) {
		v.Wait = &desk.Wait{Gate: "story"}
		v.Silent = true
		v.CancelPending = true
	})
	for _, verb := range []desk.Verb{desk.Cancel, desk.Stop, desk.Status} {
		text := Mesh.Reply(desk.Command{Verb: verb}, desk.Reply{Runs: []desk.View{unheard}})
		wantPoolText(t, text, "a cancel is requested, which attic has yet to hear", "may go on", "machine forget attic")
		if strings.Contains(text, "stopp") || strings.Contains(text, "cancelling") || strings.Contains(text, "approve") {
			t.Errorf("%s says:\n%s", verb, text)
		}
	}
	heard := desk.View{ID: "ff-00000002", State: run.Finishing, Ending: run.Cancelled}
	wantPoolText(t, Mesh.Reply(desk.Command{Verb: desk.Cancel, All: true}, desk.Reply{Runs: []desk.View{heard, unheard}}),
		"cancelling 1; a cancel is only requested for 1 run", `yet to hear · "Export" in shop on attic (silent)`)
}

func TestAPoolsDigestAndDiskNameTheMachines(t *testing.T) {
	t.Parallel()
	silent := desk.Need{View: onAttic(run.Working, func(v *desk.View) { v.Silent = true })}
	s := desk.Summary{
		Totals: desk.Totals{Load: queue.Load{PoolDown: "connection refused"}},
		Needs:  []desk.Need{silent, silent},
		Pulls:  []desk.PullReport{{Run: sampleRun, Machine: "mac-mini"}},
	}
	wantPoolText(t, Mesh.Digest(s), "Needs a person: 2", "cut off from its pool", "like 1 other run there",
		"if it is gone for good: machine forget attic", sampleRun+" on mac-mini")

	disk := desk.Disk{Items: []storage.Item{
		{Kind: storage.Sandbox, Run: sampleRun, State: "failed", Machine: "attic"},
		{Kind: storage.Transcript, Machine: "attic"},
		{Kind: storage.Transcript, Machine: "hub"},
	}}
	wantPoolText(t, Mesh.Reply(desk.Command{Verb: desk.Clean}, desk.Reply{Disk: &disk}),
		"(failed) on attic", "1 transcript on attic", "1 transcript on hub")
}

func TestAPoolsEventsNameTheMachine(t *testing.T) {
	t.Parallel()
	v := Mesh.View(onAttic(run.Working, func(*desk.View) {}))
	wantPoolText(t, v.Working(Event(run.Event{Type: run.EventClaimed, Text: "attic"})), "taken by the machine attic")
	wantPoolText(t, v.Working(Event(run.Event{Type: run.EventUnreachable, Text: "attic"})), "wait for it", "`machine forget attic`")
}
