package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"feature-factory/cmd/feature-factory/control"
	"feature-factory/mesh/meshtest"
	primesim "feature-factory/prime/agent/sim"
	"feature-factory/prime/run"
)

// A backlogRig has two runs of alice's that are held at work, and two that are queued.
type backlogRig struct {
	*spendingRig
	asks []string
}

func newBacklogRig(t *testing.T) backlogRig {
	t.Helper()
	play := primesim.Play{Mishaps: []primesim.Mishap{{At: "story", Kind: primesim.Hold}}}
	r := backlogRig{spendingRig: newSpendingRig(t, primesim.Script{Call: primesim.Call{Input: 1000, Cost: 1.5}, Default: play})}
	r.start()
	for _, issue := range []string{"1", "2"} {
		ask, _ := r.askHeld("", issue)
		r.asks = append(r.asks, ask)
	}
	for _, issue := range []string{"3", "4"} {
		ask, _ := r.askQueued(issue)
		r.asks = append(r.asks, ask)
	}
	return r
}

func (r *rig) wantNoService() {
	r.tb.Helper()
	if info, err := r.client().Info(patient(r.tb)); !errors.Is(err, control.ErrNoService) {
		r.tb.Errorf("a service is running (pid %d): %v", info.PID, err)
	}
}

func TestEveryViewLeadsWithADeadServiceAndHasTheTrueSpend(t *testing.T) {
	t.Parallel()
	together(t, map[string]outage{"killed": ended(syscall.SIGKILL), "suspended": suspended(syscall.SIGSTOP)}, func(t *testing.T, outage outage) {
		r := newBacklogRig(t)
		outage(r.spendingRig)
		for _, issue := range []string{"1", "2"} {
			must(t, r.prime.Release(issue))
			r.await(primesim.Idle, issue)
		}

		digest := r.output("digest")
		for _, want := range []string{
			`Needs a person: 1\n- 4 unfinished runs must wait for the service`, `Runs: 4 \(2 queued, 2 finishing\)`,
			`Total cost: \$72\.00`, `by all runs: \$72\.00 of`, `pull/\d`,
		} {
			captured(t, digest, want)
		}
		views := map[string][]string{"status": {"status"}, "one": {"status", "3"}, "list": {"list"}, "digest": {"digest"}}
		together(t, views, func(t *testing.T, args []string) { captured(t, r.output(args...), `^The service is not running`) })
		captured(t, r.output("result", "1"), `The service is not running.*\n.* has ended as completed, .*\$36\.00`)
		if v := r.status("3"); !v.Unwatched || v.WhyQueued != "no-service" {
			t.Errorf("a queued run is shown as %+v", v)
		}
	})
}

func TestStoppingStartsNothing(t *testing.T) {
	t.Parallel()
	r := newBacklogRig(t)
	r.output("service", "stop")
	for _, args := range [][]string{{"cancel", "4"}, {"stop", "1"}, {"pause"}} {
		r.output(args...)
		r.wantNoService()
	}
	agent := r.mcpClient(mcpProtocol)
	for _, tool := range []string{"get_run", "wait_run", "cancel_run"} {
		captured(t, agent.call(tool, toolArgs{"run": "2"}).text, `The service is not running|Done without the service`)
		r.wantNoService()
	}
	r.wantNoProcesses()
	r.wantPrompts(2)

	r.start()
	for _, i := range []int{0, 1, 3} {
		awaitAck(t, r.alice, r.asks[i], ` cancelled: `)
	}
	if v := r.status("3"); v.State != run.Queued {
		t.Errorf("the run that was left is %s", v.State)
	}
}

func TestAServiceThatDoesNotAnswerCanBeStopped(t *testing.T) {
	t.Parallel()
	r := newSpendingRig(t, primesim.Script{})
	r.start()
	r.service.suspend(t, syscall.SIGSTOP)
	captured(t, r.output("service", "stop"), `^Stopped feature-factory`)
	<-r.service.exited
}

func TestAServiceWhoseSocketIsDeletedCanBeReachedAgain(t *testing.T) {
	t.Parallel()
	r := newSpendingRig(t, primesim.Script{})
	r.start()
	must(t, os.RemoveAll(r.paths.Sockets))
	meshtest.Eventually(t, "it to answer", func() bool {
		info, _ := r.client().Info(patient(t))
		return info.PID == r.service.Process.Pid
	})
}

func TestAServiceThatWaitsTakesThePlaceOfOneThatEnds(t *testing.T) {
	t.Parallel()
	r := newSpendingRig(t, primesim.Script{})
	r.start()
	next := r.serve("--wait")
	meshtest.Eventually(t, "it to wait", func() bool {
		log, _ := os.ReadFile(r.logFile())
		return strings.Contains(string(log), "takes its place when it ends")
	})
	r.service.signal(syscall.SIGTERM)
	meshtest.Eventually(t, "it to take over", func() bool {
		info, _ := r.client().Info(patient(t))
		return info.PID == next.Process.Pid
	})
}

func TestAServiceWhoseStateIsDeletedEndsItsRunsAndTellsTheirAskers(t *testing.T) {
	t.Parallel()
	r := newBacklogRig(t)
	meshtest.Eventually(t, "the state to be deleted", func() bool { return os.RemoveAll(r.paths.State) == nil })
	for _, ask := range r.asks {
		awaitAck(t, r.alice, ask, ` cancelled: .*state directory was deleted`)
	}
	<-r.service.exited
	r.wantNoProcesses()
	r.wantPrompts(2)
}

func TestTheGuardEndsRunsThatNoCommandCanNameAnyMore(t *testing.T) {
	t.Parallel()
	r := newBacklogRig(t)
	r.awaitGuard(0)
	r.awaitGuardsLook()
	r.service.signal(syscall.SIGKILL)
	must(t, os.RemoveAll(r.paths.State))
	r.wantNoProcesses()
}

// awaitGuardsLook waits until the guard is connected to each of the two sessions.
func (r backlogRig) awaitGuardsLook() {
	r.tb.Helper()
	if runtime.GOOS != "linux" {
		r.tb.Skip("only Linux shows which sockets another process has open")
	}
	meshtest.Eventually(r.tb, "the guard to watch both runs", func() bool {
		files, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", r.guardPID()))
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
	r.output("pause")
	r.service.signal(syscall.SIGKILL)
	for _, issue := range []string{"1", "2"} {
		must(t, r.prime.Release(issue))
		r.await(primesim.Idle, issue)
	}
	r.output("cancel", "4")
	captured(t, r.output("status"), `[012] of 2 slots busy`)
	if got := r.mcpClient(mcpProtocol).call("get_run", toolArgs{"run": "1"}); got.Total.Cost != 36 {
		t.Errorf("it has spent $%v: %s", got.Total.Cost, got.text)
	}
}
