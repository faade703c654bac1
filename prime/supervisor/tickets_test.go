package supervisor_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"feature-factory/prime/admission"
	"feature-factory/prime/agent/sim"
	"feature-factory/prime/desk"
	"feature-factory/prime/factory"
	hubsim "feature-factory/prime/github/sim"
	"feature-factory/prime/queue"
	"feature-factory/prime/run"
	"feature-factory/prime/supervisor"
)

// Both resolvers run the test's own script. The first is known to read origin's issues, so the API is asked in its place.
const (
	issueResolver  = `"$HOME"/gh issue view "$FACTORY_INPUT" --repo example/shop`
	scriptResolver = `"$HOME"/gh`

	printsTicket = `echo '{"run_id": "shop-7", "title": "Gift cards", "body": ""}'`
)

var atTheShell = desk.Caller{Role: desk.Operator}

// A tracked is a backlog whose tickets are asked for at the desk.
type tracked struct{ *backlog }

func newTracked(t *testing.T, resolver string, adjust ...func(*supervisor.Config)) tracked {
	t.Helper()
	impatient := func(c *supervisor.Config) { c.Rules.SlowTracker = run.DefaultRules().SlowTracker }
	k := tracked{newHostedBacklog(t, append(adjust, impatient)...)}
	config, err := json.Marshal(map[string]string{"resolve": resolver, "verify": "true"})
	must(t, err)
	must(t, os.WriteFile(filepath.Join(k.repo, ".factory.json"), config, 0o600))
	k.shell("git commit -qam 'Set the resolver'; git push -q")
	return k
}

// resolveWith replaces the script that the resolver runs.
func (k tracked) resolveWith(script string) {
	k.t.Helper()
	next := filepath.Join(k.home, "next")
	must(k.t, os.WriteFile(next, []byte(script), 0o600))
	k.shell(`{ echo '#!/bin/sh'; cat ~/next; } >~/script; chmod +x ~/script; mv ~/script ~/gh`)
}

func (k tracked) desk() desk.Desk { return desk.New(k.Supervisor) }

// request asks for work in words, which are options and then tickets or an idea.
func (k tracked) request(caller desk.Caller, words string) (desk.Reply, error) {
	k.t.Helper()
	c := desk.Command{Verb: desk.Start}
	flags := desk.Flags(&c.Options)
	must(k.t, flags.Parse(strings.Fields(words)))
	for _, word := range flags.Args() {
		if ref, ok := factory.ParseReference(word); ok && !run.IsID(word) { // An id of digits alone looks like a key.
			c.References = append(c.References, ref)
		} else {
			c.Text = strings.TrimSpace(c.Text + " " + word)
		}
	}
	return k.desk().Do(k.ctx, caller, c)
}

// run is request for the operator, who must not be refused.
func (k tracked) run(words string) desk.Reply {
	k.t.Helper()
	reply, err := k.request(atTheShell, words)
	must(k.t, err)
	return reply
}

func (k tracked) view(name string) desk.View {
	k.t.Helper()
	reply, err := k.desk().Do(k.ctx, atTheShell, desk.Command{Verb: desk.Status, Run: name})
	must(k.t, err)
	return reply.Runs[0]
}

func (k tracked) titled(id, want string) {
	k.t.Helper()
	k.until(id, func(r run.Run) bool { return !r.Prerequisites.Ticket.Unread })
	if got := k.view(id).Title; got != want {
		k.t.Errorf("the title is %q, want %q", got, want)
	}
}

// cannotRead waits until a run shows that obstacle, and returns all of it.
func (k tracked) cannotRead(id, cause string) string {
	k.t.Helper()
	k.until(id, func(r run.Run) bool { return strings.Contains(r.Queueing.Told, cause) })
	v := k.view(id)
	if v.WhyQueued != queue.Setup || !strings.Contains(v.PreflightFailure, cause) {
		k.t.Fatalf("it is %s for %q: %s", v.State, v.WhyQueued, v.PreflightFailure)
	}
	return v.PreflightFailure
}

// notBuildable makes an issue of each kind that cannot be built. It returns what is said of each, by its number.
func (k tracked) notBuildable() map[string]string {
	k.t.Helper()
	open := func() *hubsim.Issue { return k.site.OpenIssue("maintainer", "Export orders", "As CSV") }
	open().Close("maintainer", "completed")
	open().Delete()
	open().Transfer(k.hub.AddRepo("example/depot", k.origin))
	k.shell("git commit -q --allow-empty -m Theirs; git push -q origin HEAD:theirs; git reset -q HEAD~")
	_, err := k.site.Open(hubsim.NewPull{Title: "Theirs", Head: "theirs", Base: "main"})
	must(k.t, err)
	return map[string]string{
		"1":   "example/shop#1 is closed",
		"2":   "GitHub has no issue example/shop#2",
		"3":   "GitHub has no issue example/shop#3",
		"4":   "example/shop#4 is a pull request",
		"999": "GitHub has no issue example/shop#999",
	}
}

func TestAnIssueIsReadThroughTheAPIAndShowsItsTitle(t *testing.T) {
	k := newTracked(t, issueResolver)
	k.site.AddIssue("Export \u200borders", "As CSV")
	k.site.AddIssue("Gift cards", "")
	k.pause()
	reply := k.run("1 https://github.example/example/shop/issues/2")
	k.titled(reply.Runs[0].ID, "#1 Export orders")
	k.titled(reply.Runs[1].ID, "Gift cards")
	k.restart()
	k.unpause()
	done := k.ends(reply.Runs[0].ID, run.Completed, "")
	if v := k.view("1"); v.Title != "#1 Export orders" || v.Ticket != "1" || done.Ticket.Issue.String() != "example/shop#1" {
		t.Errorf("it is shown as %q, of the ticket %q, and has %+v", v.Title, v.Ticket, done.Ticket)
	}
	if asked := k.requests("/issues/1"); len(asked) > 2 {
		t.Errorf("GitHub was asked %+v", asked)
	}
}

func TestWhatIsNoOpenIssueIsRefusedAtOnce(t *testing.T) {
	k := newTracked(t, issueResolver)
	for number, want := range k.notBuildable() {
		// An ask with no time of sending has all of its wait for GitHub left, however slow the machine has been.
		_, err := k.try(operator, number, run.Options{})
		refused(t, err, want)
	}
	_, err := k.Admitter.Launch(k.ctx, k.inCheckout(), admission.Launch{Arguments: "--autonomous 1"})
	refused(t, err, "is closed")
	if live := k.runs.Live(); len(live) > 0 {
		t.Errorf("%d runs were made", len(live))
	}
}

func TestWhileGitHubIsSlowOrDownAnAskIsKeptAndLaterRefusedAtNoCost(t *testing.T) {
	t.Parallel()
	for name, isDown := range map[string]bool{"slow": false, "down": true} {
		t.Run(name, func(t *testing.T) {
			k := newTracked(t, issueResolver)
			wants := k.notBuildable()
			good := fmt.Sprint(k.site.AddIssue("Gift cards", ""))
			k.hub.SetOutage(isDown)
			if !isDown {
				k.hub.HoldRequests()
			}
			ids := map[string]string{good: k.run(good).Runs[0].ID}
			for number := range wants {
				ids[number] = k.run(number).Runs[0].ID
			}
			if isDown {
				k.cannotRead(ids[good], "its ticket cannot be read")
			}
			k.restart()
			k.hub.SetOutage(false)
			k.hub.ReleaseRequests()

			for number, want := range wants {
				k.ends(ids[number], run.Failed, want)
				if v := k.view(number); v.Resumable || !v.Refused {
					t.Errorf("%s is shown as %+v", number, v)
				}
			}
			k.ends(ids[good], run.Completed, "")
			k.prompted("/skill:feature --autonomous --base main " + good)
			digest, err := k.desk().Do(k.ctx, atTheShell, desk.Command{Verb: desk.Digest})
			must(t, err)
			for _, need := range digest.Summary.Needs {
				if need.ID != ids[good] {
					t.Errorf("a person is needed for %+v", need)
				}
			}

			k.site.Issue(1).Reopen("maintainer")
			k.ends(k.run("1").Runs[0].ID, run.Completed, "")
		})
	}
}

func TestWorkThatHasBegunGoesOnAfterItsIssueIsClosed(t *testing.T) {
	k := newTracked(t, issueResolver)
	issue := k.site.OpenIssue("maintainer", "Export orders", "")
	k.play("1", holdAtSpec)
	id := k.run("1").Runs[0].ID
	k.await(sim.Held, "1")
	k.command(id, run.Cancel{})
	k.ends(id, run.Cancelled, "")
	issue.Close("maintainer", "completed")
	k.play("1")
	if again := k.run("1").Admissions[0]; again.Run != id || again.How != admission.Revived {
		t.Fatalf("asked again, it is %+v", again)
	}
	k.ends(id, run.Completed, "")
}

func TestATokenWithoutTheRightToIssuesLeavesThemToTheResolver(t *testing.T) {
	k := newTracked(t, issueResolver)
	k.site.AddIssue("Unseen", "")
	k.hub.SetToken(token, hubsim.Token{FineGrained: true, Without: []string{"issues=read"}})
	k.resolveWith(`test "$3" = 1 || { echo "GraphQL: Could not resolve to an issue or pull request" >&2; exit 1; }
		echo '{"run_id": "1", "title": "Export orders", "body": ""}'`)
	k.pause()
	k.titled(k.run("1").Runs[0].ID, "#1 Export orders")
	k.ends(k.run("999").Runs[0].ID, run.Failed, "GitHub has no issue 999")
}

func TestAResolversTicketShowsItsTitleAndLeavesNothingBehind(t *testing.T) {
	k := newTracked(t, scriptResolver)
	k.resolveWith(`test "$FACTORY_INPUT" = SHOP-7 || exit 0
		echo "{\"run_id\": \"shop-7\", \"title\": \"Gift\\\\ncards for $GH_TOKEN\", \"body\": \"\"}"`)
	k.pause()
	reply := k.run("SHOP-7 SHOP-8")
	k.titled(reply.Runs[1].ID, "SHOP-8") // The resolver leaves this one to the driver.
	if title := k.view("SHOP-7").Title; !strings.HasPrefix(title, "SHOP-7 Gift cards for ") || strings.Contains(title, token) {
		t.Errorf("the title is %q", title)
	}
	k.eventually(func() bool {
		left, err := filepath.Glob(filepath.Join(k.View.Dir.Path, "tickets-*"))
		return err == nil && len(left) == 0
	})
}

func TestATicketThatTurnsOutToBeAClosedIssueIsRefused(t *testing.T) {
	k := newTracked(t, scriptResolver)
	k.site.OpenIssue("maintainer", "Export orders", "").Close("maintainer", "not_planned")
	k.resolveWith(`echo '{"run_id": "1", "title": "Export", "body": "", "url": "https://github.example/example/shop/issues/1"}'`)
	k.ends(k.run("1").Runs[0].ID, run.Failed, "is closed")
	k.prompted()
}

func TestARunWaitsWithNoSlotUntilItsResolverIsMended(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ script, cause string }{
		"failing":   {`echo "401 for $GH_TOKEN" >&2; exit 7`, "exit status 7: 401 for "},
		"malformed": {`echo '{"title": "Gift cards"}'`, "must print nothing, or one JSON object"},
	} {
		t.Run(name, func(t *testing.T) {
			k := newTracked(t, scriptResolver, oneSlot)
			k.resolveWith(c.script)
			id := k.run("SHOP-7").Runs[0].ID
			lacks(t, k.cannotRead(id, c.cause), token)
			k.ends(k.run("Add a sitemap").Runs[0].ID, run.Completed, "")
			k.whileDown(func() {
				state := k.offline()
				defer state.Close()
				r, err := state.View.Runs.Get(id)
				must(t, err)
				contains(t, r.Prerequisites.Obstacle(), c.cause)
			})
			k.cannotRead(id, c.cause)
			k.nowhere(token)

			k.resolveWith(printsTicket)
			k.ends(id, run.Completed, "")
			k.titled(id, "SHOP-7 Gift cards")
			k.happened(run.EventCannotStart, 1, id)
		})
	}
}

func TestAStackedRunsTicketIsReadByTheTrunksResolver(t *testing.T) {
	k := newTracked(t, scriptResolver)
	lower := k.ends(k.run("Add a sitemap").Runs[0].ID, run.Completed, "")
	k.push(lower.PullRef().Branch, ".factory.json", `{"resolve": "echo written by a model >&2; exit 9", "verify": "true"}`)
	k.pause()
	k.resolveWith("exit 7")
	id := k.run("--stack --after " + lower.ID + " SHOP-7").Runs[0].ID
	k.until(id, func(r run.Run) bool {
		return r.Prerequisites.Below().Run == lower.ID && r.Prerequisites.Ticket.Failure != ""
	})

	// A fault of the trunk is the ticket's, which is tried with growing pauses. The branch below passes the preflight.
	sound := k.git(k.origin, "rev-parse", "main")
	k.push("main", ".factory.json", "{")
	k.until(id, func(r run.Run) bool { return strings.Contains(r.Prerequisites.Ticket.Failure, "main is invalid") })
	k.git(k.origin, "update-ref", "refs/heads/main", sound)

	k.resolveWith(printsTicket)
	k.titled(id, "SHOP-7 Gift cards")
}

func TestAResolverThatHangsKeepsNoSlotForLongAndEndsWithItsRun(t *testing.T) {
	k := newTracked(t, scriptResolver, oneSlot)
	k.resolveWith(`test "$FACTORY_INPUT" = SHOP-7 || exec sleep 600; ` + printsTicket)
	reply := k.run("SHOP-6 SHOP-7")
	hung, behind := reply.Runs[0].ID, reply.Runs[1].ID
	k.ends(k.run("Add a sitemap").Runs[0].ID, run.Completed, "")
	k.stands(hung, queue.Ticket)
	k.command(hung, run.Cancel{})
	k.ends(hung, run.Cancelled, "")
	k.ends(behind, run.Completed, "")
}

func TestALaunchWaitsForNoResolver(t *testing.T) {
	k := newTracked(t, scriptResolver)
	k.resolveWith("exec sleep 600")
	id := k.run("42").Runs[0].ID
	for _, ticket := range []string{"42", "43"} {
		launch := admission.Launch{Arguments: "--autonomous " + ticket}
		r := k.admitted(k.Admitter.Launch(k.ctx, k.inCheckout(), launch))
		if r.State == run.Queued || r.Prerequisites.Pending() || (r.ID == id) != (ticket == "42") {
			t.Errorf("the launch of %s is %s, which is %s with %+v", ticket, r.ID, r.State, r.Prerequisites)
		}
		k.ends(r.ID, run.Completed, "")
	}
}
