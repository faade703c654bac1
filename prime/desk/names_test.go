package desk

import (
	"slices"
	"testing"

	"feature-factory/prime/factory"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/run/runtest"
)

// forTicket returns a queued run in the repository example/repo.
func forTicket(id, repo, ticket string) run.Run {
	r := stored(id, "/"+repo, asker)
	ref, _ := factory.ParseReference(ticket)
	r.Title = ticket
	r.RepoName = repo
	runtest.EditBuild(&r, func(b *run.Build) { b.FactoryID = ref.ID })
	r.Origin = factory.ParseRemote("", "https://github.example/example/"+repo+".git")
	return r
}

func TestANameFindsItsOwnRunOrNone(t *testing.T) {
	t.Parallel()
	const link = "https://github.example/example/shop/pull/1"
	opener, revision := forTicket("ff-00000005", "shop", "7"), stored("ff-00000006", "/shop", asker)
	opener.State = run.Ended
	runtest.EditBuild(&opener, func(b *run.Build) { b.Skill.PRURL = link })
	revision.State = run.Ended
	revision.Kind = run.Revision{Parent: opener.ID, Pull: run.PullRef{URL: link}}
	d := newDesk(t, Access{}, opener, revision,
		forTicket("ff-00000001", "shop", "53"),
		forTicket("ff-00000002", "depot", "#53"),
		forTicket("ff-00000003", "shop", "44"),
		forTicket("ff-00000004", "shop", "acme/plans#9"),
	)
	for name, want := range map[string]string{
		"example/shop#53":  "ff-00000001",
		"Example/Depot#53": "ff-00000002",
		"https://github.example/example/depot/issues/53": "ff-00000002",
		"#44":              "ff-00000003",
		"other/thing#44":   "",
		"example/depot#44": "",
		"https://elsewhere.example/example/shop/issues/44": "",
		"https://tracker.example/issues/44":                "",
		"acme/plans#9":                                     "ff-00000004",
		"example/shop#9":                                   "",
		link:                                               opener.ID,
		link + "/files#diff-1":                             opener.ID,
		"github.example/Example/Shop/pull/1":               opener.ID,
		link + "1":                                         "",
	} {
		if r, err := d.Find(operator, name); r.ID != want || (want == "" && !refusal.Is(err)) {
			t.Errorf("%s names %q (%v), want %q", name, r.ID, err, want)
		}
	}
}

func TestCleanDoesNotGuessAmongATicketsRuns(t *testing.T) {
	t.Parallel()
	first, retry := forTicket("ff-00000001", "shop", "43"), forTicket("ff-00000002", "shop", "43")
	first.State = run.Ended
	retry.State = run.Ended
	d := newDesk(t, Access{}, first, retry)
	_, err := d.Do(t.Context(), operator, Command{Verb: Clean, Run: "#43"})
	if !isRefusal(err, first.ID, retry.ID) {
		t.Errorf("by its ticket: %v", err)
	}
	_, err = d.Do(t.Context(), operator, Command{Verb: Clean, Run: first.ID})
	must(t, err)
}

func TestAfterPrefersTheRepositoryOfTheAsk(t *testing.T) {
	t.Parallel()
	d := newDesk(t, Access{}, forTicket("ff-00000001", "depot", "41"), forTicket("ff-00000002", "shop", "41"))
	command := Command{Text: "Add labels", Options: run.Options{Repo: "shop", After: "41"}}
	submissions, err := d.items(t.Context(), call{Command: command, caller: operator})
	must(t, err)
	if !slices.Equal(submissions[0].After, []string{"ff-00000002"}) {
		t.Errorf("it comes after %v", submissions[0].After)
	}
}

func TestAfterNoneEndsAWait(t *testing.T) {
	t.Parallel()
	first, second := forTicket("ff-00000001", "shop", "41"), forTicket("ff-00000002", "shop", "42")
	second.Prerequisites.After = []run.Dependency{{Run: first.ID}}
	d := newDesk(t, Access{}, first, second)
	free := Command{Verb: Start, Text: second.ID, Options: run.Options{After: "none", Urgent: true}}
	if _, err := d.Do(t.Context(), peerNamed("docs-pi"), free); !refusal.Is(err) {
		t.Errorf("another peer: %v", err)
	}
	reply, err := d.Do(t.Context(), askingPeer, free)
	must(t, err)
	r, _ := d.Get(second.ID)
	if changed := reply.Admissions[0].Changed; !changed.Freed || !changed.Urgent || r.Prerequisites.Pending() {
		t.Errorf("it changed %+v, and left %+v", changed, r.Prerequisites)
	}
}
