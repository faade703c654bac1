package e2e

import (
	"bufio"
	"fmt"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	githubsim "feature-factory/prime/github/sim"

	"feature-factory/cmd/feature-factory/e2e/rig"
	"feature-factory/mesh/meshtest"
	primesim "feature-factory/prime/agent/sim"
)

// A pullRig is a machine on the real mesh whose runs publish to a simulated GitHub.
type pullRig struct {
	*rig.Rig
	rig.Hosting
}

// newPullRig starts the service. With a nil ci, pull requests have no checks.
func newPullRig(t *testing.T, play primesim.Play, ci func(githubsim.Build) []githubsim.Job) pullRig {
	t.Helper()
	play.Publish = true
	r := rig.OnRealMesh(t, primesim.Script{Default: play})
	hosting := r.Host(githubsim.Options{CI: ci})
	r.Start()
	return pullRig{r, hosting}
}

func TestUntilGreenRepairsAcrossAKill(t *testing.T) {
	t.Parallel()
	play := rig.Meeting("revise", primesim.Hold)
	play.Rules = []primesim.Rule{rig.Repairs}
	r := newPullRig(t, play, rig.RedUntilFixed)
	askID := r.Ask(r.Alice, "--until green #42")
	link := rig.Match(t, rig.AwaitText(t, r.Alice, ` following: its pull request is `).Text, `https://\S+`)
	rig.AwaitText(t, r.Alice, ` following: a revision begins, because checks are red: test`)
	r.Await(primesim.Held, "feature/42")

	r.Service.Signal(syscall.SIGKILL)
	theirs, err := r.Origin.Add("feature/42", map[string]string{"theirs.txt": "by a person\n"})
	rig.Must(t, err)
	r.Release("feature/42")
	r.Await(primesim.Idle, "feature/42")
	r.Start()

	ack := rig.AwaitAck(t, r.Alice, askID, `^ff-\w{8} completed: `+link+`\n`)
	head := rig.Match(t, ack, `was green on (\w{7}) when it ended \(1 check\); 1 of 3 rounds used`)
	if !strings.HasPrefix(r.Pull(t, link).Head(), head) || !r.Origin.Has(head, rig.FixFile) || !r.Origin.Contains(head, theirs) {
		t.Errorf("%s is not the head, or lacks the repair or the person's commit", head)
	}
	if said := r.Comments(t, link); len(said) != 1 || !strings.Contains(said[0], "dropped the third column") {
		t.Errorf("the pull request has the comments %q", said)
	}
	r.WantPrompts(2)
	r.WantTidy()
}

func TestReviseThroughEachDoor(t *testing.T) {
	t.Parallel()
	rules := []primesim.Rule{
		{When: "Do the impossible", Run: "true", Say: "STUCK: it is impossible"},
		{When: "Leave it be", Run: "true", Say: "DONE: it is so already"},
	}
	doors := []string{"mesh", "shell", "json", "detached", "mcp"}
	for _, door := range doors {
		rules = append(rules, primesim.Rule{
			When: "Greet the " + door, Run: primesim.Commit(door+".txt", "hello\n"), Say: "DONE: greeted the " + door,
		})
	}
	r := newPullRig(t, primesim.Play{Rules: rules}, nil)
	ack := r.Exchange(r.Alice, "#42", rig.CompletedAck)
	first := rig.RunID.FindString(ack)
	link := rig.Match(t, ack, `https://\S+`)

	r.Exchange(r.Join("bob"), "revise #42 Greet the mesh", `^refused: `)
	r.Exchange(r.Alice, "revise #42 Greet the mesh",
		`^ff-\w{8} completed: `+link+`\nPushed \w{7} \(1 file changed.*\): greeted the mesh\nrevision of `+first)
	r.Exchange(r.Alice, "revise #42 Leave it be", `^ff-\w{8} completed: `+link+`\nNothing changed: it is so already`)

	rig.Match(t, r.Output("revise", "42", "Greet the shell"), `(?s)completed: `+link+`.*greeted the shell`)
	v := r.Printed("revise", "--json", "42", "Greet the json")
	isCompletedRevision := v.Kind == "revision" && v.Parent == first && v.Outcome == "completed"
	if !isCompletedRevision || v.Revision.Pushed != r.Pull(t, link).Head() || !v.Revision.Verified {
		t.Errorf("--json printed %+v, with %+v", v, v.Revision)
	}
	if v = r.Printed("revise", "42", "Greet the detached", "--detach", "--json"); v.State == "ended" {
		t.Errorf("--detach waited for the end: %+v", v)
	}
	rig.Match(t, r.Output("watch", v.ID), `greeted the detached`)
	r.Converse("", "revise 42 Do the impossible", 1, "blocked: it is impossible", "nothing was pushed")
	r.Converse("", "revise 42", 2, "the text is missing")
	r.Converse("", "revise 43 Greet nobody", 3, "43")

	c := connectMCP(r.Rig)
	out := c.follow(c.call("revise_run", toolArgs{"run": 42, "text": "Greet the mcp"}).ID, 0, toolResult.ended)
	if out.Outcome != "completed" || out.Parent != first || out.Revision.Summary != "greeted the mcp" {
		t.Errorf("revise_run ended with: %s", out.text)
	}

	for _, door := range doors {
		if !r.Origin.Has("feature/42", door+".txt") {
			t.Errorf("the revision through the %s door is not on the branch", door)
		}
	}
	if said := r.Comments(t, link); len(said) != len(rules) {
		t.Errorf("%d revisions left the comments %q", len(rules), said)
	}
	_, err := r.Pull(t, link).Merge(githubsim.Squash)
	rig.Must(t, err)
	r.Converse("", "revise 42 Greet the past", 3, "has been merged")
	r.WantPrompts(1 + len(rules))
	r.WantTidy()
}

func TestReviseOfARunThatWasToBeGreenAnswersWithGreen(t *testing.T) {
	t.Parallel()
	breaks := primesim.Rule{
		When: "Drop the fix", Run: "git rm -q " + rig.FixFile + " && git commit -qm 'Drop it'", Say: "DONE: dropped it",
	}
	r := newPullRig(t, primesim.Play{Rules: []primesim.Rule{breaks, rig.Repairs}}, rig.RedUntilFixed)
	first := rig.Match(t, r.Exchange(r.Alice, "--until green #42", ` completed: `), `^ff-\w{8}`)

	askID := r.Ask(r.Alice, "revise #42 Drop the fix")
	rig.AwaitText(t, r.Alice, `(?s)^ff-\w{8} pushed: .*dropped it.*`+first+`, which follows it until it is green`)
	rig.AwaitAck(t, r.Alice, askID, `(?s)^`+first+` completed: .*was green on .* 1 of 3 rounds used`)
	if told := strings.Count(fmt.Sprint(r.Alice.Received()), "a revision begins"); told != 2 {
		t.Errorf("the asker was told of %d of the 2 repairs", told)
	}

	said := r.Output("revise", "42", "Drop the fix again")
	revision := rig.Match(t, said, `(?s)(ff-\w{8}) pushed: .*dropped it.*`+first+` completed: .*was green on`)
	if strings.Count(said, " completed: ") != 1 || strings.Contains(said, "being revised") {
		t.Errorf("the shell was told:\n%s", said)
	}
	if watched := r.Output("watch", revision); strings.Contains(watched, "was green") {
		t.Errorf("watch went on to the first run:\n%s", watched)
	}
	if !r.Origin.Has("feature/42", rig.FixFile) {
		t.Error("the head is red")
	}
}

func TestMCPStartsARunThatAPeerReviews(t *testing.T) {
	t.Parallel()
	r := newPullRig(t, primesim.Play{}, rig.Green)
	bob := r.Join("bob")
	c := connectMCP(r.Rig)
	out := c.call("start_run", toolArgs{"request": "#42", "until": "green", "reviewer": bob.Name()})
	if out.Until != "green" || out.Reviewer != bob.Name() {
		t.Fatalf("started: %s", out.text)
	}
	rig.AwaitText(t, bob, `^`+out.ID+` review: please review https://\S+\n.* green on `)
	if !c.try("answer_gate", toolArgs{"run": out.ID, "decision": "approve"}, nil).failed {
		t.Error("the asker gave the reviewer's approval")
	}
	r.Exchange(bob, "approve "+out.ID, ` reviewed: \S+ approved`)
	out = c.follow(out.ID, 0, toolResult.ended)
	if out.Outcome != "completed" || out.Pull.Checks != "green" || out.Pull.Review != "approved" {
		t.Errorf("ended with: %s", out.text)
	}
	r.WantPrompts(1)
	r.WantTidy()
}

func TestCancelOfAFollowingRunWithoutAService(t *testing.T) {
	t.Parallel()
	r := newPullRig(t, rig.Meeting("revise", primesim.Hold), nil)
	askID := r.Ask(r.Alice, "--until merged #42")
	published := rig.AwaitText(t, r.Alice, ` following: its pull request is `).Text
	id := rig.RunID.FindString(published)
	link := rig.Match(t, published, `https://\S+`)
	head := r.Pull(t, link).Head()
	r.Hosted.SetPermission("maintainer", "write")
	r.Pull(t, link).Comment("maintainer", "Rename the flag")
	r.Await(primesim.Held, "feature/42")

	r.Service.Signal(syscall.SIGKILL)
	rig.Match(t, r.Output("status", id), id+` following: `)
	rig.Match(t, r.Output("cancel", id), id+` cancel`)
	r.WantNoProcesses()

	r.Start()
	rig.AwaitAck(t, r.Alice, askID, `(?s)^`+id+` cancelled: .*Its pull request stays open`)
	if got := r.Pull(t, link).Head(); got != head || len(r.Comments(t, link)) > 0 {
		t.Errorf("the head has moved from %s to %s, or there are comments: %q", head, got, r.Comments(t, link))
	}
	r.WantPrompts(2)
	r.WantTidy()
}

func TestARevisionFinishesWhileTheDiskIsFull(t *testing.T) {
	t.Parallel()
	play := rig.Meeting("revise", primesim.Hold)
	play.Publish = true
	r := rig.OnSimulatedMesh(t, primesim.Script{Default: play})
	r.Host(githubsim.Options{})
	log, out, err := os.Pipe() // A full disk does not silence a pipe.
	rig.Must(t, err)
	defer log.Close()
	r.Service = r.ServeTo(out)
	rig.Must(t, out.Close())
	r.Output("run", "42")
	id := r.Printed("revise", "--detach", "--json", "42", "Add a note").ID
	r.Await(primesim.Held, "feature/42")
	r.AwaitState(id, "working")

	free := r.FillDisk()
	r.Release("feature/42")
	r.Await(primesim.Idle, "feature/42")
	rig.Must(t, log.SetReadDeadline(time.Now().Add(rig.Patience)))
	lines := bufio.NewScanner(log)
	for !strings.Contains(lines.Text(), "cannot move the run") {
		if !lines.Scan() {
			t.Fatalf("the service never met the full disk: %v", lines.Err())
		}
	}
	free()
	rig.Match(t, r.Output("watch", id), `completed: .*\nPushed `)
}

func TestDoctorSaysWhatTheTokenMayNotDo(t *testing.T) {
	t.Parallel()
	d := meshtest.Start(t, meshtest.Options{})
	token := strings.TrimPrefix(primesim.Env()[0], "GH_TOKEN=")
	// Without the API's address, the origin is a mere folder.
	offGitHub := func(r *rig.Rig, _ rig.Hosting) { r.Env = append(r.Env, "GITHUB_API_URL=") }
	closeGitHub := func(_ *rig.Rig, h rig.Hosting) { h.Hub.Close() }
	for name, c := range map[string]struct {
		token      githubsim.Token
		spoil      func(*rig.Rig, rig.Hosting)
		want, says string
	}{
		"every right":  {says: "the token lacks nothing"},
		"no workflow":  {token: githubsim.Token{Scopes: "repo"}, want: "warn token.rights", says: "lacks the workflow scope"},
		"no access":    {token: githubsim.Token{NoAccess: true}, want: "warn token.rights", says: "cannot see example/shop"},
		"out of reach": {spoil: closeGitHub, want: "warn token.rights", says: "could not be asked"},
		"not GitHub":   {spoil: offGitHub, says: "none can be followed or revised"},
		"not GitHub, followed": {spoil: func(r *rig.Rig, h rig.Hosting) {
			offGitHub(r, h)
			r.Configure(fmt.Sprintf("repos: %q\nprofiles: {default: {until: green}}", r.Repo))
		}, want: "fail token.rights", says: "not a repository on GitHub"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newSetUpRig(t, primesim.Script{}, d.Endpoint())
			h := r.Host(githubsim.Options{})
			h.Hub.SetToken(token, c.token)
			if c.spoil != nil {
				c.spoil(r, h)
			}
			wantDiagnosis(r, c.want, c.says)
			for _, asked := range h.Hub.Requests() {
				if asked.Method != http.MethodGet {
					t.Errorf("doctor wrote to GitHub: %s %s", asked.Method, asked.Path)
				}
			}
		})
	}
}
