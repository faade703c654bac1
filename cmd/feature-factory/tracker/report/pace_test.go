package report

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"feature-factory/prime/desk"
)

func taskIn(checkout string, k kind, c class) task {
	return task{entry: &entry{}, view: desk.View{RepoPath: checkout}, kind: k, class: c}
}

func newPacer() *pacer { return &pacer{gap: time.Minute, lanes: map[laneKey]*lane{}} }

func (p *pacer) mayStart(t task) bool {
	at, ok := p.earliest(t)
	return ok && !at.After(time.Now())
}

func TestALongQueueLeavesRoomForGatesAndResults(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		p, queued := newPacer(), taskIn("a", status, unbegunStatus)
		written := 0
		for end := time.Now().Add(time.Hour); time.Now().Before(end); written++ {
			at, _ := p.earliest(queued)
			time.Sleep(time.Until(at))
			p.begin(queued)
			p.end(queued, true, false)
		}
		if written < 300 || written > 340 {
			t.Errorf("%d statuses were written in an hour", written)
		}
		if p.mayStart(queued) || !p.mayStart(taskIn("a", result, unbegunResult)) || !p.mayStart(taskIn("a", status, unrationed)) {
			t.Error("the queue's statuses hold up something else, or nothing holds them up")
		}
	})
}

func TestEditsHoldUpNoGate(t *testing.T) {
	t.Parallel()
	p := newPacer()
	for _, checkout := range []string{"a", "b", "c", "d"} {
		p.begin(taskIn(checkout, status, unrationed))
	}
	gate, edit := taskIn("a", wait, unrationed), taskIn("e", status, unrationed)
	if !p.mayStart(gate) || p.mayStart(edit) {
		t.Error("the gate waits, or a fifth edit does not")
	}
	if first := slices.MinFunc([]task{edit, taskIn("a", result, unrationed), gate}, byUrgency); first.kind != wait {
		t.Errorf("a %s comes first", first.kind)
	}
}

func TestAFailingRepositorySlowsOnlyItself(t *testing.T) {
	t.Parallel()
	p, failing := newPacer(), taskIn("a", status, unbegunStatus)
	for range 1000 {
		p.begin(failing)
		p.end(failing, false, true)
	}
	if at, _ := p.earliest(failing); time.Until(at) < p.gap/2 || !p.mayStart(taskIn("b", status, spare)) {
		t.Errorf("it is tried again in %v, or has used up the allowance", time.Until(at))
	}
}
