package desk

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"feature-factory/prime/machines"
	"feature-factory/prime/machines/machinestest"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/settings"
)

func newPoolDesk(t *testing.T, access Access, runs ...run.Run) (Desk, *machinestest.Pool) {
	t.Helper()
	d, pool := newDesk(t, access, runs...), machinestest.New()
	d.Pool = pool
	return d, pool
}

var drainMac = Command{Verb: Machine, Action: machines.Drain, Machine: "MAC-mini"}

func TestThePoolsVerbsNeedAPoolAndItsService(t *testing.T) {
	t.Parallel()
	d := newDesk(t, Access{})
	offline := d
	offline.service = nil
	offline.down = "it is stopped"
	for _, c := range []Command{{Verb: Machines}, drainMac} {
		if _, err := d.Do(t.Context(), operator, c); !isRefusal(err, "docs/reference/pool.md") {
			t.Errorf("%s without a pool: %v", c.Verb, err)
		}
		if _, err := offline.Do(t.Context(), operator, c); err == nil || !strings.Contains(err.Error(), "needs the service") {
			t.Errorf("%s without a service: %v", c.Verb, err)
		}
	}
}

func TestWhoMaySeeAndChangeMachines(t *testing.T) {
	t.Parallel()
	for name, tt := range map[string]struct {
		caller       Caller
		list, change string // These are the refusals, or "".
	}{
		"the operator": {caller: operator},
		"a person":     {caller: person},
		"the approver": {caller: peerNamed("boss")},
		"a peer":       {caller: askingPeer, change: "affects everyone"},
		"a spawn":      {caller: Caller{Role: Stranger}, change: "cannot change a machine"},
		"a run":        {caller: Caller{Role: Insider}, change: "part of a run"},
		"a writer":     {caller: Caller{Role: Writer}, list: "not shown on GitHub", change: "from GitHub"},
	} {
		d, pool := newPoolDesk(t, Access{Approver: "boss"})
		if _, err := d.Do(t.Context(), tt.caller, Command{Verb: Machines}); !refusedAsWanted(err, tt.list) {
			t.Errorf("%s lists: %v", name, err)
		}
		_, err := d.Do(t.Context(), tt.caller, drainMac)
		drained := pool.LastKnown()[2].State == machines.Draining
		if !refusedAsWanted(err, tt.change) || drained != (tt.change == "") {
			t.Errorf("%s drains: %v, %v", name, drained, err)
		}
	}
}

func TestAnActionIsAnsweredWithTheMachinesAfterIt(t *testing.T) {
	t.Parallel()
	d, _ := newPoolDesk(t, Access{})
	reply, err := d.Do(t.Context(), operator, drainMac)
	must(t, err)
	if m, _ := reply.Machines.Named(drainMac.Machine); m.State != machines.Draining {
		t.Errorf("got %+v", m)
	}
	for _, c := range []Command{
		{Verb: Machine, Action: "delete", Machine: "attic"},
		{Verb: Machine, Action: machines.Forget},
		{Verb: Machine, Action: machines.Forget, Machine: "mac-mini"},
	} {
		if _, err := d.Do(t.Context(), operator, c); !refusal.Is(err) {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

func TestTheMeshLearnsOfNoRepositoryThatIsNotServed(t *testing.T) {
	t.Parallel()
	d, _ := newPoolDesk(t, Access{})
	must(t, d.read.Settings.Serve(settings.Repo{Path: "/nowhere/web", URL: "https://github.com/Example/shop.git"}))
	macFor := func(c Caller) machines.Machine {
		reply, err := d.Do(t.Context(), c, Command{Verb: Machines})
		must(t, err)
		return reply.Machines.All[2]
	}
	for _, c := range []Caller{askingPeer, person} {
		m := macFor(c)
		if !slices.Equal(m.Repos, []string{"github.com/example/shop"}) || !slices.Equal(m.Faults, []string{hiddenFault}) {
			t.Errorf("%s sees %+v", c.Name, m)
		}
	}
	if m := macFor(operator); !strings.Contains(m.Repos[0], "payroll") || !strings.Contains(m.Faults[0], "payroll") {
		t.Errorf("the operator sees %+v", m)
	}
}

func TestMachinesAreListedAsLastKnownWithoutTheDatabase(t *testing.T) {
	t.Parallel()
	d, pool := newPoolDesk(t, Access{})
	down := errors.New("connection refused")
	pool.SetDown(down)
	reply, err := d.Do(t.Context(), operator, Command{Verb: Machines})
	if err != nil || len(reply.Machines.All) != 3 || reply.Load.PoolDown != down.Error() {
		t.Errorf("got %+v, %v", reply, err)
	}
	if _, err := d.Do(t.Context(), operator, drainMac); !errors.Is(err, down) {
		t.Errorf("a drain came to %v", err)
	}
}

func TestAPublicRefusalNamesNoMachine(t *testing.T) {
	t.Parallel()
	lost := ended(1, "/shop", asker, run.Failed, 1)
	lost.Site = run.Site{Machine: "old.example.net", LostWith: "old.example.net"}
	d, _ := newPoolDesk(t, Access{}, lost)
	got := d.WithoutMachines("ff-00000001 was on old.example.net. ff-00000002 is on Mac-Mini, as github and hub's log say.")
	if want := "ff-00000001 was on [machine]. ff-00000002 is on [machine], as github and [machine]'s log say."; got != want {
		t.Errorf("got %q", got)
	}
}

func TestTheRunsOfASilentMachineAreOneNeed(t *testing.T) {
	t.Parallel()
	r := stored("ff-00000001", "/shop", asker)
	r.State = run.Following
	r.Site = run.Site{Machine: "attic", Away: true, Unreachable: true}
	if !needsPerson(&r) {
		t.Error("a run whose askers have been told of the silence needs nobody")
	}
	on := func(machine, repo string, state run.State) Need {
		return Need{View: View{Machine: machine, Silent: true, RepoPath: repo, State: state}}
	}
	groups := ByCause([]Need{
		on("attic", "/shop", run.Working), on("cellar", "/shop", run.Working),
		on("attic", "/bank", run.Waiting), on("attic", "/shop", run.Ended),
	})
	if len(groups) != 3 || len(groups[0]) != 2 {
		t.Errorf("got %+v", groups)
	}
}
