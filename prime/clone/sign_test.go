package clone

import (
	"os"
	"testing"
)

// sshKey has the checkout, and only it, sign with a new key, which it names by a relative path.
const sshKey = `ssh-keygen -q -t ed25519 -N "$1" -f .git/key; echo "person@example.invalid $(cat .git/key.pub)" > .git/signers
	git config gpg.format ssh; git config user.signingKey .git/key; git config gpg.ssh.allowedSignersFile .git/signers
	git config commit.gpgSign true`

// signatures returns a letter for each of the last commits on the remote's branch: G for a good signature, and N for none.
func (r *rig) signatures(count string) string {
	r.Helper()
	return r.person("git fetch -q origin; git log --first-parent -$1 --format=%G? origin/topic | tr -d '\n'", count)
}

// reviseAndMerge makes a commit, and has it overtaken, merged and pushed. It reports
// whether the check before the merge found an unsigned commit, and whether the check after it did.
func (r *rig) reviseAndMerge(between func()) (before, after bool) {
	r.Helper()
	from, head := r.revise("put a b")
	before = r.check(from).Unsigned
	r.person("echo x > theirs.txt; git add .; git commit -q --no-gpg-sign -m Theirs; git push -q origin topic")
	between()
	from = r.push(from, head).From
	c := r.check(from)
	equal(r.T, r.push(from, c.Head).Landed, true)
	return before, c.Unsigned
}

func TestCommitsAreSignedAsTheCheckoutsAre(t *testing.T) {
	t.Run("with ssh", func(t *testing.T) {
		need(t, "ssh-keygen")
		r := setup(t, "")
		r.person(sshKey, "")
		before, after := r.reviseAndMerge(func() {})
		equal(t, before || after, false)
		equal(t, r.signatures("3"), "GGN")
	})
	t.Run("with gpg, by a file that only the checkout's folder includes", func(t *testing.T) {
		need(t, "gpg")
		r := setup(t, "")
		home, err := os.MkdirTemp("/tmp", "gpg") //nolint:usetesting // t.TempDir is too long for the agent's socket
		must(t, err)
		r.Env = append(r.Env, "GNUPGHOME="+home)
		t.Cleanup(func() { r.sh(r.root, `gpgconf --kill gpg-agent; rm -rf "$GNUPGHOME"`) })
		r.person(`gpg -q --batch --passphrase '' --quick-generate-key 'Signer <signer@example.invalid>' ed25519 sign never 2>&1
			printf '[user]\nsigningKey = signer@example.invalid\n[commit]\ngpgSign\n' > $ROOT/work.inc
			git config --global "includeIf.gitdir:$ROOT/person/.path" $ROOT/work.inc`)
		before, after := r.reviseAndMerge(func() {})
		equal(t, before || after, false)
		equal(t, r.signatures("3"), "GGN")
	})
}

func TestAKeyThatNeedsAPersonGivesUnsignedCommitsAndThatIsSaid(t *testing.T) {
	need(t, "ssh-keygen")
	r := setup(t, "")
	r.person(sshKey, "a passphrase")
	before, after := r.reviseAndMerge(func() {})
	equal(t, before && after, true)
	equal(t, r.signatures("2"), "NN")
}

func TestAKeyThatIsLockedMeanwhileDoesNotStopTheMerge(t *testing.T) {
	need(t, "ssh-keygen")
	r := setup(t, "")
	r.person(sshKey, "")
	before, after := r.reviseAndMerge(func() { r.person("ssh-keygen -q -p -P '' -N 'a passphrase' -f .git/key") })
	equal(t, !before && after, true)
	equal(t, r.signatures("2"), "NG")
}

func TestACommitThatTheSessionLeftUnsignedIsNoticed(t *testing.T) {
	need(t, "ssh-keygen")
	r := setup(t, "")
	r.person(sshKey, "")
	from, _ := r.revise(`git commit -q --allow-empty --no-gpg-sign -m Plain -m 'gpgsig is only a word here'; put a b`)
	equal(t, r.check(from).Unsigned, true)
}

func TestWhoseSettingsDecideOnSigning(t *testing.T) {
	for name, c := range map[string]struct {
		script   string
		unsigned bool
	}{
		"the user's":               {"true", true},
		"the user's, with no more": {"rm -rf person", true},
		"the checkout's own":       {"git -C person config commit.gpgSign false", false},
	} {
		t.Run(name, func(t *testing.T) {
			r := setup(t, "")
			r.sh(r.root, "git config --global commit.gpgSign true; git config --global gpg.program false; "+c.script)
			from, _ := r.revise("put a b")
			equal(t, r.check(from).Unsigned, c.unsigned)
		})
	}
}
