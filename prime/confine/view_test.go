package confine_test

import (
	"os"
	"path/filepath"
	"testing"

	"feature-factory/prime/confine/confinetest"
	"feature-factory/prime/refusal"
)

func TestTheOperatorsKeysCannotBeRead(t *testing.T) {
	onMachine(t, func(m *machine) {
		const script = "grep decoy ~/.ssh/key"
		m.denies(script)
		m.policy.Read = []string{m.path(".ssh")}
		m.allows(script)
	})
}

func TestAHiddenFileInAVisibleFolderCannotBeRead(t *testing.T) {
	onMachine(t, func(m *machine) {
		const script = "cat ~/.config/app/env"
		m.policy.Read = []string{m.path(".config"), m.path(".config/app/env")}
		m.allows("grep public ~/.config/editor")
		m.denies(script)
		m.policy.Hide = nil
		m.allows(script)
	})
}

func TestAnotherRunsFolderCannotBeRead(t *testing.T) {
	onMachine(t, func(m *machine) {
		const script = "grep decoy ../../2/work/notes"
		m.denies(script)
		m.policy.Read = []string{filepath.Dir(m.home)} // What is around the home does not show the home.
		m.denies(script)
		m.policy.Read = []string{m.path("state")}
		m.denies(script)
		m.allows("touch made")
		m.policy.Hide = nil
		m.allows(script)
	})
}

func TestDotfilesAreWrittenToThePrivateHome(t *testing.T) {
	onMachine(t, func(m *machine) {
		const script = "echo changed >~/.bashrc"
		m.allows(script)
		m.holds(m.path(".bashrc"), "original")
		m.holds(filepath.Join(m.policy.Home, ".bashrc"), "changed")

		m.policy.Read = []string{m.path(".bashrc")}
		m.denies(script)
		m.denies("chmod 777 ~/.bashrc")
		m.denies("rm ~/.bashrc")
		m.holds(m.path(".bashrc"), "original")

		m.policy.Write = append(m.policy.Write, m.path(".bashrc"))
		m.allows(script)
		m.holds(m.path(".bashrc"), "changed")
	})
}

func TestOnlyItsOwnFoldersKeepWhatItWrites(t *testing.T) {
	onMachine(t, func(m *machine) {
		m.allows("for dir in . /tmp ~ ~/.cache ~/go /dev/shm /var/tmp $XDG_RUNTIME_DIR; do echo kept >$dir/file; done")
		for _, dir := range []string{m.work, m.policy.Temp, m.policy.Home, m.policy.Caches + "/.cache", m.policy.Caches + "/go"} {
			m.holds(filepath.Join(dir, "file"), "kept")
		}
		m.denies("cat /dev/shm/file || cat /var/tmp/file || cat $XDG_RUNTIME_DIR/file")
		m.denies("touch /file")

		m.policy.Home, m.policy.Temp = "", ""
		m.allows("grep kept ~/.cache/file; touch ~/new /tmp/new")
		m.denies("cat ~/new || cat /tmp/new")
	})
}

func TestAListedPathMayBeMissingOrALink(t *testing.T) {
	onMachine(t, func(m *machine) {
		lay(m.t, m.home, "dotfiles/npmrc = public", "dotfiles/other = decoy", ".npmrc -> dotfiles/npmrc", "loop -> loop")
		m.policy.Read = []string{m.path(".npmrc"), m.path("missing/file"), m.path("loop")}
		m.allows("grep public ~/.npmrc")
		m.denies("cat ~/dotfiles/other")
	})
}

func TestAHomeBehindALinkIsReplacedUnderBothNames(t *testing.T) {
	onMachine(t, func(m *machine) {
		lay(m.t, filepath.Dir(m.home), "alias -> h")
		m.policy.RealHome = m.path("../alias")
		m.policy.Read = []string{m.path("../alias/tools")}
		m.allows("grep public ~/tools/readme; touch ~/made; test -e " + m.path("made"))
		m.denies("cat ~/.ssh/key || cat " + m.path(".ssh/key"))
	})
}

func TestAPlantedLinkShowsNothing(t *testing.T) {
	onMachine(t, func(m *machine) {
		m.allows("ln -s " + m.path(".ssh") + " planted")
		m.policy.Read = []string{filepath.Join(m.work, "planted/key")}
		m.policy.Write = append(m.policy.Write, filepath.Join(m.work, "planted"))
		m.denies("cat planted/key || cat ~/.ssh/key")

		lay(m.t, m.home, "trusted -> .ssh")
		m.policy.Read = []string{m.path("trusted")}
		m.allows("cat planted/key")
	})
}

func TestAPlantedLinkDoesNotMoveAMount(t *testing.T) {
	onMachine(t, func(m *machine) {
		lay(m.t, m.home, "target/", ".cargo/bin/cargo = public")
		// While bubblewrap sets up, it has the machine's files under /oldroot.
		m.allows("ln -s /oldroot" + m.path("target") + " ~/.config; ln -s " + m.path("target") + " ~/.cargo/bin")
		m.policy.Read = []string{m.path(".config/editor"), m.path(".cargo/bin")}
		m.allows("grep public ~/.config/editor; grep public ~/.cargo/bin/cargo")
		if made, _ := os.ReadDir(m.path("target")); len(made) > 0 {
			m.t.Errorf("the link's target got %v", made)
		}
	})
}

func TestItsOwnFolderCannotBecomeALink(t *testing.T) {
	onMachine(t, func(m *machine) {
		m.policy.Write = []string{m.run}
		m.denies("mv ../home ../moved")

		m.allows("ln -s " + m.path(".ssh") + " ../planted")
		m.policy.Home = filepath.Join(m.run, "planted")
		if err := m.policy.Wrap(m.command(":")); !refusal.Is(err) {
			m.t.Errorf("got %v, want a refusal", err)
		}
	})
}

func TestWhatIsProtectedInAWritableFolderCannotBeMovedAside(t *testing.T) {
	onMachine(t, func(m *machine) {
		lay(m.t, m.work, "a/b/secret = decoy", "c/d/fixed = original")
		m.policy.Hide = append(m.policy.Hide, filepath.Join(m.work, "a/b/secret"))
		m.policy.Read = []string{filepath.Join(m.work, "c/d/fixed")}
		m.denies("mv a x || mv a/b a/x || mv a/b/secret x || ln a/b/secret x || cat a/b/secret")
		m.denies("mv c x || mv c/d c/x || rm c/d/fixed || echo changed >c/d/fixed")
		m.allows("touch a/b/new c/d/new")
	})
}

func TestClosingAFolderDoesNotUncoverWhatIsInIt(t *testing.T) {
	onMachine(t, func(m *machine) {
		lay(m.t, m.work, "a/secret = decoy")
		secret := []string{filepath.Join(m.work, "a/secret")}
		hiding, reading := m.policy, m.policy
		hiding.Hide = secret
		reading.Read = secret
		m.allows("chmod 0 a")
		defer m.allows("chmod 700 a")
		for _, err := range []error{hiding.Wrap(m.command(":")), reading.Wrap(m.command(":"))} {
			if !refusal.Is(err) {
				m.t.Errorf("got %v, want a refusal", err)
			}
		}
	})
}

func TestAPathInItsOwnHomeCanBeHidden(t *testing.T) {
	onMachine(t, func(m *machine) {
		lay(m.t, m.policy.Home, "a/secret = decoy")
		m.allows("cat ~/a/secret")
		m.policy.Hide = append(m.policy.Hide, filepath.Join(m.policy.Home, "a/secret"))
		m.denies("cat ~/a/secret || mv ~/a ~/b")
	})
}

// Git and the feature skill rename and link files from one of a run's folders to another.
func TestNestedWritableFoldersAreOneMount(t *testing.T) {
	onMachine(t, func(m *machine) {
		lay(m.t, m.work, "inner/file")
		m.policy.Write = append(m.policy.Write, filepath.Join(m.work, "inner"))
		m.allows("ln inner/file link")
	})
}

func TestSandboxesThatShareCachesStartTogether(t *testing.T) {
	onMachine(t, func(m *machine) {
		lay(m.t, m.home, ".cargo/bin/cargo = public")
		m.policy.Read = []string{m.path(".cargo/bin")}
		results := make(chan error)
		const starts = 8
		for range starts {
			go func() {
				cmd := m.command("grep public ~/.cargo/bin/cargo")
				err := m.policy.Wrap(cmd)
				if err == nil {
					err = cmd.Run()
				}
				results <- err
			}()
		}
		for range starts {
			if err := <-results; err != nil {
				m.t.Error(err)
			}
		}
	})
}

// This runs as whoever runs the tests, so that it also covers an operator who is root.
func TestItHasNoPrivileges(t *testing.T) {
	t.Parallel()
	confinetest.Need(t)
	m := newMachine(t)
	m.policy.Read = []string{m.path("tools")}
	m.allows(`grep -E '^CapEff:\s0+$' /proc/self/status; grep -E '^NoNewPrivs:\s1$' /proc/self/status`)
	m.denies("touch ~/tools/made")
	m.denies("test -w /usr || test -w /etc")
	m.denies("test -w /proc/sys/kernel/core_pattern")
	m.denies("test -f /etc/shadow && test -r /etc/shadow")
}
