package supervisor_test

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"feature-factory/prime/admission"
	"feature-factory/prime/factory"
	"feature-factory/prime/run"
	"feature-factory/prime/run/runtest"
	"feature-factory/prime/shown"
	"feature-factory/prime/storage"
	"feature-factory/prime/util/files"
)

func everyRun(run.Run) bool { return true }

// deletingPath returns where a run's sandbox lies while it is being deleted.
func deletingPath(root, id string) string { return factory.SandboxPath(root, "deleted."+id) }

// leave stores run number n as one that ended so long ago, and gives it a transcript and a sandbox in the user's checkout.
func (h *hosted) leave(n string, status factory.Status, ago time.Duration) run.Run {
	h.t.Helper()
	return h.leaveIn(h.repo, n, status, ago)
}

// leaveOwn is leave for a run with a checkout of its own.
func (h *hosted) leaveOwn(n string, status factory.Status, ago time.Duration) run.Run {
	h.t.Helper()
	own := h.View.Dir.OwnCheckout("ff-0000000" + n)
	h.git(h.repo, "clone", "--quiet", ".", own)
	return h.leaveIn(own, n, status, ago)
}

func (h *hosted) leaveIn(root, n string, status factory.Status, ago time.Duration) run.Run {
	h.t.Helper()
	sandbox := factory.SandboxPath(root, n)
	h.git(root, "clone", "--quiet", ".", sandbox)
	asked := run.Request{Repo: h.repo, Base: "main", Argument: n, Askers: []run.Principal{{}}}
	r := run.New("ff-0000000"+n, asked, run.Profile{}, n, 0, time.Now().Add(-ago))
	r.State = run.Ended
	r.Launched = r.Asked
	r.End = run.End{Outcome: run.Failed, At: r.Asked, Early: true}
	runtest.EditBuild(&r, func(b *run.Build) {
		b.Skill = factory.State{ID: n, Status: status, Dir: filepath.Join(sandbox, ".factory", n)}
		if root != h.repo {
			b.Checkout = root
		}
	})
	must(h.t, h.Journal().Add(r, ""))
	for _, path := range []string{h.View.Dir.Transcript(r.ID), shown.Store(h.View.Dir.Run(r.ID)).RecordFile(),
		h.View.Dir.Report(r.ID), filepath.Join(h.View.Dir.Run(r.ID), "daemon.log")} {
		h.put(path)
	}
	return r
}

func (h *hosted) put(path string) {
	h.t.Helper()
	must(h.t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(h.t, os.WriteFile(path, []byte("text\n"), 0o600))
}

// decisions checks what becomes of each item, written as "sandbox 1 unsaved" with its run's last digit.
func (h *hosted) decisions(all []storage.Item, err error) func(want ...string) {
	return func(want ...string) {
		h.t.Helper()
		must(h.t, err)
		var got []string
		for _, item := range all {
			kind := string(item.Kind)
			if item.Run != "" {
				kind += " " + item.Run[len(item.Run)-1:]
			}
			got = append(got, kind+" "+cmp.Or(string(item.Stays), "goes"))
		}
		slices.Sort(got)
		if !slices.Equal(got, slices.Sorted(slices.Values(want))) {
			h.t.Fatalf("got %q, want %q\n%+v", got, want, all)
		}
	}
}

func (h *hosted) stand(want bool, paths ...string) {
	h.t.Helper()
	for _, path := range paths {
		if files.Exists(path) != want {
			h.t.Errorf("%s exists: %t", path, !want)
		}
	}
}

func TestCleanAllLosesNothing(t *testing.T) {
	h := newHosted(t, hosting{})
	old := storage.Retention + time.Hour
	safe := h.leave("1", factory.Blocked, old)
	committed := h.leave("2", factory.Blocked, old)
	edited := h.leave("3", factory.Partial, time.Hour)
	resumable := h.leave("4", factory.Running, old)
	reused := h.leave("5", factory.Blocked, time.Hour)
	h.git(committed.Sandbox(), "commit", "--allow-empty", "-m", "Only here")
	h.put(filepath.Join(edited.Sandbox(), "notes.txt"))
	h.put(filepath.Join(reused.Build().Skill.Dir, "run.json"))
	madeSince := `{"version":1,"run_id":"5","status":"blocked","created_at":"` + time.Now().Format(time.RFC3339) + `"}`
	must(t, os.WriteFile(filepath.Join(reused.Build().Skill.Dir, "run.json"), []byte(madeSince), 0o600))

	outside, cache := filepath.Join(h.home, "outside", "file"), filepath.Join(safe.Build().Skill.Dir, "mod")
	unknown := factory.SandboxPath(h.repo, "by-hand/file")
	cutShort := filepath.Join(h.View.Dir.Trash(), "x", "file")
	oldDigest := filepath.Join(h.View.Dir.Digests(), "old")
	newDigest := filepath.Join(h.View.Dir.Digests(), "new")
	for _, path := range []string{outside, filepath.Join(cache, "v1", "file"), unknown, cutShort, oldDigest, newDigest} {
		h.put(path)
	}
	linked := h.leave("6", factory.Blocked, time.Hour)
	must(t, os.RemoveAll(linked.Sandbox()))
	must(t, os.Symlink(filepath.Dir(outside), linked.Sandbox()))
	must(t, os.Symlink(filepath.Dir(outside), filepath.Join(cache, "link")))
	must(t, os.Chmod(filepath.Join(cache, "v1"), 0o500))
	must(t, os.Chmod(cache, 0o500))
	must(t, os.Chtimes(oldDigest, safe.Asked, safe.Asked))

	going := []string{"sandbox 1 goes", "transcript 1 goes", "transcript 2 goes", "digest goes", "leftover goes"}
	staying := []string{
		"sandbox 2 unsaved", "sandbox 3 unsaved", "sandbox 4 resumable",
		"sandbox 5 foreign", "sandbox foreign", "sandbox foreign",
		"transcript 3 recent", "transcript 4 resumable", "transcript 5 recent", "transcript 6 recent", "digest recent",
	}
	gone := []string{
		safe.Sandbox(), deletingPath(h.repo, safe.ID), cutShort, oldDigest,
		h.View.Dir.Transcript(safe.ID), h.View.Dir.Transcript(committed.ID),
	}
	h.decisions(h.View.Storage.Items(h.ctx, everyRun))(slices.Concat(going, staying)...)
	h.stand(true, safe.Sandbox(), cutShort)
	noRun := func(run.Run) bool { return false }
	h.decisions(h.Cleaner.CleanAll(h.ctx, run.Principal{}, noRun))("digest goes", "digest recent", "leftover goes")
	h.decisions(h.Cleaner.CleanAll(h.ctx, run.Principal{}, everyRun))(slices.Concat(going[:3], staying)...)
	h.decisions(h.View.Storage.Items(h.ctx, everyRun))(staying...)
	h.stand(false, gone...)
	h.stand(true, outside, unknown, h.View.Dir.Report(safe.ID), shown.Store(h.View.Dir.Run(safe.ID)).RecordFile(),
		shown.Store(h.View.Dir.Run(committed.ID)).RecordFile(), h.View.Dir.Transcript(resumable.ID))
	_, err := h.Cleaner.Clean(h.ctx, run.Principal{}, reused.ID)
	refused(t, err, "is not the sandbox")
}

func TestCleaningANamedRun(t *testing.T) {
	h := newHosted(t, hosting{})
	r := h.leave("1", factory.Running, time.Hour)
	other := h.leave("2", factory.Running, time.Hour)
	h.git(r.Sandbox(), "commit", "--allow-empty", "-m", "Only here")
	all, err := h.Cleaner.Clean(h.ctx, run.Principal{}, r.ID)
	h.decisions(all, err)("sandbox 1 goes", "transcript 1 goes")
	contains(t, all[0].Unsaved, "a commit that exists nowhere else")
	h.stand(false, r.Sandbox(), h.View.Dir.Transcript(r.ID))
	h.stand(true, shown.Store(h.View.Dir.Run(r.ID)).RecordFile())
	h.stand(true, other.Sandbox(), h.View.Dir.Transcript(other.ID))
	if failures := h.View.Failures.List(); len(failures) > 0 {
		t.Errorf("its failure counts again: %+v", failures)
	}
	_, err = h.Admitter.Resume(h.ctx, operator, r.ID, "")
	refused(t, err, "To start it afresh")
	r = h.now(r.ID)
	_, err = h.View.Storage.Diff(h.ctx, r, storage.DiffQuery{})
	refused(t, err, "deleted with `clean`")

	h.put(filepath.Join(deletingPath(h.repo, r.ID), "left by a crash"))
	h.put(filepath.Join(deletingPath(h.repo, other.ID), "not ours, since that run was never cleaned"))
	h.decisions(h.Cleaner.Clean(h.ctx, run.Principal{}, r.ID))("leftover 1 goes")
	all, err = h.Cleaner.CleanAll(h.ctx, run.Principal{}, everyRun)
	h.decisions(all, err)("sandbox foreign", "sandbox 2 resumable", "transcript 2 resumable")
}

func TestCleanRacesAResumeAndARetry(t *testing.T) {
	h := newHosted(t, hosting{})
	h.pause()
	for i, n := range strings.Split("123456", "") {
		leave := h.leaveOwn
		if i < 2 {
			leave = h.leave
		}
		r := leave(n, factory.Running, time.Hour)
		var rival admission.Result
		var rivalErr error
		var both sync.WaitGroup
		both.Go(func() {
			if i%2 == 0 {
				rival, rivalErr = h.Admitter.Resume(h.ctx, operator, r.ID, "")
			} else {
				rival, rivalErr = h.Admitter.Retry(h.ctx, operator, r.ID, "")
			}
		})
		both.Go(func() { _, _ = h.Cleaner.Clean(h.ctx, run.Principal{}, r.ID) }) // The clean is refused if the resume came first.
		both.Wait()
		got := h.now(r.ID)
		stands := files.Exists(r.Sandbox())
		resumed := rivalErr == nil && rival.Run.ID == r.ID
		whole := !got.Cleaned && files.Exists(h.View.Dir.Transcript(r.ID))
		if got.Cleaned == stands || resumed && !whole {
			t.Errorf("%s has %+v, its rival %v, and its sandbox stands: %t", r.ID, got.Successor(), rivalErr, stands)
		}
	}
}

func TestARetriedRunsSandboxWaitsForItsRetry(t *testing.T) {
	t.Parallel()
	for name, leave := range map[string]func(*hosted, string, factory.Status, time.Duration) run.Run{
		"in place": (*hosted).leave, "in its own checkout": (*hosted).leaveOwn,
	} {
		t.Run(name, func(t *testing.T) {
			h := newHosted(t, hosting{})
			h.pause()
			r := leave(h, "1", factory.Blocked, time.Hour)
			fresh := h.admitted(h.Admitter.Retry(h.ctx, operator, r.ID, ""))
			h.decisions(h.Cleaner.CleanAll(h.ctx, run.Principal{}, everyRun))("sandbox 1 retried", "transcript 1 recent")
			_, err := h.Cleaner.Clean(h.ctx, run.Principal{}, fresh.ID)
			refused(t, err, "still queued")
			h.decisions(h.Cleaner.Clean(h.ctx, run.Principal{}, r.ID))("sandbox 1 goes", "transcript 1 goes")
			h.stand(false, r.Sandbox())
		})
	}
}

func TestCleanAllLosesNothingInARunsOwnCheckout(t *testing.T) {
	h := newHosted(t, hosting{})
	old := storage.Retention + time.Hour
	safe := h.leaveOwn("1", factory.Blocked, time.Hour)
	committed := h.leaveOwn("2", factory.Blocked, old)
	edited := h.leaveOwn("3", factory.Partial, old)
	resumable := h.leaveOwn("4", factory.Running, old)
	h.git(committed.Sandbox(), "commit", "--allow-empty", "-m", "Only here")
	h.put(filepath.Join(edited.Sandbox(), "notes.txt"))
	h.decisions(h.Cleaner.CleanAll(h.ctx, run.Principal{}, everyRun))(
		"sandbox 1 goes", "sandbox 2 unsaved", "sandbox 3 unsaved", "sandbox 4 resumable",
		"transcript 1 recent", "transcript 2 goes", "transcript 3 goes", "transcript 4 resumable")
	h.stand(false, safe.FactoryRoot(), h.View.Dir.Transcript(committed.ID))
	h.stand(true, committed.Sandbox(), edited.Sandbox(), resumable.Sandbox())

	all, err := h.Cleaner.Clean(h.ctx, run.Principal{}, committed.ID)
	h.decisions(all, err)("sandbox 2 goes")
	contains(t, all[0].Unsaved, "a commit that exists nowhere else")
	h.stand(false, committed.FactoryRoot())
}
