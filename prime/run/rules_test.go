package run

import (
	"slices"
	"strings"
	"testing"
	"time"

	"feature-factory/prime/agent"
	"feature-factory/prime/factory"
	"feature-factory/profiles"
)

// A bench holds one run at work, and what the next look at it will show.
type bench struct {
	t *testing.T
	Run
	seen    Seen
	now     time.Time
	events  []Event
	sent    []string
	effects []Effect
	keyless bool // Prime takes messages, and does not call the model
}

func working(t *testing.T, want profiles.Profile) *bench {
	t.Helper()
	t.Parallel()
	b := &bench{t: t, now: time.Unix(1e9, 0)}
	request := Request{Argument: "42", Base: "main", Askers: []Party{{Name: "asker"}}}
	b.Run = New("ff-00000001", request, Terms{Profile: want.Or(profiles.Builtin()[profiles.Default])}, "42", 0, b.now)
	b.do(Admitted{})
	b.pass(3 * time.Second)
	b.seen.Factory = factory.State{ID: "42", Status: factory.Running, Owner: "ours", Updated: b.now, Phase: "story", Detail: "writing the story"}
	b.seen.Ours = true
	b.pass(time.Second)
	b.events, b.sent, b.effects = nil, nil, nil
	b.want(Working, "")
	return b
}

func (b *bench) do(in Input) Effect {
	b.t.Helper()
	change, err := DefaultRules().Step(b.Run, in, b.now)
	if err != nil {
		b.t.Fatal(err)
	}
	b.Run, b.events = change.Run, append(b.events, change.Events...)
	return change.Effect
}

// pass lets time go by, a look a second, with a Prime that does as it is told.
func (b *bench) pass(d time.Duration) {
	b.t.Helper()
	for ; d > 0 && b.State != Ended; d -= time.Second {
		b.now, b.seen.Elapsed = b.now.Add(time.Second), time.Second
		effect := b.do(b.seen)
		b.seen.Prompts = nil
		switch effect {
		case None:
			continue
		case Open:
			b.seen.Presence, b.seen.Session.Busy = Live, false
			b.do(Opened{Session: agent.Session{ID: "s", ActiveID: "a"}, Usage: b.seen.Usage})
		case Send:
			b.sent, b.seen.Prompts = append(b.sent, b.Outgoing()), []string{b.Outgoing()}
			b.seen.Session.Busy = b.seen.Session.Busy || b.State == Starting
			b.reply()
			b.do(Sent{})
		case Close:
			b.seen.Presence = Absent
			b.do(Closed{})
		}
		b.effects = append(b.effects, effect)
	}
}

// reply has the model answer a message, or fail as it did before.
func (b *bench) reply() {
	switch file := &b.seen.Transcript; {
	case b.keyless:
		b.seen.Session.Busy = false
	case file.LastError != "":
		file.Errors++
	default:
		file.Turns++
	}
	b.seen.Transcript.Messages++
}

func (b *bench) want(state State, outcome Outcome) {
	b.t.Helper()
	if b.State != state || b.End.Outcome != outcome {
		b.t.Fatalf("the run is %s %s (%s), want %s %s", b.State, b.End.Outcome, b.End.Reason, state, outcome)
	}
}

func (b *bench) wantSent(n int) {
	b.t.Helper()
	if len(b.sent) != n {
		b.t.Fatalf("sent %q, want %d messages", b.sent, n)
	}
}

func (b *bench) alerts() int {
	return len(slices.DeleteFunc(slices.Clone(b.events), func(e Event) bool { return e.Type.Class() != EventAlert }))
}

func (b *bench) reachGate() {
	b.seen.Session.Busy, b.seen.Factory.Pending = false, "brief"
	b.seen.Gate = factory.Presentation{Gate: "brief", Digest: "1"}
	b.pass(3 * time.Second)
	b.want(Waiting, "")
}

func TestStallIsToldOnceAndThenInterrupted(t *testing.T) {
	b := working(t, profiles.Profile{})
	b.pass(44 * time.Minute)
	if b.alerts() != 0 {
		t.Fatal("warned before 45 minutes")
	}
	b.pass(75 * time.Minute)
	if b.alerts() != 1 || len(b.effects) != 0 {
		t.Fatalf("after 119 minutes: %d alerts and effects %v, want one alert", b.alerts(), b.effects)
	}
	b.pass(2 * time.Minute)
	if !slices.Equal(b.effects, []Effect{Interrupt, Send}) {
		t.Fatalf("effects %v, want an interrupt and a nudge", b.effects)
	}
	b.want(Working, "")
}

func TestWorkingChildrenAreASignOfLife(t *testing.T) {
	b := working(t, profiles.Profile{})
	b.seen.Session = agent.Session{Children: true}
	for range 6 {
		b.seen.Usage.TotalTokens += 1000
		b.pass(40 * time.Minute)
	}
	if b.alerts() != 0 || len(b.effects) != 0 {
		t.Fatalf("%d alerts and effects %v, want none", b.alerts(), b.effects)
	}
}

func TestQuotaWaitIsLeftAlone(t *testing.T) {
	b := working(t, profiles.Profile{})
	b.seen.Session = agent.Session{QuotaParked: true}
	b.do(Steer{Text: "use cents"})
	b.pass(3 * time.Hour)
	b.want(Working, "")
	if b.wantSent(0); b.alerts() != 1 {
		t.Fatalf("%d alerts, want 1", b.alerts())
	}
}

func TestThreeFruitlessNudgesEndTheRun(t *testing.T) {
	b := working(t, profiles.Profile{})
	b.seen.Session.Busy, b.seen.Transcript.LastText = false, "I am done."
	b.pass(time.Minute)
	b.want(Ended, Failed)
	if b.wantSent(3); !strings.HasSuffix(b.End.Reason, "I am done.") {
		t.Errorf("reason %q lacks the last words", b.End.Reason)
	}
}

func TestFruitfulNudgesGoOnToTheBudget(t *testing.T) {
	b := working(t, profiles.Profile{Budget: profiles.Budget{Continuations: 9}})
	b.seen.Session.Busy = false
	for range 1000 {
		b.seen.Transcript.ToolCalls++
		b.pass(time.Second)
	}
	b.want(Ended, OutOfBudget)
	b.wantSent(9)
}

// keepsChecking plays a driver that makes a tool call for each nudge, and gets nowhere.
func (b *bench) keepsChecking(d time.Duration) {
	for b.seen.Session.Busy = false; d > 0; d -= time.Second {
		b.seen.Transcript.ToolCalls = len(b.sent)
		b.pass(time.Second)
	}
}

func TestASlowBackgroundCommandCostsFewNudges(t *testing.T) {
	b := working(t, profiles.Profile{})
	b.keepsChecking(15 * time.Minute)
	b.want(Working, "")
	b.wantSent(10)
	b.keepsChecking(2 * time.Hour)
	b.want(Ended, Failed)
	b.wantSent(maxStale)
}

func TestABootstrapInTheBackgroundIsNoLeftover(t *testing.T) {
	b := working(t, profiles.Profile{})
	b.Factory, b.seen.Factory = factory.State{}, factory.State{Problem: "no run.json"}
	b.keepsChecking(15 * time.Minute)
	b.want(Working, "")
	b.keepsChecking(15 * time.Minute)
	if b.want(Ended, Failed); b.End.Reason != "no run.json" || !strings.HasPrefix(b.sent[0], firstNudgeText) {
		t.Errorf("reason %q after %q", b.End.Reason, b.sent[0])
	}
}

func TestOneSessionsBadRequestsHoldNobodyElse(t *testing.T) {
	b := working(t, profiles.Profile{})
	b.seen.Session.Busy, b.seen.Transcript.LastError = false, "400 prompt is too long"
	b.seen.Transcript.Cause = agent.BadRequest
	b.pass(2 * time.Minute)
	if b.want(Ended, Failed); b.End.Early {
		t.Error("the failure counts towards a hold")
	}
}

func TestADriverCannotGetRoundItsGates(t *testing.T) {
	for reason, cheat := range map[string]func(*factory.State){
		"made the run autonomous":                func(f *factory.State) { f.Mode = profiles.Autonomous },
		"story gate was approved without an ans": func(f *factory.State) { f.Approved = []string{"story"} },
	} {
		t.Run(reason, func(t *testing.T) {
			b := working(t, profiles.Profile{Mode: profiles.Gated})
			cheat(&b.seen.Factory)
			b.pass(2 * time.Second)
			if b.want(Ended, Failed); !strings.Contains(b.End.Reason, reason) {
				t.Errorf("reason %q", b.End.Reason)
			}
		})
	}
}

func TestADriverThatWakesAtAShownGateCannotApproveIt(t *testing.T) {
	b := working(t, profiles.Profile{Mode: profiles.Gated})
	b.reachGate()
	b.seen.Prompts = []string{"Your background command has finished."}
	b.recordApproval()
	if b.want(Ended, Failed); !b.End.Ungated {
		t.Errorf("%+v", b.End)
	}
}

func TestAGateReopenedAndApprovedBetweenTwoLooksIsCaught(t *testing.T) {
	b := working(t, profiles.Profile{Mode: profiles.Gated})
	b.reachGate()
	b.do(Answer{Decision: Approve})
	b.pass(time.Second)
	b.recordApproval()
	b.want(Working, "")
	b.recordApproval()
	b.want(Ended, Failed)
}

func TestAHeadlessDriverCannotApproveItsGate(t *testing.T) {
	b := working(t, profiles.Profile{Mode: profiles.Headless})
	b.recordApproval()
	b.want(Ended, Failed)
}

func TestAPersonApprovesAHeadlessGateWhileTheRunIsParked(t *testing.T) {
	b := working(t, profiles.Profile{Mode: profiles.Headless})
	b.seen.Session.Busy = false
	b.seen.Factory = factory.State{ID: "42", Status: factory.NeedsHuman, Pending: "story", Updated: b.now.Add(time.Second)}
	b.pass(5 * time.Second)
	b.want(Ended, NeedsHuman)

	b.seen.Factory = factory.State{ID: "42", Status: factory.Running, Approved: []string{"story"}, Updated: b.now}
	b.do(Resume{})
	b.do(Admitted{})
	b.pass(time.Minute)
	b.want(Working, "")
}

func TestACancelDoesNotHideAnUnansweredGate(t *testing.T) {
	b := working(t, profiles.Profile{Mode: profiles.Gated})
	b.do(Cancel{})
	b.recordApproval()
	if b.want(Ended, Failed); !b.End.Ungated {
		t.Errorf("%+v", b.End)
	}
}

func (b *bench) recordApproval() {
	b.seen.Session.Busy, b.seen.Gate = true, factory.Presentation{}
	b.seen.Factory.Pending, b.seen.Factory.Approved = "", []string{"brief"}
	b.seen.Factory.Decided = map[string]time.Time{"brief": b.now}
	b.pass(time.Minute)
}

func TestAnApprovalIsGoodOnce(t *testing.T) {
	b := working(t, profiles.Profile{Mode: profiles.Gated})
	b.reachGate()
	b.do(Answer{Decision: Approve})
	b.pass(time.Second)
	b.recordApproval()
	b.want(Working, "")

	b.seen.Factory.Pending, b.seen.Factory.Approved = "brief", nil // reopened, as after a late finding
	b.pass(time.Second)
	b.recordApproval()
	if b.want(Ended, Failed); !b.End.Ungated {
		t.Errorf("%+v", b.End)
	}
}

func TestAPullRequestOpenedWithoutAnAnswerFails(t *testing.T) {
	b := working(t, profiles.Profile{Mode: profiles.Gated})
	b.seen.Session.Busy = false
	b.seen.Factory = factory.State{Status: factory.Completed, PRURL: "https://example.com/pull/1", Approved: factory.Gates, Updated: b.now.Add(1)}
	b.pass(time.Minute)
	if b.want(Ended, Failed); b.End.Reason != "the story gate was approved without an answer from here" {
		t.Errorf("reason %q", b.End.Reason)
	}
}

func TestProviderOutageIsWaitedOutWithBackOff(t *testing.T) {
	b := working(t, profiles.Profile{})
	b.seen.Session.Busy, b.seen.Transcript.LastError = false, "529 overloaded"
	b.pass(29 * time.Minute)
	b.want(Working, "")
	b.pass(2 * time.Minute)
	b.want(Queued, "")
	if b.wantSent(9); !b.Holds() || b.Spend.Used.Continuations != 0 {
		t.Errorf("%+v with %d continuations, want a setback and none", b.Setback, b.Spend.Used.Continuations)
	}
}

func TestEachBudgetStopsABusyDriver(t *testing.T) {
	for reason, spend := range map[string]func(*bench){
		"600 turns":                             func(b *bench) { b.seen.Transcript.Turns = 600 },
		"6000000 tokens":                        func(b *bench) { b.seen.Usage.Tokens = 6_000_000 },
		"60000000 tokens, specialists included": func(b *bench) { b.seen.Usage.TotalTokens = 60_000_000 },
		"$5.00":                                 func(b *bench) { b.seen.Usage.Cost = 5 },
		"time of 6h":                            func(b *bench) { b.seen.Unwatched = 6 * time.Hour },
	} {
		t.Run(reason, func(t *testing.T) {
			b := working(t, profiles.Profile{Budget: profiles.Budget{Cost: 5}})
			spend(b)
			b.pass(2 * time.Second)
			if b.want(Ended, OutOfBudget); !strings.Contains(b.End.Reason, reason) {
				t.Errorf("reason %q", b.End.Reason)
			}

			b.seen.Unwatched = 0
			b.do(Resume{})
			b.do(Admitted{})
			b.pass(time.Minute)
			b.want(Working, "")
		})
	}
}

func TestAHaltGivesItsReasonAndItsSpend(t *testing.T) {
	b := working(t, profiles.Profile{Budget: profiles.Budget{Cost: 5}})
	halt := Halt{Run: b.ID, At: b.now, Outcome: OutOfBudget, Used: Usage{Budget: profiles.Budget{Cost: 5.5}}}
	b.seen.Presence = Stopped
	b.do(halt)
	b.pass(2 * time.Second)
	if b.want(Ended, OutOfBudget); b.End.Reason != "it has used its $5.00" || b.Spend.Used.Cost != 5.5 {
		t.Errorf("%q, with $%v spent", b.End.Reason, b.Spend.Used.Cost)
	}
	b.do(Resume{})
	b.do(halt)
	b.want(Queued, "")
}

func TestAnUnguardedRunIsNotPrompted(t *testing.T) {
	b := working(t, profiles.Profile{})
	b.seen.Unguarded = "no space left on device"
	b.do(Steer{Text: "use cents"})
	b.pass(time.Minute)
	if b.wantSent(0); b.alerts() != 1 {
		t.Errorf("%d alerts, want 1", b.alerts())
	}
	b.seen.Unguarded = ""
	b.pass(time.Second)
	b.wantSent(1)
}

func TestCapsAreLoweredAndNeverRaised(t *testing.T) {
	b := working(t, profiles.Profile{Budget: profiles.Budget{Turns: 50}})
	b.seen.Usage.Cost = 2
	b.do(LowerCaps{Caps: profiles.Budget{Turns: 100, Cost: 1}})
	b.pass(2 * time.Second)
	if b.want(Ended, OutOfBudget); b.Terms.Budget.Turns != 50 {
		t.Errorf("the caps are %+v", b.Terms.Budget)
	}
}

func TestSpendThatPrimeForgetsStillCounts(t *testing.T) {
	b := working(t, profiles.Profile{Budget: profiles.Budget{Cost: 5}})
	b.seen.Usage.Cost = 3
	b.pass(time.Second)
	b.seen.Presence, b.seen.Usage.Cost = Absent, 0
	b.pass(3 * time.Second)
	b.seen.Usage.Cost = 2
	b.pass(2 * time.Second)
	b.want(Ended, OutOfBudget)
}

func TestAnOvernightGateCostsNothingAndGoesToTheHeadOfTheQueue(t *testing.T) {
	b := working(t, profiles.Profile{Mode: profiles.Gated})
	b.reachGate()
	b.do(Steer{Text: "approve"})
	b.pass(29 * time.Minute)
	if !b.HoldsSlot() {
		t.Fatal("gave up its slot before 30 minutes")
	}
	b.pass(9 * time.Hour)
	if b.want(Waiting, ""); b.HoldsSlot() || b.Spend.Used.Time > time.Minute {
		t.Fatalf("holds a slot: %v, used %v", b.HoldsSlot(), b.Spend.Used.Time)
	}
	b.wantSent(0)

	b.do(Answer{Decision: Approve})
	if b.want(Queued, ""); !b.Queueing.Returning {
		t.Error("it queues behind older asks")
	}
	b.do(Admitted{})
	b.pass(2 * time.Second)
	if b.wantSent(1); !strings.HasPrefix(b.sent[0], "approve\n") {
		t.Errorf("sent %q", b.sent)
	}
}

func TestAnAnswerMustBeForWhatIsShown(t *testing.T) {
	b := working(t, profiles.Profile{Mode: profiles.Gated})
	b.reachGate()
	for name, answer := range map[string]Answer{
		"another gate":         {Decision: Approve, Gate: "story"},
		"another presentation": {Decision: Approve, Seq: 7},
		"a late stop":          {Decision: Stop, Seq: 7},
		"sent before it":       {Decision: Approve, Given: b.Wait.Since.Add(-time.Second)},
		"changes without text": {Decision: Changes},
		"no decision":          {},
	} {
		if _, err := DefaultRules().Step(b.Run, answer, b.now); err == nil {
			t.Errorf("%s was accepted", name)
		}
	}
}

func TestAParkThatPredatesAResumeIsNotItsResult(t *testing.T) {
	b := working(t, profiles.Profile{})
	b.seen.Session.Busy = false
	b.seen.Factory = factory.State{ID: "42", Status: factory.NeedsHuman, Reason: "which currency?", Updated: b.now.Add(time.Second)}
	b.pass(5 * time.Second)
	b.want(Ended, NeedsHuman)
	b.wantSent(0)

	b.do(Resume{Text: "euros"})
	b.do(Admitted{})
	b.pass(time.Minute)
	b.seen.Factory.Reason, b.seen.Factory.Updated = "which currency? (decided)", b.now
	b.pass(10 * time.Minute)
	b.want(Working, "")
	if b.wantSent(2); b.sent[0] != "/skill:feature --autonomous --base main 42" || !strings.HasSuffix(b.sent[1], "euros") {
		t.Errorf("sent %q", b.sent)
	}

	b.keepsChecking(10 * time.Minute) // it still holds the lock, so its bootstrap may be running
	b.want(Working, "")
	b.seen.Ours = false
	b.pass(5 * time.Second)
	b.want(Ended, NeedsHuman)
}

func TestADriverGetsFiveMinutesToArchive(t *testing.T) {
	b := working(t, profiles.Profile{})
	b.seen.Factory = factory.State{ID: "42", Status: factory.Completed, PRURL: "https://example.com/pull/1", Updated: b.now.Add(time.Second)}
	b.pass(4 * time.Minute)
	b.do(Cancel{})
	b.pass(50 * time.Second)
	b.want(Finishing, Completed)
	b.pass(time.Minute)
	b.want(Ended, Completed)
}

func TestARunIsReopenedThreeTimesAtMost(t *testing.T) {
	b := working(t, profiles.Profile{})
	for range maxCrashes {
		b.seen.Presence = Unreachable
		b.pass(65 * time.Second)
		b.seen.Session.Busy = true
		b.want(Working, "")
	}
	b.seen.Presence = Absent
	b.pass(2 * time.Second)
	b.want(Ended, Failed)
}

func TestAGatedDriverIsNudgedBeforeEachQuestionIsRelayed(t *testing.T) {
	b := working(t, profiles.Profile{Mode: profiles.Gated})
	b.seen.Session.Busy, b.seen.Transcript.LastText = false, "Cents or euros?"
	b.pass(time.Minute)
	b.want(Waiting, "")
	if b.wantSent(1); !strings.HasSuffix(b.sent[0], askText) || b.Wait.Words != "Cents or euros?" {
		t.Errorf("sent %q, and relayed %q", b.sent, b.Wait.Words)
	}
	b.do(Steer{Text: "cents"})
	b.pass(time.Minute)
	b.want(Waiting, "")
	b.wantSent(3)
}

func TestAQuestionIsRelayedAlthoughTheDriverCallsATool(t *testing.T) {
	b := working(t, profiles.Profile{Mode: profiles.Gated})
	b.keepsChecking(time.Minute)
	b.want(Waiting, "")
	b.wantSent(maxStaleGated)
}

func TestAGatedRunOutOfNudgesAsksAPerson(t *testing.T) {
	b := working(t, profiles.Profile{Mode: profiles.Gated})
	b.seen.Session.Busy, b.Spend.Used.Continuations = false, b.Terms.Budget.Continuations
	b.pass(time.Minute)
	b.want(Waiting, "")
	b.wantSent(0)
}

func TestAGateComesWithWhatTheDriverSaidOfIt(t *testing.T) {
	b := working(t, profiles.Profile{Mode: profiles.Gated})
	b.seen.Transcript.LastText = "I doubt the second criterion."
	if b.reachGate(); b.Wait.Words != "I doubt the second criterion." {
		t.Errorf("the words are %q", b.Wait.Words)
	}
	b.seen.Gate.Gate = "pre_pr"
	if b.pass(5 * time.Second); b.Wait.Gate != "pre_pr" || b.Wait.Words != "" {
		t.Errorf("the %s gate comes with %q", b.Wait.Gate, b.Wait.Words)
	}
}

func TestASessionThatNeverCallsTheModelIsReopenedOnce(t *testing.T) {
	b := working(t, profiles.Profile{Mode: profiles.Gated})
	b.seen.Session.Busy, b.keyless = false, true
	b.pass(time.Minute)
	if b.want(Queued, ""); !b.Holds() || b.Session.Count != 2 || b.Wait.Seq != 0 {
		t.Errorf("%+v after %d openings and %d waits", b.Setback, b.Session.Count, b.Wait.Seq)
	}
}

func TestAnErrorFromBeforeATryIsNotItsResult(t *testing.T) {
	b := working(t, profiles.Profile{})
	b.seen.Session.Busy, b.seen.Transcript.LastError, b.seen.Transcript.Cause = false, "401", agent.BadKey
	b.pass(5 * time.Second)
	b.want(Queued, "")

	b.keyless = true // it is only slow to start
	b.do(Admitted{})
	b.pass(8 * time.Second)
	b.want(Working, "")
}
