package confinement

import (
	"strings"
	"testing"

	"feature-factory/prime/gateway"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/settings"
)

func newLaunch(t *testing.T, kind run.Kind) Launch {
	t.Helper()
	l := Launch{Settings: new(settings.Snapshot), Run: run.Run{Kind: kind}, Env: []string{"TMPDIR=" + t.TempDir()}}
	l.Settings.Dir.Path = t.TempDir()
	l.Run.ID = "ff-00000002"
	return l
}

func wantRefusal(t *testing.T, err error, words string) {
	t.Helper()
	if !refusal.Is(err) || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want a refusal with %q", err, words)
	}
}

func TestNoRevisionWorksOnABranchThatItsParentHasOnlyNamed(t *testing.T) {
	t.Parallel()
	l := newLaunch(t, run.Revision{Parent: "ff-00000001", Pull: run.PullRef{Branch: "theirs"}})
	if err := l.CheckBranch(); err != nil {
		t.Fatalf("with a parent that had no gateway: %v", err)
	}
	parent := l
	parent.Run.ID = l.Run.Parent()
	g := gateway.Gateway{Grant: gateway.Grant{Dir: parent.folder().Gateway(), FetchURL: t.TempDir()}}
	if _, err := g.Open(t.Context()); err != nil {
		t.Fatal(err)
	}
	wantRefusal(t, l.CheckBranch(), "has not pushed that branch")
}

func TestAConfinedRunBorrowsNoDaemon(t *testing.T) {
	t.Parallel()
	l := newLaunch(t, run.Feature{Build: run.Build{Checkout: t.TempDir()}})
	l.Run.Host = run.Host{Dir: t.TempDir(), Socket: t.TempDir() + "/daemon.sock"}
	l.Run.Confinement.Mode = l.Settings.ConfineMode(&l.Run)
	_, err := l.Daemon(t.Context())
	wantRefusal(t, err, "is confined")
}
