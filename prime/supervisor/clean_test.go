package supervisor

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"feature-factory/prime/factory"
	"feature-factory/prime/run"
)

func everyRun(run.Run) bool { return true }

// leave stores run number n as one that ended so long ago, and gives it a sandbox and a transcript.
func (h *hosted) leave(n string, status factory.Status, ago time.Duration) run.Run {
	h.t.Helper()
	sandbox := factory.SandboxPath(h.repo, n)
	h.git(h.repo, "clone", "--quiet", ".", sandbox)
	r := run.New("ff-0000000"+n, run.Request{Repo: h.repo, Base: "main", Argument: n, Askers: []run.Party{{}}}, run.Terms{}, n, 0, time.Now().Add(-ago))
	r.State, r.End = run.Ended, run.End{Outcome: run.Failed, At: r.Asked, Early: true}
	r.Factory = factory.State{ID: n, Status: status, Dir: filepath.Join(sandbox, ".factory", n)}
	must(h.t, h.journal.Add(r, ""))
	for _, path := range []string{h.SessionFile(r.ID), h.shownStore(r.ID).RecordFile(),
		h.ReportFile(r.ID), filepath.Join(h.Dir(r.ID), "daemon.log")} {
		h.put(path)
	}
	return r
}

func (h *hosted) put(path string) {
	h.t.Helper()
	must(h.t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(h.t, os.WriteFile(path, []byte("text\n"), 0o600))
}

// fates checks what becomes of each holding, as "sandbox 1 unsaved" with its run's last digit.
func (h *hosted) fates(all []Holding, err error) func(want ...string) {
	return func(want ...string) {
		h.t.Helper()
		must(h.t, err)
		var got []string
		for _, held := range all {
			got = append(got, strings.Join(strings.Fields(string(held.Kind)+" "+held.Run[max(len(held.Run)-1, 0):]+" "+cmp.Or(string(held.Stays), "goes")), " "))
		}
		if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
			h.t.Fatalf("got %q, want %q\n%+v", got, want, all)
		}
	}
}

func (h *hosted) stand(want bool, paths ...string) {
	h.t.Helper()
	for _, path := range paths {
		if exists(path) != want {
			h.t.Errorf("%s exists: %t", path, !want)
		}
	}
}

func TestCleanAllLosesNothing(t *testing.T) {
	h, old := newHosted(t, hosting{}), Retention+time.Hour
	safe, committed, edited := h.leave("1", factory.Blocked, old), h.leave("2", factory.Blocked, old), h.leave("3", factory.Partial, time.Hour)
	resumable, reused := h.leave("4", factory.Running, old), h.leave("5", factory.Blocked, time.Hour)
	h.git(committed.Sandbox(), "commit", "--allow-empty", "-m", "Only here")
	h.put(filepath.Join(edited.Sandbox(), "notes.txt"))
	h.put(filepath.Join(reused.Factory.Dir, "run.json"))
	must(t, os.WriteFile(filepath.Join(reused.Factory.Dir, "run.json"), []byte(`{"version":1,"run_id":"5","status":"blocked","created_at":"`+time.Now().Format(time.RFC3339)+`"}`), 0o600))

	outside, cache := filepath.Join(h.home, "outside", "file"), filepath.Join(safe.Factory.Dir, "mod")
	unknown, cutShort := factory.SandboxPath(h.repo, "by-hand/file"), filepath.Join(h.trashDir(), "x", "file")
	oldDigest, newDigest := filepath.Join(h.DigestDir(), "old"), filepath.Join(h.DigestDir(), "new")
	for _, path := range []string{outside, filepath.Join(cache, "v1", "file"), unknown, cutShort, oldDigest, newDigest} {
		h.put(path)
	}
	linked := h.leave("6", factory.Blocked, time.Hour)
	must(t, cmp.Or(os.RemoveAll(linked.Sandbox()), os.Symlink(filepath.Dir(outside), linked.Sandbox()), os.Symlink(filepath.Dir(outside), filepath.Join(cache, "link")),
		os.Chmod(filepath.Join(cache, "v1"), 0o500), os.Chmod(cache, 0o500), os.Chtimes(oldDigest, safe.Asked, safe.Asked)))

	going := []string{"sandbox 1 goes", "transcript 1 goes", "transcript 2 goes", "digest goes", "leftover goes"}
	staying := []string{
		"sandbox 2 unsaved", "sandbox 3 unsaved", "sandbox 4 resumable", "sandbox 5 foreign", "sandbox foreign", "sandbox foreign",
		"transcript 3 recent", "transcript 4 resumable", "transcript 5 recent", "transcript 6 recent", "digest recent",
	}
	gone := []string{safe.Sandbox(), doomedPath(h.repo, safe.ID), h.SessionFile(safe.ID), h.SessionFile(committed.ID), cutShort, oldDigest}
	h.fates(h.Holdings(h.ctx, everyRun))(slices.Concat(going, staying)...)
	h.stand(true, safe.Sandbox(), cutShort)
	h.fates(h.CleanAll(h.ctx, operator, func(run.Run) bool { return false }))("digest goes", "digest recent", "leftover goes")
	h.fates(h.CleanAll(h.ctx, operator, everyRun))(slices.Concat(going[:3], staying)...)
	h.fates(h.Holdings(h.ctx, everyRun))(staying...)
	h.stand(false, gone...)
	h.stand(true, outside, unknown, h.ReportFile(safe.ID), h.shownStore(safe.ID).RecordFile(),
		h.shownStore(committed.ID).RecordFile(), h.SessionFile(resumable.ID))
	_, err := h.Clean(h.ctx, operator, reused.ID)
	refused(t, err, "is not the sandbox")
}

func TestCleaningANamedRun(t *testing.T) {
	h := newHosted(t, hosting{})
	r, other := h.leave("1", factory.Running, time.Hour), h.leave("2", factory.Running, time.Hour)
	h.git(r.Sandbox(), "commit", "--allow-empty", "-m", "Only here")
	all, err := h.Clean(h.ctx, operator, r.ID)
	h.fates(all, err)("sandbox 1 goes", "transcript 1 goes")
	contains(t, all[0].Unsaved, "a commit that exists nowhere else")
	h.stand(false, r.Sandbox(), h.SessionFile(r.ID))
	h.stand(true, h.shownStore(r.ID).RecordFile())
	h.stand(true, other.Sandbox(), h.SessionFile(other.ID))
	if failures := h.Failures(); len(failures) > 0 {
		t.Errorf("its failure counts again: %+v", failures)
	}
	_, _, err = h.Resume(h.ctx, operator, r.ID, "")
	refused(t, err, "To start it afresh")
	r, _ = h.Get(r.ID)
	_, err = h.Changes(h.ctx, r, DiffQuery{})
	refused(t, err, "deleted with `clean`")

	h.put(filepath.Join(doomedPath(h.repo, r.ID), "left by a crash"))
	h.put(filepath.Join(doomedPath(h.repo, other.ID), "not ours, since that run was never cleaned"))
	h.fates(h.Clean(h.ctx, operator, r.ID))("leftover 1 goes")
	h.fates(h.CleanAll(h.ctx, operator, everyRun))("sandbox foreign", "sandbox 2 resumable", "transcript 2 resumable")
}

func TestCleanRacesAResumeAndARetry(t *testing.T) {
	h := newHosted(t, hosting{})
	must(t, h.Pause(run.Party{}, ""))
	for i, n := range strings.Split("123456", "") {
		r := h.leave(n, factory.Running, time.Hour)
		var rival run.Run
		var rivalErr error
		var both sync.WaitGroup
		both.Go(func() {
			if i%2 == 0 {
				rival, _, rivalErr = h.Resume(h.ctx, operator, r.ID, "")
			} else {
				rival, rivalErr = h.Retry(h.ctx, operator, r.ID, "")
			}
		})
		both.Go(func() { _, _ = h.Clean(h.ctx, operator, r.ID) }) // it is refused if the resume came first
		both.Wait()
		got, err := h.Get(r.ID)
		must(t, err)
		stands := exists(r.Sandbox()) || exists(factory.AsidePath(h.repo, r.ID))
		if got.Remains.Cleaned == stands || rival.ID == r.ID && rivalErr == nil && (got.Remains.Cleaned || !exists(h.SessionFile(r.ID))) {
			t.Errorf("%s has %+v, its rival %v, and its sandbox stands: %t", r.ID, got.Remains, rivalErr, stands)
		}
	}
}

func TestASandboxThatIsSetAsideWaitsForItsRetry(t *testing.T) {
	h := newHosted(t, hosting{})
	must(t, h.Pause(run.Party{}, ""))
	r := h.leave("1", factory.Blocked, time.Hour)
	fresh, err := h.Retry(h.ctx, operator, r.ID, "")
	must(t, err)
	h.fates(h.CleanAll(h.ctx, operator, everyRun))("set-aside 1 retried", "transcript 1 recent")
	_, err = h.Clean(h.ctx, operator, fresh.ID)
	refused(t, err, "still queued")
	h.fates(h.Clean(h.ctx, operator, r.ID))("set-aside 1 goes", "transcript 1 goes")
	h.stand(false, factory.AsidePath(h.repo, r.ID))
}
