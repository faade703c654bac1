package holds

import (
	"log/slog"
	"maps"
	"slices"
	"sync"

	"feature-factory/prime/queue"
	"feature-factory/prime/run"
	"feature-factory/prime/runs"
	"feature-factory/prime/settings"
	"feature-factory/prime/util/clock"
)

// Holds starts holds, paces their tries and ends them. It is safe for concurrent use.
type Holds struct {
	Runs     *runs.Table
	Failures *Failures
	Settings *settings.Source
	Rules    run.Rules
	Clock    clock.Clock
	Log      *slog.Logger

	mu    sync.Mutex
	tries map[string]try // by the id of a live run
}

// A try is what is known of a run's last launch besides what the run stores. A restart forgets it.
type try struct {
	launchHash uint64 // see [settings.Snapshot.LaunchHash]
	disproved  bool   // another run has got past the same failure; the next Pace acts on that
}

func (h *Holds) updateTry(id string, change func(*try)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.tries == nil {
		h.tries = map[string]try{}
	}
	t := h.tries[id]
	change(&t)
	h.tries[id] = t
}

func (h *Holds) launchHash(e *runs.Entry) uint64 {
	return h.Settings.Current().LaunchHash(e.Run(), e.CallerEnv())
}

// NoteTry notes with which settings a run is about to be launched.
func (h *Holds) NoteTry(e *runs.Entry) {
	hash := h.launchHash(e)
	h.updateTry(e.Run().ID, func(t *try) { t.launchHash = hash })
}

// forgetEnded drops what is known of the runs that are no longer live.
func (h *Holds) forgetEnded() {
	h.mu.Lock()
	defer h.mu.Unlock()
	maps.DeleteFunc(h.tries, func(id string, _ try) bool { return h.Runs.Entry(id) == nil })
}

// NoteProgress is called when a run's session has got further than before. That may disprove the failures of other runs.
func (h *Holds) NoteProgress(r *run.Run) {
	err := h.Failures.update(func(all queue.Failures) queue.Failures { return all.Unrefuted(r) })
	if err != nil {
		h.Log.Warn("cannot store that runs get to work again", "run", r.ID, "error", err)
	}
	for _, other := range h.Runs.Live() {
		failure := other.LaunchFailure
		shared := failure.Reason != "" && !failure.Alone && arePeers(r, other)
		gotPast := r.Session().Opened.After(failure.Since) && r.Session().Proof >= failure.Disproof()
		if shared && gotPast {
			h.updateTry(other.ID, func(t *try) { t.disproved = true })
		}
	}
}

// arePeers reports whether two different runs have the same scope, and so are likely to fail alike.
func arePeers(a, b *run.Run) bool { return a.ID != b.ID && a.Scope() == b.Scope() }

// HasUntriedPeer reports whether another run of r's scope may yet show that r's failure is not r's own.
// Such a run has yet to get its first reply from the model, and is not already failing in another way.
func (h *Holds) HasUntriedPeer(r *run.Run) bool {
	return slices.ContainsFunc(h.Runs.Live(), func(other *run.Run) bool {
		ready := other.State == run.Queued && !other.Prerequisites.PendingForLong()
		unanswered := (other.State == run.Starting || other.State == run.Working) && other.Session().Proof == run.NoProof
		ours, theirs := r.LaunchFailure, other.LaunchFailure
		failsOtherwise := ours.Unconfirmed && theirs.Unconfirmed && !run.Alike(ours.Reason, theirs.Reason)
		return (ready || unanswered) && !failsOtherwise && arePeers(r, other)
	})
}

// HoldAfterFailures starts a hold in each scope whose runs keep ending alike.
func (h *Holds) HoldAfterFailures(runs.Tx) {
	for _, failure := range slices.Backward(h.Failures.List().Holding()) {
		if queue.HoldsOf(h.Runs.Live())[failure.Scope] == "" {
			h.chooseRunToTry(failure.Scope, failure.LaunchFailure())
		}
	}
}

// chooseRunToTry gives a launch failure to the first queued run of a scope that has none and is ready to start.
// That run then holds the others, and is the one that is tried.
func (h *Holds) chooseRunToTry(scope run.Scope, failure run.LaunchFailure) {
	candidates := slices.DeleteFunc(h.Runs.Live(), func(r *run.Run) bool {
		ready := r.State == run.Queued && r.LaunchFailure.Reason == "" && !r.Prerequisites.Pending()
		return !ready || r.Scope() != scope
	})
	if len(candidates) == 0 {
		return
	}
	if e := h.Runs.Entry(slices.MinFunc(candidates, queue.Compare).ID); e != nil {
		h.NoteTry(e)
		// The rules never refuse this, and it need not be stored.
		_, _ = h.Runs.Apply(e, run.ShareFailure{LaunchFailure: failure})
	}
}

// Pace marks each run as due whose failed launch should now be tried again. Call it about once a second.
func (h *Holds) Pace() {
	for _, e := range h.Runs.Entries() {
		h.paceTry(e)
	}
	h.trySecondRuns()
	h.forgetEnded()
}

func (h *Holds) paceTry(e *runs.Entry) {
	r := e.Run()
	failed := r.LaunchFailure.Reason != ""
	if failed && r.State != run.Queued { // A try that began before the cause was mended must not count against it.
		return
	}
	last := h.takeTry(r.ID)
	if !failed {
		return
	}
	var due bool
	if !r.LaunchFailure.Due {
		waitedEnough := h.Rules.IsDue(r.LaunchFailure, h.Clock.Now())
		due = waitedEnough || last.launchHash != h.launchHash(e) // The hash changes when the operator edits a setting.
	}
	if due || last.disproved {
		_, _ = h.Runs.Apply(e, run.TryAgain{Alone: last.disproved}) // The rules never refuse this, and it need not be stored.
	}
}

// takeTry returns a run's last try, and clears its disproved flag.
func (h *Holds) takeTry(id string) try {
	h.mu.Lock()
	defer h.mu.Unlock()
	last := h.tries[id]
	if last.disproved {
		h.tries[id] = try{launchHash: last.launchHash}
	}
	return last
}

// trySecondRuns has one more run tried in each scope whose hold has lasted, since
// the failure may concern only the runs that have met it.
func (h *Holds) trySecondRuns() {
	live := h.Runs.Live()
	for scope := range queue.HoldsOf(live) {
		var failures []run.LaunchFailure
		for _, r := range live {
			if r.Holds() && r.Scope() == scope {
				failures = append(failures, r.LaunchFailure)
			}
		}
		failure := failures[0]
		triedSecond := slices.ContainsFunc(failures, func(f run.LaunchFailure) bool { return f.Second })
		if !triedSecond && failure.Tried.Sub(failure.Since) >= h.Rules.SecondOpinion {
			failure.Due = true
			failure.Second = true
			h.chooseRunToTry(scope, failure)
		}
	}
}
