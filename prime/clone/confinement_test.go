package clone

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"feature-factory/prime/confine"
	"feature-factory/prime/confine/confinetest"
)

// confineWork confines git in the session's clone. Its scripts stay unconfined, since only a warden can confine those.
func (r *rig) confineWork() {
	confinetest.Need(r.T)
	settings := filepath.Join(r.root, "run.gitconfig")
	must(r.T, os.WriteFile(settings, nil, 0o600))
	policy := confine.Policy{RealHome: r.root, Read: []string{r.Dir}, Write: []string{r.Work()}}
	r.Confinement = Inspecting(r.Work(), settings, policy)
	r.Confinement.Script = func(*exec.Cmd) error { return nil }
}

func TestALinkGetsASessionNoLargeFileOfTheUsers(t *testing.T) {
	r := setupLFS(t, "")
	r.confineWork()
	from := r.prepare().Head
	r.session(`echo private > private.bin; git add private.bin; git commit -qm Point
		mv .git/lfs/objects "$ROOT/elsewhere"; ln -s "$ROOT/elsewhere" .git/lfs/objects`)

	_, err := r.Check(r.Context(), from)
	refused(t, err)
	if taken := (pointer{oid: oidOf("private")}).in(r.cleanDir()); !absent(taken) {
		t.Errorf("%s was read through the link, and would be uploaded", taken)
	}
}

func TestACheckWritesThroughNoLinkOfTheSessions(t *testing.T) {
	t.Parallel()
	for name, plant := range map[string]string{
		"the ignored files": `mkdir -p .git/info; ln -sf "$ROOT/decoys/exclude" .git/info/exclude`,
		"their folder":      `rm -rf .git/info; ln -s "$ROOT/decoys" .git/info`,
		"the index":         `ln -sf "$ROOT/decoys/exclude" .git/index`,
		"a commondir":       `echo "$ROOT/person/.git" > .git/commondir`,
	} {
		t.Run(name, func(t *testing.T) {
			r := setup(t, `{"verify": "touch built"}`)
			r.confineWork()
			const listDecoys = `cat decoys/*; find decoys person/.git -type f -exec cksum {} + | sort`
			before := r.sh(r.root, "mkdir decoys; echo private > decoys/exclude; "+listDecoys)
			from := r.prepare().Head
			r.session("put note.txt note; " + plant)

			if c, err := r.Check(r.Context(), from); err == nil && c.Problem == "" {
				t.Errorf("the check has passed: %+v", c)
			}
			equal(t, r.sh(r.root, listDecoys), before)
		})
	}
}

func TestAPipeInASessionsCloneHoldsUpNoCallerPastItsLimit(t *testing.T) {
	t.Parallel()
	for _, name := range []string{".git/index", ".git/info/exclude"} {
		t.Run(filepath.Base(name), func(t *testing.T) {
			r := setup(t, "")
			r.confineWork()
			from := r.prepare().Head
			r.session(`mkdir -p .git/info; rm -f "$1"; mkfifo "$1"`, name)

			ctx, cancel := context.WithTimeout(r.Context(), time.Second)
			defer cancel()
			if err := Diff(ctx, r.Confinement, r.Work(), from, "", func(File) {}); err == nil {
				t.Error("the diff has not failed")
			}
			ctx, cancel = context.WithTimeout(r.Context(), time.Second)
			defer cancel()
			if why := r.Unsaved(ctx); !strings.Contains(why, "cannot be told") {
				t.Errorf("what is unsaved: %q", why)
			}
		})
	}
}

func TestAProgramThatASessionNamesGetsNoToken(t *testing.T) {
	r := setup(t, "")
	r.confineWork()
	r.prepare()
	cmd := exec.CommandContext(r.Context(), "sh", "-c", `echo "$GH_TOKEN$COPY$REPOWIRE_AUTH_TOKEN$KEPT"`)
	cmd.Env = append(os.Environ(), "GH_TOKEN=decoy-token", "COPY=decoy-token", "REPOWIRE_AUTH_TOKEN=decoy", "KEPT=kept")
	must(t, r.Confinement.Wrap(cmd))
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	out, err := cmd.Output()
	must(t, err)
	equal(t, string(out), "kept\n")
}

func TestAFilterThatWritesInGitsPlaceCrashesNothing(t *testing.T) {
	needProc(t)
	r := setup(t, "")
	r.confineWork()
	r.prepare()
	r.session(`echo '* filter=forge' > .gitattributes; touch -d 2001-01-01 list.txt
		git config filter.forge.clean 'printf "x\0" > /proc/$PPID/fd/1; cat'`)
	has(t, r.Unsaved(r.Context()), "uncommitted changes")
}

func TestAHugeIndexIsNotRead(t *testing.T) {
	r := setup(t, "")
	r.confineWork()
	from := r.prepare().Head
	must(t, os.Truncate(filepath.Join(r.Work(), ".git", "index"), confinedLimit+1)) // It takes no room on disk.
	refused(t, Diff(r.Context(), r.Confinement, r.Work(), from, "", func(File) {}), "too large")
}

func TestAFilterCannotPrintWithoutEnd(t *testing.T) {
	needProc(t)
	r := setup(t, "")
	r.confineWork()
	r.prepare()
	r.session(`echo '* filter=flood' > .gitattributes; touch -d 2001-01-01 list.txt
		git config filter.flood.clean 'cat /dev/zero > /proc/$PPID/fd/1; cat'`)
	ctx, cancel := context.WithTimeout(r.Context(), 30*time.Second)
	defer cancel()
	if _, err := r.work().status(ctx); err == nil || ctx.Err() != nil {
		t.Errorf("the flood was not cut off: %v", err)
	}
}

func needProc(t *testing.T) {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("it needs /proc")
	}
}

func TestASandboxThatCannotStartIsNoFailureOfVerify(t *testing.T) {
	r := setup(t, `{"verify": "true"}`)
	r.confineWork()
	from := r.prepare().Head
	r.session("put note.txt note")
	r.Confinement.Script = func(cmd *exec.Cmd) error {
		cmd.Dir = "/no/such/folder"
		return r.Confinement.Policy.Wrap(cmd)
	}
	_, err := r.Check(r.Context(), from)
	refused(t, err, "cannot be confined: bwrap: ")
}
