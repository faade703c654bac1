package merging_test

import (
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"feature-factory/prime/desk"
	"feature-factory/prime/factory"
	"feature-factory/prime/github"
	hubsim "feature-factory/prime/github/sim"
	"feature-factory/prime/journal"
	"feature-factory/prime/offline"
	"feature-factory/prime/pull"
	"feature-factory/prime/run"
	"feature-factory/prime/run/runtest"
	"feature-factory/prime/settings"
	"feature-factory/prime/stacks"
	"feature-factory/prime/statedir"
	"feature-factory/prime/supervisor"
	"feature-factory/profiles"
)

var operator = desk.Caller{Role: desk.Operator}

// prelude lets a script say `edit FILE LINE TEXT`. It commits nothing.
const prelude = `set -e
edit() { awk -v n="$2" -v text="$3" 'NR == n { $0 = text } 1' "$1" > edited; mv edited "$1"; }
`

// A rig is a repository on the simulated GitHub, and the runs that have left pull requests in it.
// A pull request fails its check if it has the file "bug".
type rig struct {
	testing.TB
	root, checkout, origin string
	hub                    *hubsim.Server
	site                   *hubsim.Repo
	cfg                    supervisor.Config
	runs                   []*run.Run
	service                *supervisor.Supervisor
	desk                   desk.Desk
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func ci(b hubsim.Build) []hubsim.Job {
	if exec.Command("git", "-C", b.Dir, "cat-file", "-e", b.Commit+":bug").Run() == nil {
		return []hubsim.Job{{Name: "test", Conclusion: "failure"}}
	}
	return []hubsim.Job{{Name: "test", Held: strings.HasSuffix(b.Branch, "slow")}}
}

func newRig(tb testing.TB) *rig {
	tb.Helper()
	if testing.Short() {
		tb.Skip("it is slow, since it starts git many times")
	}
	root := tb.TempDir()
	r := &rig{TB: tb, root: root, checkout: root + "/shop", origin: root + "/example/shop.git"}
	must(tb, os.Mkdir(r.checkout, 0o700))
	r.sh(`git init -q --bare --template= -b main ../example/shop.git; git init -q --template= -b main
		git remote add origin ../example/shop.git; mkdir lib
		for f in a b c lib/x lib/y; do seq -f "$f %g" 200 > $f; done
		git add .; git commit -qm Start; git push -q origin main`)
	var err error
	r.hub, err = hubsim.Start(hubsim.Options{CI: ci, Limit: 1_000_000})
	must(tb, err)
	tb.Cleanup(r.hub.Close)
	r.site = r.hub.AddRepo("example/shop", r.origin)

	r.cfg = supervisor.Config{
		GitHub: &github.Hub{Unpaced: true},
		Rules:  run.Rules{Recheck: time.Hour, Pull: pull.DefaultPace()},
		Log:    slog.New(slog.DiscardHandler),
	}
	r.cfg.Rules.Pull.Quiet = 24 * time.Hour // A test says when the service looks.
	r.cfg.Settings.Settings = settings.Settings{Repos: []settings.Repo{{Path: r.checkout}}, Profiles: profiles.Builtin()}
	r.cfg.Settings.Machine = settings.Machine{
		Dir:     statedir.Dir{Path: root + "/state", Sockets: root},
		Environ: append(r.env(), "GITHUB_API_URL="+r.hub.URL, "GH_TOKEN=simulated-token-0123456789"),
		ReadEnv: func(string) ([]string, error) { return nil, fs.ErrNotExist },
	}
	return r
}

func (r *rig) env() []string {
	return []string{"PATH=" + os.Getenv("PATH"), "HOME=" + r.root, "GIT_CONFIG_NOSYSTEM=1", "GIT_ALLOW_PROTOCOL=file"}
}

// try runs a script in the person's checkout.
func (r *rig) try(script string) (string, error) {
	cmd := exec.CommandContext(r.Context(), "/bin/sh", "-c", prelude+script)
	cmd.Dir = r.checkout
	cmd.Env = append(r.env(), "GIT_AUTHOR_NAME=Person", "GIT_COMMITTER_NAME=Person", "EMAIL=person@example.invalid")
	out, err := cmd.CombinedOutput()
	return strings.TrimSpace(string(out)), err
}

func (r *rig) sh(script string) string {
	r.Helper()
	out, err := r.try(script)
	if err != nil {
		r.Fatalf("%s: %v\n%s", script, err, out)
	}
	return out
}

// push commits what a script changes on a branch that begins at from.
func (r *rig) push(branch, from, script string) {
	r.Helper()
	r.sh(fmt.Sprintf("git checkout -qB %s %s; %s; git add -A; git commit -qm %[1]s --allow-empty; git push -q origin %[1]s",
		branch, from, script))
}

// open returns a completed run whose pull request has what a script changes.
func (r *rig) open(script string) *run.Run {
	r.Helper()
	return r.openAs(hubsim.NewPull{Head: r.nextBranch(), Base: "main"}, script)
}

func (r *rig) nextBranch() string { return fmt.Sprint("feature/", len(r.runs)+1) }

// stack is [rig.open] for a run that stands on another.
func (r *rig) stack(below *run.Run, script string) *run.Run {
	r.Helper()
	base := below.PullRef().Branch
	above := r.openAs(hubsim.NewPull{Head: r.nextBranch(), Base: base}, script)
	above.Stack = run.Stack{On: below.ID, Base: base, Taken: r.sh("git rev-parse " + base)}
	return above
}

func (r *rig) openAs(n hubsim.NewPull, script string) *run.Run {
	r.Helper()
	branch := n.Head[strings.Index(n.Head, ":")+1:]
	r.push(branch, n.Base, script)
	n.Title = "Work on " + branch
	p, err := r.site.Open(n)
	must(r, err)
	request := run.Request{
		Title: n.Title, Repo: r.checkout, RepoName: "shop", Base: "main", Askers: []run.Principal{{}},
		Origin: factory.Remote{URL: r.origin, Repo: "example/shop"},
	}
	made := run.New(id(p.Number), request, run.Profile{}, "", 0, time.Now())
	made.State = run.Ended
	made.End = run.End{Outcome: run.Completed, At: time.Now()}
	runtest.EditBuild(&made, func(b *run.Build) {
		b.Skill.Status = factory.Completed
		b.Skill.PRURL = fmt.Sprint("https://github.example/example/shop/pull/", p.Number)
		b.Skill.Branch = branch
	})
	r.runs = append(r.runs, &made)
	return &made
}

func id(number int) string { return fmt.Sprintf("ff-%08d", number) }

func (r *rig) store() {
	r.Helper()
	must(r, os.MkdirAll(r.cfg.Settings.Dir.Path, 0o700))
	j, err := journal.Open(filepath.Join(r.cfg.Settings.Dir.Path, "journal.db"))
	must(r, err)
	for _, made := range r.runs {
		must(r, j.Add(*made, ""))
	}
	must(r, j.Close())
}

// serve stores the runs, and starts the service.
func (r *rig) serve() {
	r.Helper()
	r.store()
	r.start()
}

// keepsUp lists a stored run for the upkeep of stacks.
func (r *rig) keepsUp(stacked *run.Run) {
	r.Helper()
	j, err := journal.Open(r.cfg.Settings.Dir.Journal())
	must(r, err)
	defer j.Close()
	list, err := stacks.LoadList(j)
	must(r, err)
	must(r, list.Note(run.Change{Run: *stacked}))
}

func (r *rig) start() {
	r.Helper()
	var err error
	r.service, err = supervisor.Open(r.cfg)
	must(r, err)
	r.Cleanup(func() { r.service.Close() })
	r.desk = desk.New(r.service)
}

// goOffline gives the rig a new desk that has no service.
func (r *rig) goOffline() {
	r.Helper()
	state, err := offline.Open(r.Context(), r.cfg)
	must(r, err)
	r.Cleanup(func() { state.Close() })
	r.desk = desk.Offline(state, os.ErrNotExist)
}

// digestOnce returns the digest as it comes.
func (r *rig) digestOnce(c desk.Caller) desk.Summary {
	r.Helper()
	reply, err := r.desk.Do(r.Context(), c, desk.Command{Verb: desk.Digest})
	must(r, err)
	return *reply.Summary
}

// digest returns a digest for which git has had enough time, however slow the machine is.
func (r *rig) digest(c desk.Caller) desk.Summary {
	r.Helper()
	for {
		s := r.digestOnce(c)
		if len(s.Merges) == 0 || !isLate(s.Merges[0]) {
			return s
		}
	}
}

func isLate(plan desk.MergePlan) bool {
	return strings.Contains(plan.Unknown, "not finished") || strings.Contains(plan.Unknown, "too long")
}

func (r *rig) page() desk.Overview {
	r.Helper()
	o, err := r.desk.Overview(operator, desk.OverviewRequest{})
	must(r, err)
	return o
}

func short(id string) string { return strings.TrimLeft(id, "f-0") }

// outline words plans and needs briefly, with each run as its pull request's number.
func outline(plans []desk.MergePlan, needs []desk.Need) string {
	var parts []string
	for _, plan := range plans {
		for _, step := range plan.Order {
			parts = append(parts, fmt.Sprint(short(step.Run), step.Lacks))
		}
		for _, out := range plan.LeftOut {
			parts = append(parts, fmt.Sprintf("%s:%s%v", short(out.Run), out.Why, out.Files))
		}
		for _, c := range plan.Conflicts {
			parts = append(parts, fmt.Sprintf("%sx%s%v", short(c.Between[0].Run), short(c.Between[1].Run), c.Files))
		}
		if plan.Unknown != "" {
			parts = append(parts, "unknown")
		}
	}
	for _, need := range needs {
		if need.Broken != nil {
			parts = append(parts, "repair:"+short(need.ID))
		} else if need.Merge {
			parts = append(parts, "merge:"+short(need.ID))
		}
	}
	return strings.ReplaceAll(strings.Join(parts, " "), "[]", "")
}

// shows checks the outline of the digest, and that the page then has the same.
func (r *rig) shows(want string) desk.Summary {
	r.Helper()
	s := r.digest(operator)
	if got := outline(s.Merges, s.Needs); got != want {
		r.Errorf("the digest has %q, want %q\n%+v", got, want, s.Merges)
	}
	asked := len(r.hub.Requests())
	page := r.page()
	if got := outline(page.Merges, page.Needs); got != want || len(r.hub.Requests()) != asked {
		r.Errorf("the page has %q after %d requests, want %q", got, len(r.hub.Requests())-asked, want)
	}
	return s
}
