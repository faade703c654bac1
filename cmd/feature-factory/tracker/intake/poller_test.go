package intake

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"feature-factory/prime/admission"
	"feature-factory/prime/desk"
	"feature-factory/prime/factory"
	"feature-factory/prime/github/sim"
	"feature-factory/prime/run"
	"feature-factory/prime/settings"
)

// openAt replaces the poller by that of a door which is opened at that time from now.
func (r *rig) openAt(offset time.Duration) {
	r.Helper()
	openings, err := open(r, doorsOf(r.Desk), time.Now().Add(offset))
	r.check(err)
	r.poller = newPoller(r.config(), openings[0])
}

func (r *rig) labelledEarlier() *sim.Issue {
	issue := r.open(ann)
	r.at(-10*time.Minute, func() { issue.Label(ann, label) })
	return issue
}

func TestEarlierLabelsAreListedAndNotStarted(t *testing.T) {
	r := newRig(t)
	first, second, third := r.labelledEarlier(), r.labelledEarlier(), r.labelledEarlier()
	r.openAt(-time.Minute)
	if reads := having(r.requestsDuring(r.settle), "/events"); len(reads) > 0 {
		t.Errorf("the backlog's events were read: %+v", reads)
	}
	first.Comment(stranger, "Any news?")
	r.settle()
	r.loseState()
	r.settle()
	r.wantUntouched(first)
	r.wantEarlier(first.Number, second.Number, third.Number)

	second.HoldEvents()
	relabel(second)
	r.poll()
	second.ReleaseEvents()
	third.Unlabel(ann, label)
	r.poll()
	r.onlyRun(second)
	r.wantEarlier(first.Number)

	r.do(desk.Command{Verb: desk.Start, Options: run.Options{Label: label}})
	r.settle()
	r.wantState(r.onlyRun(first).ID, run.Queued)
	r.wantEarlier()
}

func TestALabelCountsFromWhenItWasTurnedOnAlthoughGitHubWasDown(t *testing.T) {
	r := newRig(t)
	r.Hub.SetQuietLabels(true)
	earlier, meanwhile := r.labelledEarlier(), r.open(ann)
	r.Hub.SetOutage(true)
	r.openAt(-time.Minute)
	for n := 1; n <= patience; n++ {
		_ = r.try()
		if told := r.labelReport().Trouble != ""; told != (n == patience) {
			t.Fatalf("after %d failures, the operator is told: %t", n, told)
		}
	}
	meanwhile.Label(ann, label)
	r.Hub.SetOutage(false)
	r.poll()
	r.onlyRun(meanwhile)
	r.wantUntouched(earlier)
	r.wantEarlier(earlier.Number)
}

func TestTheDoorOpensAndShutsWithTheLabel(t *testing.T) {
	r := newRig(t)
	setLabel := func(name string) {
		r.Edit(func(_ *settings.Settings, repo *settings.Repo) { repo.Label = name })
	}
	setLabel("")
	ctx, stop := context.WithCancel(r.ctx)
	var running sync.WaitGroup
	running.Go(func() { Run(ctx, r.config()) })
	t.Cleanup(running.Wait)
	t.Cleanup(stop)
	openings := func() (stored []opening) {
		r.check(r.Setting(openingsSetting, &stored))
		return stored
	}

	var earlier []int
	for range 2 {
		unseen := r.open(ann)
		earlier = append(earlier, unseen.Number)
		unseen.Label(ann, label)
		unseen.Comment(ann, "/factory run")
		now := time.Now()
		awaitSecond := func() { r.until("the next second", func() bool { return wholeSecond(time.Now()).After(now) }) }
		if sent := r.requestsDuring(awaitSecond); len(sent) > 0 {
			t.Fatalf("without a label it sent %+v", sent)
		}

		setLabel(label)
		r.until("the digest to list it", func() bool { return len(r.labelReport().Earlier) == len(earlier) })
		issue := r.open(ann)
		issue.Label(ann, label)
		r.until("a reaction", func() bool { return len(issue.Reactions()) > 0 })
		r.wantUntouched(unseen)
		r.wantEarlier(earlier...)

		setLabel("")
		r.until("the door to shut", func() bool { return len(openings()) == 0 })
		r.wantState(r.onlyRun(issue).ID, run.Queued)
	}
}

func TestQuietPollsCostNothing(t *testing.T) {
	r := newRig(t).useBotAccount()
	r.labelledEarlier()
	r.openAt(-time.Minute)
	r.poll()
	labelled, _ := r.labelled(stranger)
	r.commanded("")
	r.open(stranger).Label(stranger, label)
	labelled.Edit(stranger, "As JSON")
	labelled.Label(triager, "factory:urgent")
	labelled.Comment(stranger, "/factory cancel")
	labelled.Comment(ann, "/factory nonsense")
	r.settle()

	writes, logged := r.writes, r.log.Len()
	if costly := counted(r.requestsDuring(r.settle)); len(costly) > 0 || r.writes != writes || r.log.Len() != logged {
		t.Errorf("%d writes, the log %q, and the counted requests %+v", r.writes-writes, r.log.String()[logged:], costly)
	}
}

func TestAnAskWaitsForTheOperator(t *testing.T) {
	r := newRig(t)
	live, id := r.labelled(ann)
	labelled, commanded := r.open(stranger), r.open(ann)
	r.setBroken(true)
	labelled.Label(ann, label)
	commanded.Comment(ann, "/factory run --gated")
	commanded.Comment(ann, "/factory steer Use CSV")
	live.Comment(ann, "/factory run --urgent")
	live.Comment(ann, "/factory cancel")
	_ = r.try()
	r.wantCancelled(id, "by github:ann")
	r.wantParts(r.labelReport().Trouble, "the configuration is broken")

	r.loseState()
	_ = r.try()
	tries := having(r.requestsDuring(func() {
		for range 2 * mendPause {
			_ = r.try()
		}
	}), "/graphql")
	if len(tries) != 2 {
		t.Errorf("two asks with one cause were tried %d times in two pauses", len(tries))
	}

	r.setBroken(false)
	r.pollUntil("the trouble to end", func() bool { return r.labelReport().Trouble == "" })
	r.onlyRun(labelled)
	r.wantEvents(r.onlyRun(commanded).ID, run.EventSteered, 1)
	r.wantState(id, run.Ended)
	r.wantReplies(labelled, "no need to ask again")
	r.wantReplies(commanded, "no need to ask again")
	r.wantReplies(live, "Ask again when they have")

	r.setBroken(true)
	live.Comment(ann, "/factory resume")
	_ = r.try()
	r.setBroken(false)
	r.pollUntil("the resume", func() bool { return r.get(id).State == run.Queued })
	r.wantReplies(live, "Ask again", "no need to ask again")
}

func TestAnAskWaitsForAToken(t *testing.T) {
	r := newRig(t)
	env := r.SwapEnv(nil)
	issue := r.open(ann)
	issue.Label(ann, label)
	if sent := r.requestsDuring(func() { _, _ = r.try(), r.try() }); len(sent) > 0 {
		t.Errorf("without a token it sent %+v", sent)
	}
	r.wantParts(r.labelReport().Trouble, "GH_TOKEN")
	if n := strings.Count(r.log.String(), "not being acted on"); n != 1 {
		t.Errorf("that is logged %d times", n)
	}
	r.SwapEnv(env)
	r.poll()
	r.onlyRun(issue)
}

func TestAnAskWaitsForRoomInTheQueue(t *testing.T) {
	if testing.Short() {
		t.Skip("it fills the queue")
	}
	r := newRig(t)
	const batch = 50
	var last string
	for n := 0; n < admission.MaxQueue; n += batch {
		c := desk.Command{Verb: desk.Start}
		for i := range batch {
			ref, _ := factory.ParseReference(fmt.Sprint("SHOP-", n+i+1))
			c.References = append(c.References, ref)
		}
		last = r.do(c).Admissions[0].Run
	}
	issue := r.open(ann)
	issue.Label(ann, label)
	_, _ = r.try(), r.try()
	r.wantRuns(issue, 0)
	r.cancel(last)
	r.pollUntil("its run", func() bool { return len(r.runs(issue)) == 1 })
	r.wantReplies(issue, "no need to ask again")
}

func TestNothingIsLostOrDoubledByAnAccident(t *testing.T) {
	for name, accident := range map[string]func(r *rig){
		"an outage": func(r *rig) {
			r.Hub.SetOutage(true)
			_ = r.try()
			r.Hub.SetOutage(false)
		},
		"a lost reply": func(r *rig) {
			r.Hub.LoseReply()
			_ = r.try()
		},
		"a lost reply and a crash": func(r *rig) {
			r.Hub.LoseReply()
			_ = r.try()
			r.loseState()
		},
		"a crash": func(r *rig) {
			r.poll()
			r.loseState()
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			issue := r.open(stranger)
			step := func(body string) {
				id := issue.Comment(bob, body)
				accident(r)
				r.pollUntil("a reaction to "+body, func() bool { return r.hasEyes(id) })
				r.settle()
			}
			issue.Label(ann, label)
			step("/factory steer Use CSV")
			id := r.onlyRun(issue).ID
			step("/factory run")
			step("/factory resume")
			step("/factory status")
			issue.Unlabel(ann, label)
			step("/factory help")
			r.wantCancelled(id, "was removed")
			step("/factory retry")

			r.wantState(r.wantRuns(issue, 2)[0].ID, run.Queued)
			r.wantEvents(id, run.EventSteered, 1)
			r.wantEvents(id, run.EventResumed, 0)
			r.wantReplies(issue, "has this work already", "nothing to resume", "Asked for by", "| Command |")
		})
	}
}

func TestAnIssueThatCannotBeAnsweredIsStillObeyed(t *testing.T) {
	r := newRig(t)
	r.Hub.SetToken(token, sim.Token{Without: []string{"issues=write"}}) // GitHub answers in the same way for a locked issue.
	issue, id := r.labelled(ann)
	issue.Comment(ann, "/factory nonsense")
	issue.Comment(ann, "/factory cancel")
	r.settle()
	r.wantCancelled(id, "by github:ann")
	if costly := counted(r.requestsDuring(r.settle)); len(costly) > 0 {
		t.Errorf("it goes on trying: %+v", costly)
	}
}

func TestALabelWaitsUntilTheDefaultBranchIsKnown(t *testing.T) {
	r := newRig(t)
	bare := filepath.Join(r.Dir, "github", "hosted", origin+".git")
	r.git("-C", r.Checkout, "remote", "set-head", "origin", "--delete")
	r.git("-C", bare, "symbolic-ref", "HEAD", "refs/heads/none")
	issue := r.open(ann)
	issue.Label(ann, label)
	_ = r.try()
	r.wantReplies(issue, "operator has mended")

	r.git("-C", bare, "symbolic-ref", "HEAD", "refs/heads/main")
	r.pollUntil("its run", func() bool { return len(r.runs(issue)) == 1 })
}
