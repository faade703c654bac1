package desk

import (
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"feature-factory/prime/journal"
	"feature-factory/prime/pull"
	"feature-factory/prime/queue"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/settings"
	"feature-factory/prime/statedir"
	"feature-factory/prime/supervisor"
	"feature-factory/profiles"
)

var (
	asker      = run.Principal{Name: "shop-codex", ID: "1", Circle: "dev"}
	askingPeer = Caller{Role: Peer, Principal: asker}
	person     = Caller{Role: Person, Principal: run.Principal{Name: "telegram"}}
	operator   = Caller{Role: Operator}
)

func peerNamed(name string) Caller { return Caller{Role: Peer, Principal: run.Principal{Name: name}} }

// heldBy is the id of a run whose failure holds others.
const heldBy = "ff-000000ff"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// isRefusal reports whether err is a refusal that has all of those words.
func isRefusal(err error, words ...string) bool {
	return refusal.Is(err) && !slices.ContainsFunc(words, func(w string) bool { return !strings.Contains(err.Error(), w) })
}

// refusedAsWanted reports whether err is a refusal that says want. If want is "", err must be nil.
func refusedAsWanted(err error, want string) bool {
	if want == "" {
		return err == nil
	}
	return isRefusal(err, want)
}

// stored returns a queued run as the journal would have it.
func stored(id, repo string, by run.Principal) run.Run {
	request := run.Request{Repo: repo, Askers: []run.Principal{by}}
	profile := run.Profile{Limit: profiles.Profile{Mode: profiles.Gated}}
	return run.New(id, request, profile, "", 0, time.Now())
}

// newDesk serves /shop, and has those runs. It has no slot, so none of them starts.
func newDesk(t *testing.T, access Access, runs ...run.Run) Desk {
	t.Helper()
	dir := t.TempDir()
	j, err := journal.Open(filepath.Join(dir, "journal.db"))
	must(t, err)
	for _, r := range runs {
		must(t, j.Add(r, ""))
	}
	must(t, j.SetSetting("failures", queue.Failures{{Run: heldBy, Reason: "a test", Holds: true}}))
	must(t, j.Close())
	sup, err := supervisor.Open(supervisor.Config{
		Settings: settings.Snapshot{
			Machine: settings.Machine{
				Dir:     statedir.Dir{Path: dir, Sockets: dir},
				Environ: os.Environ(),
				ReadEnv: func(string) ([]string, error) { return nil, fs.ErrNotExist },
			},
			Settings: settings.Settings{Repos: []settings.Repo{{Path: "/shop"}}, Profiles: profiles.Builtin()},
		},
		Rules: run.Rules{Recheck: time.Hour, Pull: pull.DefaultPace()},
		Log:   slog.New(slog.DiscardHandler),
	})
	must(t, err)
	t.Cleanup(func() { sup.Close() })
	d := New(sup)
	d.Access = func() Access { return access }
	return d
}

// ended returns run number n, which ended so that many hours ago.
func ended(n int, repo string, by run.Principal, outcome run.Outcome, hours float64) run.Run {
	r := stored(fmt.Sprintf("ff-%08x", n), repo, by)
	r.RepoName = repo[1:]
	r.State = run.Ended
	r.End = run.End{Outcome: outcome, At: time.Now().Add(-time.Duration(hours * float64(time.Hour)))}
	return r
}

// numbers returns the last digit of each run's id.
func numbers(views []View) (digits string) {
	for _, v := range views {
		digits += v.ID[len(v.ID)-1:]
	}
	return digits
}
