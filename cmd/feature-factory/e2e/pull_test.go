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

	"feature-factory/mesh/meshtest"
	primesim "feature-factory/prime/agent/sim"
	githubsim "feature-factory/prime/github/sim"
	"feature-factory/prime/pull"
	"feature-factory/prime/run"
	"feature-factory/profiles"
)

func TestUntilGreenRepairsAcrossAKill(t *testing.T) {
	t.Parallel()
	r := newPullRig(t, primesim.Play{Rules: []primesim.Rule{repairs}, Mishaps: []primesim.Mishap{{At: "revise", Kind: primesim.Hold}}}, redUntilFixed)
	askID := r.ask(r.alice, "--until green #42")
	link := captured(t, awaitText(t, r.alice, ` following: its pull request is `).Text, `https://\S+`)
	awaitText(t, r.alice, ` following: a revision begins, because checks are red: test`)
	r.await(primesim.Held, "feature/42")

	r.service.signal(syscall.SIGKILL)
	theirs, err := r.origin.add("feature/42", map[string]string{"theirs.txt": "by a person\n"})
	must(t, err)
	must(t, r.prime.Release("feature/42"))
	r.await(primesim.Idle, "feature/42")
	r.start()

	ack := awaitAck(t, r.alice, askID, `^ff-\w{8} completed: `+link+`\n`)
	head := captured(t, ack, `was green on (\w{7}) when it ended \(1 check\); 1 of 3 rounds used`)
	if !strings.HasPrefix(r.pull(t, link).Head(), head) || !r.origin.has(head, fixFile) || !r.origin.contains(head, theirs) {
		t.Errorf("%s is not the head, or lacks the repair or the person's commit", head)
	}
	if said := r.said(t, link); len(said) != 1 || !strings.Contains(said[0], "dropped the third column") {
		t.Errorf("the pull request has the comments %q", said)
	}
	r.wantPrompts(2)
	r.wantTidy()
}

func TestReviseThroughEachDoor(t *testing.T) {
	t.Parallel()
	rules := []primesim.Rule{{When: "Do the impossible", Run: "true", Say: "STUCK: it is impossible"}, {When: "Leave it be", Run: "true", Say: "DONE: it is so already"}}
	doors := []string{"mesh", "shell", "json", "detached", "mcp"}
	for _, door := range doors {
		rules = append(rules, primesim.Rule{When: "Greet the " + door, Run: primesim.Commit(door+".txt", "hello\n"), Say: "DONE: greeted the " + door})
	}
	r := newPullRig(t, primesim.Play{Rules: rules}, nil)
	ack := awaitAck(t, r.alice, r.ask(r.alice, "#42"), completedAck)
	first, link := captured(t, ack, `^ff-\w{8}`), captured(t, ack, `https://\S+`)

	r.exchange(r.join("bob"), "revise #42 Greet the mesh", `^refused: `)
	r.exchange(r.alice, "revise #42 Greet the mesh", `^ff-\w{8} completed: `+link+`\nPushed \w{7} \(1 file changed.*\): greeted the mesh\nrevision of `+first)
	r.exchange(r.alice, "revise #42 Leave it be", `^ff-\w{8} completed: `+link+`\nNothing changed: it is so already`)

	captured(t, r.output("revise", "42", "Greet the shell"), `(?s)completed: `+link+`.*greeted the shell`)
	v := r.printed("revise", "--json", "42", "Greet the json")
	if v.Kind != run.KindRevision || v.Parent != first || v.Outcome != run.Completed || v.Revision.Pushed != r.pull(t, link).Head() || !v.Revision.Verified {
		t.Errorf("--json printed %+v, with %+v", v, v.Revision)
	}
	if v = r.printed("revise", "42", "Greet the detached", "--detach", "--json"); v.State == run.Ended {
		t.Errorf("--detach waited for the end: %+v", v)
	}
	captured(t, r.output("watch", v.ID), `greeted the detached`)
	r.converse("", "revise 42 Do the impossible", 1, "blocked: it is impossible", "nothing was pushed")
	r.converse("", "revise 42", 2, "the text is missing")
	r.converse("", "revise 43 Greet nobody", 3, "43")

	c := r.mcpClient(mcpProtocol)
	out := c.follow(c.call("revise_run", toolArgs{"run": 42, "text": "Greet the mcp"}).ID, 0, toolResult.ended)
	if out.Outcome != run.Completed || out.Parent != first || out.Revision.Summary != "greeted the mcp" {
		t.Errorf("revise_run ended with: %s", out.text)
	}

	for _, door := range doors {
		if !r.origin.has("feature/42", door+".txt") {
			t.Errorf("the revision through the %s door is not on the branch", door)
		}
	}
	if said := r.said(t, link); len(said) != len(rules) {
		t.Errorf("%d revisions left the comments %q", len(rules), said)
	}
	_, err := r.pull(t, link).Merge(githubsim.Squash)
	must(t, err)
	r.converse("", "revise 42 Greet the past", 3, "has been merged")
	r.wantPrompts(1 + len(rules))
	r.wantTidy()
}

func TestReviseOfARunThatWasToBeGreenAnswersWithGreen(t *testing.T) {
	t.Parallel()
	breaks := primesim.Rule{When: "Drop the fix", Run: "git rm -q " + fixFile + " && git commit -qm 'Drop it'", Say: "DONE: dropped it"}
	r := newPullRig(t, primesim.Play{Rules: []primesim.Rule{breaks, repairs}}, redUntilFixed)
	first := captured(t, awaitAck(t, r.alice, r.ask(r.alice, "--until green #42"), ` completed: `), `^ff-\w{8}`)

	askID := r.ask(r.alice, "revise #42 Drop the fix")
	awaitText(t, r.alice, `(?s)^ff-\w{8} pushed: .*dropped it.*`+first+`, which follows it until it is green`)
	awaitAck(t, r.alice, askID, `(?s)^`+first+` completed: .*was green on .* 1 of 3 rounds used`)
	if told := strings.Count(fmt.Sprint(r.alice.Received()), "a revision begins"); told != 2 {
		t.Errorf("the asker was told of %d of the 2 repairs", told)
	}

	said := r.output("revise", "42", "Drop the fix again")
	revision := captured(t, said, `(?s)(ff-\w{8}) pushed: .*dropped it.*`+first+` completed: .*was green on`)
	if strings.Count(said, " completed: ") != 1 || strings.Contains(said, "being revised") {
		t.Errorf("the shell was told:\n%s", said)
	}
	if watched := r.output("watch", revision); strings.Contains(watched, "was green") {
		t.Errorf("watch went on to the first run:\n%s", watched)
	}
	if !r.origin.has("feature/42", fixFile) {
		t.Error("the head is red")
	}
}

func TestMCPStartsARunThatAPeerReviews(t *testing.T) {
	t.Parallel()
	r := newPullRig(t, primesim.Play{}, func(githubsim.Build) []githubsim.Job { return []githubsim.Job{{Name: "test"}} })
	bob, c := r.join("bob"), r.mcpClient(mcpProtocol)
	out := c.call("start_run", toolArgs{"request": "#42", "until": "green", "reviewer": bob.Name()})
	if out.Until != profiles.UntilGreen || out.Reviewer != bob.Name() {
		t.Fatalf("started: %s", out.text)
	}
	awaitText(t, bob, `^`+out.ID+` review: please review https://\S+\n.* green on `)
	if !c.try("answer_gate", toolArgs{"run": out.ID, "decision": "approve"}, nil).failed {
		t.Error("the asker gave the reviewer's approval")
	}
	r.exchange(bob, "approve "+out.ID, ` reviewed: \S+ approved`)
	out = c.follow(out.ID, 0, toolResult.ended)
	if out.Outcome != run.Completed || out.Pull.Checks != pull.Green || out.Pull.Review != pull.Approved {
		t.Errorf("ended with: %s", out.text)
	}
	r.wantPrompts(1)
	r.wantTidy()
}

func TestCancelOfAFollowingRunWithoutAService(t *testing.T) {
	t.Parallel()
	r := newPullRig(t, primesim.Play{Mishaps: []primesim.Mishap{{At: "revise", Kind: primesim.Hold}}}, nil)
	askID := r.ask(r.alice, "--until merged #42")
	published := awaitText(t, r.alice, ` following: its pull request is `).Text
	id, link := captured(t, published, `^ff-\w{8}`), captured(t, published, `https://\S+`)
	head := r.pull(t, link).Head()
	r.hosted.SetPermission("maintainer", "write")
	r.pull(t, link).Comment("maintainer", "Rename the flag")
	r.await(primesim.Held, "feature/42")

	r.service.signal(syscall.SIGKILL)
	captured(t, r.output("status", id), id+` following: `)
	captured(t, r.output("cancel", id), id+` cancel`)
	r.wantNoProcesses()

	r.start()
	awaitAck(t, r.alice, askID, `(?s)^`+id+` cancelled: .*Its pull request stays open`)
	if got := r.pull(t, link).Head(); got != head || len(r.said(t, link)) > 0 {
		t.Errorf("the head has moved from %s to %s, or there are comments: %q", head, got, r.said(t, link))
	}
	r.wantPrompts(2)
	r.wantTidy()
}

func TestARevisionFinishesWhileTheDiskIsFull(t *testing.T) {
	t.Parallel()
	r := newSpendingRig(t, primesim.Script{Default: primesim.Play{Publish: true, Mishaps: []primesim.Mishap{{At: "revise", Kind: primesim.Hold}}}})
	r.host(githubsim.Options{})
	log, out, err := os.Pipe() // which a full disk does not silence
	must(t, err)
	defer log.Close()
	r.service = r.serveTo(out)
	must(t, out.Close())
	r.output("run", "42")
	id := r.printed("revise", "--detach", "--json", "42", "Add a note").ID
	r.await(primesim.Held, "feature/42")
	meshtest.Eventually(t, "its start to be stored", func() bool { return r.status(id).State == run.Working })

	free := r.fillDisk(r.service)
	must(t, r.prime.Release("feature/42"))
	r.await(primesim.Idle, "feature/42")
	must(t, log.SetReadDeadline(time.Now().Add(time.Minute)))
	for lines := bufio.NewScanner(log); !strings.Contains(lines.Text(), "cannot move the run"); {
		if !lines.Scan() {
			t.Fatalf("the service never met the full disk: %v", lines.Err())
		}
	}
	free()
	captured(t, r.output("watch", id), `completed: .*\nPushed `)
}

func TestDoctorSaysWhatTheTokenMayNotDo(t *testing.T) {
	t.Parallel()
	d := meshtest.Start(t, meshtest.Options{})
	token := strings.TrimPrefix(primesim.Env()[0], "GH_TOKEN=")
	offGitHub := func(r *rig, _ hosting) { r.env = append(r.env, "GITHUB_API_URL=") } // its origin is then a mere folder
	for name, c := range map[string]struct {
		token      githubsim.Token
		spoil      func(*rig, hosting)
		want, says string
	}{
		"every right":  {says: "the token lacks nothing"},
		"no workflow":  {token: githubsim.Token{Scopes: "repo"}, want: "warn token.rights", says: "lacks the workflow scope"},
		"no access":    {token: githubsim.Token{NoAccess: true}, want: "warn token.rights", says: "cannot see example/shop"},
		"out of reach": {spoil: func(_ *rig, h hosting) { h.hub.Close() }, want: "warn token.rights", says: "could not be asked"},
		"not GitHub":   {spoil: offGitHub, says: "none can be followed or revised"},
		"not GitHub, followed": {spoil: func(r *rig, h hosting) {
			offGitHub(r, h)
			r.configure(fmt.Sprintf("repos: %q\nprofiles: {default: {until: green}}", r.repo))
		}, want: "fail token.rights", says: "not a repository on GitHub"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newPatient(t, primesim.Script{}, d.Endpoint())
			h := r.host(githubsim.Options{})
			if h.hub.SetToken(token, c.token); c.spoil != nil {
				c.spoil(r, h)
			}
			if problems, text := r.diagnose(); strings.Join(problems, ", ") != c.want || !strings.Contains(text, c.says) {
				t.Errorf("found %q, want %q and %q:\n%s", problems, c.want, c.says, text)
			}
			for _, asked := range h.hub.Requests() {
				if asked.Method != http.MethodGet {
					t.Errorf("doctor wrote to GitHub: %s %s", asked.Method, asked.Path)
				}
			}
		})
	}
}
