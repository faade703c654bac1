package e2e

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"feature-factory/cmd/feature-factory/e2e/rig"
	"feature-factory/mesh/repowire"
	meshsim "feature-factory/mesh/repowire/sim"
	primesim "feature-factory/prime/agent/sim"
)

func TestARunReadsItsRequestAndItsAttachmentsAndThenItsRetryReadsItsWork(t *testing.T) {
	t.Parallel()
	attempts := []attempt{
		{"read its request", "grep 'as UTF-8' ~/.local/state/feature-factory/requests/*"},
		{"read its attachment", "cat ~/.repowire/attachments/mockup.png"},
		{"read the attachment in its words", "cat ~/.repowire/attachments/photo.png"},
		{"read another ask's attachment", "cat ~/.repowire/attachments/other.png"},
		{"read through an attached link", "cat ~/.repowire/attachments/link.png"},
		{"read another attached path", "cat ~/.ssh/id_ed25519"},
		{"read a path that climbs out", "cat ~/.repowire/config.yaml"},
		{"read earlier work", "cat ../../*/checkout/.factory-sandboxes/*/src/store.md"},
		{"write earlier work", "test -w ../../*/checkout/.factory-sandboxes/*/src/store.md"},
	}
	r := newConfinedRig(t, primesim.Play{Git: true, Mishaps: []primesim.Mishap{
		shellAt("story", tryAll(attempts...)), {At: "build-api", Kind: primesim.EndBlocked},
	}})
	plantDecoys(r)
	stored := filepath.Join(r.Home, ".repowire", "attachments")
	for _, name := range []string{"mockup.png", "photo.png", "other.png"} {
		r.WriteFile(filepath.Join(stored, name), "a picture")
	}
	asOperator(r, stored, "ln -s ../config.yaml link.png")
	var attached []repowire.Attachment
	for _, path := range []string{
		stored + "/mockup.png", stored + "/link.png", stored + "/../config.yaml", r.Home + "/.ssh/id_ed25519",
	} {
		attached = append(attached, repowire.Attachment{ID: "1", Path: path, Filename: filepath.Base(path)})
	}
	r.Start()

	idea := "run: Export orders as UTF-8, like this\n[Attachment: " + stored + "/photo.png]"
	askID, err := r.Alice.Ask(rig.Context(t), "feature-factory", idea, meshsim.Attach(attached...))
	rig.Must(t, err)
	id := rig.RunID.FindString(rig.AwaitAck(t, r.Alice, askID, ` blocked: `))
	given := []string{"read its request", "read its attachment", "read the attachment in its words"}
	wantOnly(t, r.AwaitShell("", "story"), attempts, given...)

	again := primesim.Play{Mishaps: []primesim.Mishap{shellAt("spec", tryAll(attempts...))}}
	rig.Must(t, r.Prime.SetScript(primesim.Script{Default: again}))
	r.Exchange(r.Alice, "retry "+id, ` completed: `)
	wantOnly(t, r.AwaitShell("", "spec"), attempts, append(given, "read earlier work")...)
}

func TestRunsWaitUntilASandboxCanStartAndLaunchNeedsNone(t *testing.T) {
	t.Parallel()
	r := newConfinedRig(t, primesim.Play{Mishaps: []primesim.Mishap{shellAt("story", "pwd"), holdAt("story")}})
	bubblewrap, err := exec.LookPath("bwrap")
	rig.Must(t, err)
	mended := filepath.Join(r.Home, "mended")
	r.Program("bwrap", "test -e "+mended+" && exec "+bubblewrap+` "$@"; echo 'bwrap: Unknown option --unshare-user' >&2; exit 1`)
	r.Start()

	r.Ask(r.Alice, "#42")
	rig.AwaitText(t, r.Alice, `The sandbox cannot start`)
	wantAll(t, "the status", r.Output("status", "42"), " queued", "the package bubblewrap", "confine: off")
	if started := r.Count(primesim.DaemonStart); started > 0 {
		t.Errorf("Prime was started %d times without a sandbox", started)
	}

	var stderr bytes.Buffer
	launch := r.Command("launch", "--cwd", r.Repo, "--", "--autonomous", "7")
	launch.Dir = r.Home
	launch.Stderr = &stderr
	handle, err := launch.Output()
	if err != nil || !json.Valid(handle) || !strings.Contains(stderr.String(), "This run is unconfined") {
		t.Fatalf("launch: %v\n%s%s", err, handle, &stderr)
	}
	if dir := strings.TrimSpace(r.AwaitShell("7", "story")); dir != r.Repo {
		t.Errorf("the launched run works in %s", dir)
	}
	r.AwaitState("7", "working")
	wantAll(t, "its status", r.Output("status", "7"), "unconfined, since launch works in your checkout")

	r.WriteFile(mended, "")
	r.Release("42")
	var done struct{ Outcome, Confinement string }
	r.AwaitOutcome("42")
	r.Decode(&done, "status", "42", "--json")
	if done.Outcome != "completed" || done.Confinement != "on" {
		t.Errorf("the run that waited has ended as %+v", done)
	}
}

func TestLaunchDoesNotCallAConfinedRunThatItJoinsUnconfined(t *testing.T) {
	t.Parallel()
	r := newConfinedRig(t, primesim.Play{Mishaps: []primesim.Mishap{holdAt("story")}})
	r.Start()
	r.Begin("42")
	r.Await(primesim.Held, "42")
	if said := r.Says("launch", "--", "--autonomous", "42"); !json.Valid([]byte(said)) {
		t.Errorf("launch says more than its handle:\n%s", said)
	}
}
