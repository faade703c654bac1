package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"feature-factory/cmd/feature-factory/e2e/rig"
	primesim "feature-factory/prime/agent/sim"
)

// A backlogRig has two runs of alice's that are held at work, and two that are queued.
type backlogRig struct {
	*rig.Rig
	asks []string
}

func newBacklogRig(t *testing.T) backlogRig {
	t.Helper()
	play := rig.Meeting("story", primesim.Hold)
	script := primesim.Script{Call: primesim.Call{Input: 1000, Cost: 1.5}, Default: play}
	r := backlogRig{Rig: rig.OnSimulatedMesh(t, script)}
	r.Start()
	for _, issue := range []string{"1", "2"} {
		ask, _ := r.AskHeld("", issue)
		r.asks = append(r.asks, ask)
	}
	for _, issue := range []string{"3", "4"} {
		ask, _ := r.AskQueued(issue)
		r.asks = append(r.asks, ask)
	}
	return r
}

func TestEveryViewLeadsWithADeadServiceAndHasTheTrueSpend(t *testing.T) {
	t.Parallel()
	outages := map[string]outage{"killed": ended(syscall.SIGKILL), "suspended": suspended(syscall.SIGSTOP)}
	rig.Together(t, outages, func(t *testing.T, outage outage) {
		r := newBacklogRig(t)
		outage(r.Rig)
		for _, issue := range []string{"1", "2"} {
			r.Release(issue)
			r.Await(primesim.Idle, issue)
		}

		digest := r.Output("digest")
		for _, want := range []string{
			`Needs a person: 1\n- 4 unfinished runs must wait for the service`, `Runs: 4 \(2 queued, 2 finishing\)`,
			`Total cost: \$72\.00`, `by all runs: \$72\.00 of`, `pull/\d`,
		} {
			rig.Match(t, digest, want)
		}
		views := map[string][]string{"status": {"status"}, "one": {"status", "3"}, "list": {"list"}, "digest": {"digest"}}
		rig.Together(t, views, func(t *testing.T, args []string) {
			rig.Match(t, r.Says(args...), `^The service is not running`)
		})
		rig.Match(t, r.Output("result", "1"), `The service is not running.*\n.* has ended as completed, .*\$36\.00`)
		if v := r.Status("3"); !v.Unwatched || v.WhyQueued != "no-service" {
			t.Errorf("a queued run is shown as %+v", v)
		}
	})
}

func TestStoppingStartsNothing(t *testing.T) {
	t.Parallel()
	r := newBacklogRig(t)
	r.Output("service", "stop")
	for _, args := range [][]string{{"cancel", "4"}, {"stop", "1"}, {"pause"}} {
		r.Output(args...)
		r.WantNoService()
	}
	agent := connectMCP(r.Rig)
	for _, tool := range []string{"get_run", "wait_run", "cancel_run"} {
		rig.Match(t, agent.call(tool, toolArgs{"run": "2"}).text, `The service is not running|Done without the service`)
		r.WantNoService()
	}
	r.WantNoProcesses()
	r.WantPrompts(2)

	r.Start()
	for _, i := range []int{0, 1, 3} {
		rig.AwaitAck(t, r.Alice, r.asks[i], ` cancelled: `)
	}
	if v := r.Status("3"); v.State != "queued" {
		t.Errorf("the run that was left is %s", v.State)
	}
}

func TestAServiceThatDoesNotAnswerCanBeStopped(t *testing.T) {
	t.Parallel()
	r := rig.OnSimulatedMesh(t, primesim.Script{})
	r.Start()
	r.Service.Suspend(t, syscall.SIGSTOP)
	rig.Match(t, r.Output("service", "stop"), `^Stopped feature-factory`)
	<-r.Service.Exited
}

func TestAServiceWhoseSocketIsDeletedCanBeReachedAgain(t *testing.T) {
	t.Parallel()
	r := rig.OnSimulatedMesh(t, primesim.Script{})
	r.Start()
	rig.Must(t, os.RemoveAll(r.Paths.Sockets))
	rig.Eventually(t, "the service to answer", func() bool { return r.ServicePID() == r.Service.Process.Pid })
}

func TestAServiceThatWaitsTakesThePlaceOfOneThatEnds(t *testing.T) {
	t.Parallel()
	r := rig.OnSimulatedMesh(t, primesim.Script{})
	r.Start()
	next := r.Serve("--wait")
	awaitLog(r, "takes its place when it ends")
	r.Service.Signal(syscall.SIGTERM)
	rig.Eventually(t, "the next service to answer", func() bool { return r.ServicePID() == next.Process.Pid })
}

// deleteState deletes the state directory. It tries again, since the service or the guard may be writing there.
func deleteState(r *rig.Rig) {
	r.TB.Helper()
	rig.Eventually(r.TB, "the state to be deleted", func() bool { return os.RemoveAll(r.Paths.State) == nil })
}

func TestAServiceWhoseStateIsDeletedEndsItsRunsAndTellsTheirAskers(t *testing.T) {
	t.Parallel()
	r := newBacklogRig(t)
	deleteState(r.Rig)
	for _, ask := range r.asks {
		rig.AwaitAck(t, r.Alice, ask, ` cancelled: .*state directory was deleted`)
	}
	<-r.Service.Exited
	r.WantNoProcesses()
	r.WantPrompts(2)
}

func TestTheGuardEndsRunsThatNoCommandCanNameAnyMore(t *testing.T) {
	t.Parallel()
	r := newBacklogRig(t)
	r.AwaitGuard(0)
	r.awaitGuardConnected()
	r.Service.Signal(syscall.SIGKILL)
	deleteState(r.Rig)
	r.WantNoProcesses()
}

// awaitGuardConnected waits until the guard is connected to each of the two sessions.
func (r backlogRig) awaitGuardConnected() {
	r.TB.Helper()
	if runtime.GOOS != "linux" {
		r.TB.Skip("only Linux shows which sockets another process has open")
	}
	rig.Eventually(r.TB, "the guard to watch both runs", func() bool {
		files, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", r.GuardPID()))
		sockets := slices.DeleteFunc(files, func(file string) bool {
			target, _ := os.Readlink(file)
			return !strings.HasPrefix(target, "socket:")
		})
		return len(sockets) >= 2
	})
}

func TestTheFirstAnswerOfAServiceThatIsBackHasTheTrueSpend(t *testing.T) {
	t.Parallel()
	r := newBacklogRig(t)
	r.Output("pause")
	r.Service.Signal(syscall.SIGKILL)
	for _, issue := range []string{"1", "2"} {
		r.Release(issue)
		r.Await(primesim.Idle, issue)
	}
	r.Output("cancel", "4")
	rig.Match(t, r.Output("status"), `[012] of 2 slots busy`)
	if got := connectMCP(r.Rig).call("get_run", toolArgs{"run": "1"}); got.Total.Cost != 36 {
		t.Errorf("it has spent $%v: %s", got.Total.Cost, got.text)
	}
}
