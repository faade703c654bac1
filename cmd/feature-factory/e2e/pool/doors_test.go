package pool_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"feature-factory/cmd/feature-factory/e2e/rig"
	primesim "feature-factory/prime/agent/sim"
	githubsim "feature-factory/prime/github/sim"
)

func TestAnAskOnTheMeshIsBuiltOnAMemberAndAnsweredByTheFront(t *testing.T) {
	p := newPool(t, primesim.Script{Default: primesim.Play{Publish: true}})
	front, mini := startPair(p, "")

	ask := front.Ask(front.Alice, "--gated #7")
	for _, gate := range []string{"story", "brief", "pre_pr"} {
		question := rig.AwaitText(t, front.Alice, `(?s)^ff-\w{8} waiting.*`+gate)
		if len(question.Attachments) == 0 {
			t.Errorf("the %s gate came without its artifacts", gate)
		}
		rig.Approve(t, front.Alice, question)
	}
	rig.AwaitAck(t, front.Alice, ask, completed)

	if r := front.Status("7"); r.Machine != "mini" || r.RepoPath != front.Repo {
		t.Errorf("the front shows it on %q, in %s", r.Machine, r.RepoPath)
	}
	front.WantPrompts(0)
	mini.WantTidy()
	front.Converse("", "digest", 0, "1 completed")
	front.Exchange(front.Alice, "--gated #7", `completed`)
	if calls := prompted(mini); !slices.Equal(calls, []string{"7"}) {
		t.Errorf("the member has built %q", calls)
	}
}

func TestEveryCommandReachesTheOwnerFromEveryShell(t *testing.T) {
	p := newPool(t, held)
	front, mini := startPair(p, "")
	other := p.Add("other")
	front.Converse("", "machine drain nobody", 3, "no machine")
	id := beginOn(p, mini, "7")
	other.Start()
	other.Output("machine", "drain", "other")

	for _, shell := range []*rig.Machine{front, mini, other} {
		shell.Output("steer", "7", "Greetings from "+shell.Name)
		shell.Converse("", "list", 0, id, "mini")
		shell.Converse("", "logs "+id, 0, "skill:feature")
	}
	front.Output("run", "--detach", "--max-cost", "3", "#7")
	if budget := mini.Status(id).Budget.Cost; budget != 3 {
		t.Errorf("its cap is $%v after the same work was asked for with $3", budget)
	}

	other.Converse("", "cancel 7", 0, id)
	wantOutcome(front, id, "cancelled")
	mini.WantNoProcesses()
	mini.Release("7")
	other.Converse("", "resume 7", 0, id)
	wantOutcome(front, id, "completed")
	other.Converse("", "diff 7", 0, "src/7/api.md")
	if steers := strings.Count(mini.Log(), "steered by the operator"); steers != 3 { // The driver may not read them all.
		t.Errorf("%d of the 3 steers have reached the member", steers)
	}

	revision := other.Printed("revise", "--json", "7", "Add a note")
	if revision.Outcome != "completed" || revision.Machine != "mini" || revision.Revision.Pushed == "" {
		t.Errorf("the revision is %+v", revision)
	}
	other.Converse("", "clean "+id, 0, "mini")
	front.WantPrompts(0)
	other.WantPrompts(0)
}

func TestAMembersShellAsksForWorkInItsOwnCheckout(t *testing.T) {
	p := newPool(t, primesim.Script{})
	_, mini := startPair(p, "")

	// Its words look like a ticket's key, so the request travels in a file.
	r := mini.Printed("run", "--json", "Export the orders as UTF-8")
	if r.Outcome != "completed" || r.Machine != "mini" {
		t.Fatalf("the run is %+v", r)
	}
	i := slices.IndexFunc(mini.Ledger(), func(e primesim.Entry) bool { return e.Kind == primesim.Prompt })
	file := rig.Match(t, strings.ReplaceAll(mini.Ledger()[i].Text, "%2D", "-"), `Read it first: (?:file://)?(\S+)`)
	if text, err := os.ReadFile(file); !strings.HasPrefix(file, mini.Paths.State) || string(text) != "Export the orders as UTF-8" {
		t.Errorf("its driver was sent to %s, which has %q (%v)", file, text, err)
	}

	// The front serves one repository, in which a request from another must not be built.
	stranger, _, err := primesim.NewHostedRepo(t.TempDir(), primesim.Hosted{Name: "blog"})
	rig.Must(t, err)
	mini.Converse("", "run --repo "+stranger+" Add a feed", 3, "the pool's front does not serve", "blog")
	mini.Converse("", "launch -- 9", 1, "feature-factory run")
}

func TestNoSecretIsInTheDatabase(t *testing.T) {
	const lent, own = "lent-secret-0123456789", "members-secret-0123456789"
	leak := primesim.Mishap{At: "story", Kind: primesim.Leak, Text: "OWN_API_KEY"}
	p := newPool(t, primesim.Script{Default: primesim.Play{Mishaps: []primesim.Mishap{leak}}})
	front, mini := startPair(p, "")
	mini.WriteEnvFile(append(primesim.Env(), "OWN_API_KEY="+own)...)

	front.With("LENT_API_KEY="+lent).Says("run", "7")
	mini.With("LENT_API_KEY="+lent).Says("run", "8")
	front.Converse("", "logs 8", 0, "skill:feature")
	ended := wantOutcome(front, "8", "needs-human")
	mini.Says("retry", ended.ID, "The key is now "+own)
	awaitSaying(front, "status "+ended.ID, "has been retried")

	conn := connect(p)
	rows, _ := conn.Query(t.Context(), `SELECT run || coalesce(request, '') FROM runs UNION ALL SELECT event FROM events
		UNION ALL SELECT letter || coalesce(reply, '') FROM mail
		UNION ALL SELECT report FROM machines UNION ALL SELECT terms FROM pool`)
	values, err := pgx.CollectRows(rows, pgx.RowTo[[]byte])
	rig.Must(t, err)
	all := string(slices.Concat(values...))
	if !strings.Contains(all, "needs-human") {
		t.Error("the runs were not found in the database")
	}
	for _, secret := range []string{lent, own, "simulated-token"} {
		if strings.Contains(all, secret) {
			t.Errorf("the database has %s", secret)
		}
	}
	for _, e := range mini.Ledger() {
		if slices.Contains(e.Env, "LENT_API_KEY") {
			t.Error("a shell's environment has reached a run on the member")
		}
	}
}

func TestOnlyTheFrontSpeaksOnGitHubAndNamesNoMember(t *testing.T) {
	p := newPool(t, primesim.Script{})
	front, mini := p.Front, p.Add("mini")
	private := t.TempDir()
	park := primesim.Mishap{At: "seed", Kind: primesim.Park, Text: "cannot read /opt/builder/notes.txt"}
	rig.Must(t, mini.Prime.SetScript(primesim.Script{Default: primesim.Play{Mishaps: []primesim.Mishap{park}}}))
	mini.Env = append(mini.Env, "XDG_DATA_HOME=/opt/builder", "XDG_CACHE_HOME="+private)
	front.Configure(rig.Labelled(front.Repo))
	mini.Configure(rig.Labelled(mini.Repo) + "\non_event: touch " + filepath.Join(private, "told"))
	front.Start()
	front.Output("machine", "drain", "front")
	mini.Start()
	p.Hosted.SetPermission(githubsim.Maintainer, "write")
	p.AwaitPolling(t, 1)

	issue := p.Hosted.OpenIssue(githubsim.Maintainer, "Export orders as CSV", "One row for each order.")
	issue.Label(githubsim.Maintainer, rig.Label)
	result := rig.AwaitPost(t, issue, rig.ResultPost, 1)
	if !strings.Contains(result.Text, "cannot read") || strings.Contains(result.Text, "/opt/builder") {
		t.Errorf("the result is:\n%s", result.Text)
	}
	for _, post := range rig.Posts(issue) {
		if strings.Contains(post.Text, "mini") {
			t.Errorf("a comment names the member:\n%s", post.Text)
		}
	}
	if _, err := os.Stat(filepath.Join(private, "told")); err == nil || len(rig.Posts(issue, rig.StatusPost, rig.ResultPost)) != 2 {
		t.Errorf("the member has spoken too: %+v", rig.Posts(issue))
	}
}
