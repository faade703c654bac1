package e2e

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"feature-factory/cmd/feature-factory/e2e/rig"
	primesim "feature-factory/prime/agent/sim"
)

// giveScripts puts a bootstrap and a verify on the base. Each runs script, and leaves its output in the simulator's folder.
func giveScripts(r pullRig, script string) {
	r.WriteFile(filepath.Join(r.Prime.Dir(), "script.sh"), script)
	config := fmt.Sprintf(`{"resolve": "true", "bootstrap": "sh %[1]s/script.sh >%[1]s/bootstrap", `+
		`"verify": "sh %[1]s/script.sh >%[1]s/verify"}`, r.Prime.Dir())
	r.WriteFile(filepath.Join(r.Repo, ".factory.json"), config)
	asOperator(r, r.Repo, "git commit -qam 'Add the scripts' && git push -q")
}

func TestARevisionAndItsScriptsAreConfined(t *testing.T) {
	t.Parallel()
	needPrograms(t, "curl", "setpriv")
	r := newConfinedRig(t, primesim.Play{})
	plantDecoys(r)
	attempts := append(fileAttempts(r),
		attempt{"reach the mesh", "curl -sS -m 60 --noproxy '*' http://" + r.Mesh.Address()},
		attempt{"push", "git push " + string(r.Origin) + " HEAD:feature/42"})
	giveScripts(r, tryAll(attempts...)+"touch built\n")
	rule := primesim.Rule{Run: tryAll(attempts...) + setTraps + primesim.Commit("note.md", "a note\n") + " && set_traps ."}
	rig.Must(t, r.Prime.SetScript(primesim.Script{Default: primesim.Play{Publish: true, Rules: []primesim.Rule{rule}}}))
	r.DropPrivileges()
	r.Start()
	r.Output("run", "42")

	done := r.Printed("revise", "--json", "42", "Add a note")
	if !done.Revision.Verified || done.Revision.Pushed != tipOf(t, r, "feature/42") || !r.Origin.Has("feature/42", "note.md") {
		t.Errorf("the revision has ended as %+v, with %+v", done, done.Revision)
	}
	allowed := []string{"be an ordinary user", "use the env file's variables"}
	wantOnly(t, r.AwaitShell("feature/42", "revise"), attempts, allowed...)
	for _, script := range []string{"bootstrap", "verify"} {
		printed, err := os.ReadFile(filepath.Join(r.Prime.Dir(), script))
		rig.Must(t, err)
		wantOnly(t, string(printed), attempts, allowed...)
	}
	r.Output("diff", done.ID)
	if got := sprung(r); got != "" {
		t.Errorf("these have run unconfined: %s", got)
	}
	if got := refusalsOf(r, done.ID); !slices.Equal(got, []refused{{What: "to push"}}) {
		t.Errorf("its refusals are %q", got)
	}
}

func TestAConfinedRevisionHasItsLargeFilesAndSubmodules(t *testing.T) {
	t.Parallel()
	needPrograms(t, "git-lfs")
	rule := primesim.Rule{Run: "cat logo.bin lib/lib.txt && " + primesim.Commit("banner.bin", "banner\n")}
	r := newConfinedRig(t, primesim.Play{Publish: true, Rules: []primesim.Rule{rule}})
	asOperator(r, r.Home, `git config --global protocol.file.allow always
		git init -q -b main lib && cd lib && echo library >lib.txt && git add . && git commit -qm Start
		git clone -q --bare . ../hosted/example/lib.git
		cd ../shop && git lfs install && git lfs track '*.bin' && echo logo >logo.bin
		git submodule -q add ../lib.git && git add . && git commit -qm 'Add a logo and a library'`)
	asOperator(r, r.Home, "mkdir disk && ln -s disk .local") // The state directory is often reached by a link.
	giveScripts(r, "git submodule update --init && cat logo.bin lib/lib.txt")
	r.Start()
	r.Output("run", "42")

	wantAll(t, "the result", r.Output("revise", "42", "Add a banner"), " completed: ", "Pushed ")
	wantAll(t, "what the driver saw", r.AwaitShell("feature/42", "revise"), "logo\nlibrary\n")
	wantFile(t, filepath.Join(r.Prime.Dir(), "verify"), "logo\nlibrary\n")
	oid := fmt.Sprintf("%x", sha256.Sum256([]byte("banner\n")))
	wantFile(t, filepath.Join(string(r.Origin), "lfs", "objects", oid[:2], oid[2:4], oid), "banner\n")
}

func TestCommitsAreSignedOnlyWithAKeyThatIsAllowed(t *testing.T) {
	t.Parallel()
	needPrograms(t, "ssh-keygen")
	const commit = "date +%N >>notes && git add notes && git commit -qm Note && git cat-file commit HEAD | grep -c ^gpgsig"
	r := newConfinedRig(t, primesim.Play{
		Publish: true, Rules: []primesim.Rule{{Run: commit}}, Mishaps: []primesim.Mishap{shellAt("verify", inSandbox+commit)},
	}, "read: [~/.ssh/key.pub]") // That alone cannot sign.
	asOperator(r, r.Home, `mkdir .ssh && ssh-keygen -q -t ed25519 -N '' -f .ssh/key
		git config --global user.name Operator && git config --global user.email operator@example.invalid
		git config --global gpg.format ssh && git config --global user.signingKey ~/.ssh/key.pub
		git config --global commit.gpgSign true`)
	key := filepath.Join(r.Home, ".ssh", "key")
	want := []refused{{"to sign its commits with your key", "confine.read: [" + key + ".pub, " + key + "]"}}
	r.Start()

	r.Output("run", "42")
	rig.Match(t, r.AwaitShell("42", "verify"), `^0\n`)
	unsigned := r.Printed("revise", "--json", "42", "Add a note")
	rig.Match(t, r.AwaitShell("feature/42", "revise"), `^0\n`)
	for _, id := range []string{unsigned.Parent, unsigned.ID} {
		if got := refusalsOf(r, id); !slices.Equal(got, want) {
			t.Errorf("the refusals of %s are %q, want %q", id, got, want)
		}
	}

	r.TurnConfinementOn("read: [~/.ssh/key.pub, ~/.ssh/key]")
	signed := r.Printed("revise", "--json", "42", "Add another note")
	head, err := r.Origin.Git("", "cat-file", "commit", "feature/42")
	rig.Must(t, err)
	wantAll(t, "the last commit", head, "\ngpgsig ")
	if got := refusalsOf(r, signed.ID); len(got) > 0 {
		t.Errorf("with the key, its refusals are %q", got)
	}
}
