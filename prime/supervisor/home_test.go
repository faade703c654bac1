package supervisor_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"feature-factory/prime/agent/sim"
	"feature-factory/prime/factory"
	"feature-factory/prime/run"
	"feature-factory/prime/settings"
	"feature-factory/prime/supervisor"
)

// byURL serves a hosted rig's repository by its URL. The checkout that was served is left to people.
func byURL(c *supervisor.Config) {
	origin := filepath.Join(filepath.Dir(c.Settings.Repos[0].Path), "hosted", "example", "shop.git")
	c.Settings.Repos = []settings.Repo{{URL: origin, Name: "shop", Path: c.Settings.Dir.Checkout("shop")}}
}

// pushCommit has a person add a commit to a branch of origin, and returns it.
func (b *backlog) pushCommit(branch string) string {
	b.t.Helper()
	commit := b.git(b.origin, "commit-tree", "-p", "main", "-m", "Work on "+branch, "main^{tree}")
	b.git(b.origin, "update-ref", "refs/heads/"+branch, commit)
	return commit
}

// cutOff makes origin unreachable until mend is called.
func (b *backlog) cutOff() (mend func()) {
	b.t.Helper()
	must(b.t, os.Rename(b.origin, b.origin+".away"))
	return func() { must(b.t, os.Rename(b.origin+".away", b.origin)) }
}

func (b *backlog) nothingHalfMade() {
	b.t.Helper()
	entries, _ := os.ReadDir(filepath.Dir(b.repo)) // The folder is absent before the first ask.
	for _, entry := range entries {
		if entry.IsDir() {
			b.t.Errorf("%s is left", entry.Name())
		}
	}
	if load := b.View.Queue.Load(); load.Unfinished() > 0 {
		b.t.Errorf("a run is left: %+v", load)
	}
}

func TestARepositoryByURLIsClonedAtTheFirstAskAndItsBaseIsFreshAtEachLaunch(t *testing.T) {
	b := newHostedBacklog(t, byURL)
	b.git(b.home, "init", "--quiet") // A home that is a repository must not be taken for the clone.
	b.restart()
	b.nothingHalfMade()
	b.pause()
	id := b.ask(member("api"), "1", run.Options{})
	newer := b.pushCommit("main")
	b.resumeAll()
	b.builtOn(id, newer)
	if r := b.now(id); r.Repo != b.View.Dir.Checkout("shop") || r.RepoName != "shop" || r.Base != "main" {
		t.Errorf("it was built in %+v", r.Request)
	}

	release := b.pushCommit("release")
	b.builtOn(b.start("2", run.Options{Base: "release"}), release)
	_, err := b.try(operator, "3", run.Options{Base: "typo"})
	refused(t, err, "has no branch typo")
	if refs := b.git(b.home, "for-each-ref"); refs != "" {
		t.Errorf("the repository around the state directory has got %s", refs)
	}
}

func TestAResumeBeforeThereIsASandboxGetsAFreshBase(t *testing.T) {
	b := newHostedBacklog(t, byURL)
	b.play("42", sim.Mishap{At: "init", Kind: sim.Hold})
	id := b.start("42", run.Options{})
	b.await(sim.Held, "42")
	b.command(id, run.Cancel{})
	b.ends(id, run.Cancelled, "")
	b.play("42")
	newer := b.pushCommit("main")
	b.resume(id)
	b.builtOn(id, newer)
}

func TestAnIssuesURLChoosesARepositoryThatIsYetToBeCloned(t *testing.T) {
	const address = "https://github.example/example/shop"
	b := newHostedBacklog(t, byURL, func(c *supervisor.Config) {
		// Git is sent to the folder, and may use no network.
		environ("GIT_ALLOW_PROTOCOL=file", "GH_HOST=github.example", "GH_ENTERPRISE_TOKEN="+serverToken)(c)
		gitconfig := "[url \"" + c.Settings.Repos[0].URL + "\"]\ninsteadOf = " + address + "\n"
		must(t, os.WriteFile(filepath.Join(factory.Getenv(c.Settings.Environ, "HOME"), ".gitconfig"), []byte(gitconfig), 0o600))
		c.Settings.Repos[0].URL = address
		absent := settings.Repo{URL: filepath.Join(c.Settings.Dir.Path, "absent.git"), Name: "api"}
		absent.Path = c.Settings.Dir.Checkout(absent.Name)
		c.Settings.Repos = append(c.Settings.Repos, absent)
	})
	b.pause()
	b.site.AddIssue("Export orders", "As CSV")
	_, err := b.try(member("docs"), "1", run.Options{})
	refused(t, err, "does not say which repository")
	b.nothingHalfMade()
	if r, _ := b.runs.Get(b.ask(member("docs"), address+"/issues/1", run.Options{})); r.Repo != b.repo {
		t.Errorf("it is for %s", r.Repo)
	}
}

func TestACloneThatIsCutOffOrUnreachableIsRefusedAndLeavesNothingHalfMade(t *testing.T) {
	b := newHostedBacklog(t, byURL)
	b.pause()
	mend := b.cutOff()
	_, err := b.try(operator, "42", run.Options{})
	refused(t, err, "shop cannot be fetched: "+b.origin+" cannot be read")
	b.nothingHalfMade()
	mend()

	// Without one of its objects, origin breaks off in the middle of the pack.
	blob := b.git(b.origin, "rev-parse", "main:README.md")
	object := filepath.Join(b.origin, "objects", blob[:2], blob[2:])
	must(t, os.Rename(object, object+".away"))
	_, err = b.try(operator, "42", run.Options{})
	refused(t, err, "cannot be read")
	b.nothingHalfMade()

	crashed := filepath.Join(filepath.Dir(b.repo), ".shop.part-1", ".git")
	must(t, errors.Join(os.Rename(object+".away", object), os.MkdirAll(crashed, 0o700)))
	b.start("42", run.Options{})
	if _, err := os.Stat(crashed); err == nil {
		t.Error("what a crash left of a clone is still there")
	}
}

func TestARemoteThatIsUnreachableAtTheLaunchKeepsTheRunQueuedAndSaysWhy(t *testing.T) {
	b := newHostedBacklog(t, byURL)
	b.pause()
	id := b.start("42", run.Options{})
	unwanted := b.start("43", run.Options{})
	newer := b.pushCommit("main")
	mend := b.cutOff()
	b.resumeAll()
	b.hindered(id, "shop cannot be fetched")
	b.hindered(unwanted)
	b.command(unwanted, run.Cancel{})
	b.ends(unwanted, run.Cancelled, "")
	b.restart()
	_, err := b.try(operator, "44", run.Options{})
	refused(t, err, "shop cannot be fetched: fatal: ") // Naming git's command would make one outage read like two.
	if daemons := b.ledger(sim.DaemonStart); len(daemons) > 0 {
		t.Errorf("Prime was started: %+v", daemons)
	}
	mend()
	b.builtOn(id, newer)
	b.happened(run.EventCannotStart, 1, id)
	b.happened(run.EventReopening, 0, id)
}
