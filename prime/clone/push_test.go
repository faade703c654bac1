package clone

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestPushLandsOnce(t *testing.T) {
	r := setupCore(t, `{"verify": "test -f fix.txt"}`)
	from, head := r.revise("put fix.txt fixed; git tag -am Private private")
	r.sh(r.root, "git config --global push.followTags true")
	for range 2 {
		equal(t, r.push(from, head), Pushed{Landed: true})
		equal(t, r.tip(), head)
	}
	equal(t, r.person("git ls-remote --tags origin"), "")

	r.person("git push -qf origin topic")
	equal(t, r.push(from, head), Pushed{Landed: true})
	equal(t, r.tip(), from) // The person dropped it, and it stays dropped.
}

func TestLocksThatACrashLeftStopNothing(t *testing.T) {
	r := setup(t, "")
	from, head := r.revise("put fix.txt fixed")
	const crash = `mkdir -p clean.git/refs/revision
		touch clean.git/refs/revision/merged.lock clean.git/packed-refs.lock work/.git/index.lock`
	theirs := r.person("put other.txt theirs; git push -q origin topic; git rev-parse HEAD")
	r.sh(filepath.Join(r.root, "revision"), crash)
	equal(t, r.push(from, head), Pushed{From: theirs})
	r.sh(filepath.Join(r.root, "revision"), crash)
	equal(t, r.push(theirs, r.check(theirs).Head), Pushed{Landed: true})
}

func TestPushMergesAPersonsCommit(t *testing.T) {
	r := setupCore(t, "")
	from, head := r.revise("sed -i.bak s/^30$/thirty/ list.txt; rm list.txt.bak; git commit -qam Spell")
	before := r.check(from)
	theirs := r.person(`put list.txt "zero\n$(seq 40)"; git push -q origin topic; git rev-parse HEAD
		git config --global merge.ff only`)
	equal(t, r.push(from, head), Pushed{From: theirs})
	merged := r.session("git rev-parse HEAD")
	equal(t, r.push(from, head), Pushed{From: theirs})
	equal(t, r.tip(), theirs)

	after := r.check(theirs)
	equal(t, after.Head, merged)
	equal(t, after.Digest, before.Digest)
	equal(t, after.Stat, "1 file changed, 1 insertion(+), 1 deletion(-)")
	equal(t, slices.Equal(after.Commits, []string{"Spell"}), true)
	equal(t, r.push(theirs, merged), Pushed{Landed: true})
	has(t, r.person("git pull -q origin topic; cat list.txt"), "zero", "thirty")
}

// Each case is tried twice: before Push fetches from the remote, and between that fetch and the push itself.
func TestPushKeepsWhatAPersonDid(t *testing.T) {
	for name, c := range map[string]struct{ person, refusal string }{
		"added":      {"put theirs.txt x; git push -q origin topic", ""},
		"deleted":    {"git push -q origin :topic", "topic was deleted"},
		"rewound":    {"git push -qf origin main:topic", "rewound or rewritten"},
		"rewritten":  {"git commit -q --amend -m Other; git push -qf origin topic", "rewound or rewritten"},
		"conflicted": {"put fix.txt theirs; git push -q origin topic", "conflicts with this revision in fix.txt"},
	} {
		for _, when := range []string{"before", "meanwhile"} {
			t.Run(name+" "+when, func(t *testing.T) {
				r := setup(t, "")
				r.overSSH()
				from, head := r.revise("put fix.txt ours")
				act := "(cd $ROOT/person; " + c.person + "; git ls-remote origin > $ROOT/left) < /dev/null >&2"
				if when == "before" {
					r.person(act)
				} else {
					r.onPush(act + `; sh -c "$command"`)
				}
				pushed, err := r.Push(t.Context(), from, head)
				equal(t, r.person("git ls-remote origin"), r.person("cat ../left"))
				if c.refusal == "" {
					must(t, err)
					equal(t, pushed, Pushed{From: r.tip()})
					return
				}
				refused(t, err, c.refusal)
				left := r.check(from)
				equal(t, left.Head+string(left.Problem), head)
			})
		}
	}
}

func TestPushNeverRewrites(t *testing.T) {
	r := setupCore(t, "")
	from := r.prepare().Head
	r.session("git commit -q --amend -m Other")
	_, err := r.Push(t.Context(), from, r.check(from).Head)
	refused(t, err, "does not descend")
	equal(t, r.tip(), from)
}

func TestPushSendsOnlyWhatWasChecked(t *testing.T) {
	r := setup(t, `{"verify": "git commit -q --allow-empty -m Later"}`)
	from, head := r.revise("put a b")
	r.push(from, head)
	equal(t, r.person("git fetch -q; git log -1 --format=%s origin/topic"), "Write a")
}

func TestPushPutsBackNothingThatItMergedBeforeACrash(t *testing.T) {
	r := setup(t, "")
	from, head := r.revise("put a b")
	r.person("put secret.txt oops; git push -q origin topic")
	r.push(from, head)
	r.person("git reset -q --hard HEAD~; put theirs.txt x; git push -qf origin topic")
	_, err := r.Push(t.Context(), from, head)
	refused(t, err, "rewound or rewritten")
}

func TestPushFindsThatItHasLanded(t *testing.T) {
	r := setup(t, "")
	from, head := r.revise("put a b")
	theirs := r.person("git pull -q ../revision/work topic; put theirs.txt x; git push -q origin topic; git rev-parse HEAD")
	equal(t, r.push(from, head), Pushed{Landed: true})
	equal(t, r.tip(), theirs)
}

func TestARejectedPushIsQuoted(t *testing.T) {
	r := setup(t, "")
	from, head := r.revise("put a b")
	r.sh(r.root, `mkdir -p origin.git/hooks; cd origin.git/hooks
		printf '#!/bin/sh\necho "a check timed out on this protected branch"; exit 1' > pre-receive; chmod +x pre-receive`)
	_, err := r.Push(t.Context(), from, head)
	refused(t, err, "refused the push to topic", "a check timed out on this protected branch")
}

func TestPushTellsTheTruthAfterAFailure(t *testing.T) {
	const land = "git -C $ROOT/revision/work push -q $ROOT/origin.git topic; "
	const drop = "echo 'Connection reset by peer' >&2; exit 255"
	const hang = "echo > $ROOT/signal; sleep 600"
	for name, script := range map[string]string{
		"dropped":                 drop,
		"dropped after landing":   land + drop,
		"cancelled":               hang,
		"cancelled after landing": land + hang,
	} {
		t.Run(name, func(t *testing.T) {
			r := setup(t, "")
			r.overSSH()
			from, head := r.revise("put a b")
			ctx := t.Context()
			if strings.HasSuffix(script, hang) {
				var wait func()
				ctx, wait = r.cancelAtSignal()
				defer wait()
			}
			r.onPush(script)
			pushed, err := r.Push(ctx, from, head)
			if strings.HasPrefix(script, land) {
				must(t, err)
			} else {
				transient(t, err)
			}
			equal(t, pushed, Pushed{Landed: r.tip() == head})
		})
	}
}
