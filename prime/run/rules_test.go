package run

import (
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"feature-factory/prime/agent"
	"feature-factory/prime/factory"
	"feature-factory/profiles"
)

// A bench holds one run at work, and what the next poll of it will show.
type bench struct {
	t *testing.T
	Run
	snapshot Snapshot
	now      time.Time
	events   []Event
	sent     []string
	effects  []string // the names of their types
	keyless  bool     // Prime takes messages, and does not call the model
}

func working(t *testing.T, want profiles.Profile) *bench {
	t.Helper()
	t.Parallel()
	b := &bench{t: t, now: time.Unix(1e9, 0)}
	request := Request{Argument: "42", Base: "main", Askers: []Principal{{Name: "asker"}}}
	b.Run = New("ff-00000001", request, Profile{Profile: want.Or(profiles.Builtin()[profiles.Default])}, "42", 0, b.now)
	b.do(Admitted{})
	b.pass(3 * time.Second)
	b.snapshot.Sandbox.Skill = factory.State{
		ID: "42", Status: factory.Running, Owner: "ours", Updated: b.now, Phase: "story", Detail: "writing the story",
	}
	b.snapshot.Sandbox.Ours = true
	b.pass(time.Second)
	b.events = nil
	b.sent = nil
	b.effects = nil
	b.want(Working, "")
	return b
}

func (b *bench) do(in Input) Effect {
	b.t.Helper()
	change, err := DefaultRules().Step(b.Run, in, b.now)
	if err != nil {
		b.t.Fatal(err)
	}
	b.Run = change.Run
	b.events = append(b.events, change.Events...)
	return change.Effect
}

// pass lets time go by, a poll a second, with a Prime that does as it is told.
func (b *bench) pass(d time.Duration) {
	b.t.Helper()
	for ; d > 0 && b.State != Ended; d -= time.Second {
		b.now = b.now.Add(time.Second)
		b.snapshot.Elapsed = time.Second
		effect := b.do(b.snapshot)
		b.snapshot.Prompts = nil
		switch effect := effect.(type) {
		case nil:
			continue
		case Open:
			b.snapshot.Presence = Live
			b.snapshot.Session.Busy = false
			b.do(Opened{Session: agent.Session{ID: "s", ActiveID: "a"}, Usage: b.snapshot.Usage})
		case Send:
			b.sent = append(b.sent, effect.Text)
			b.snapshot.Prompts = []string{effect.Text}
			b.snapshot.Session.Busy = b.snapshot.Session.Busy || b.State == Starting
			b.reply()
			b.do(Sent{})
		case Close:
			b.snapshot.Presence = Absent
			b.do(Closed{})
		}
		b.effects = append(b.effects, reflect.TypeOf(effect).Name())
	}
}

// reply has the model answer a message, or fail as it did before.
func (b *bench) reply() {
	switch file := &b.snapshot.Transcript; {
	case b.keyless:
		b.snapshot.Session.Busy = false
	case file.LastError != "":
		file.Errors++
	default:
		file.Turns++
	}
	b.snapshot.Transcript.Messages++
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
	b.snapshot.Session.Busy = false
	b.snapshot.Sandbox.Skill.Pending = "brief"
	b.snapshot.Sandbox.Gate = factory.Presentation{Gate: "brief", Digest: "1"}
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
	if !slices.Equal(b.effects, []string{"Interrupt", "Send"}) {
		t.Fatalf("effects %v, want an interrupt and a nudge", b.effects)
	}
	b.want(Working, "")
}

func TestWorkingChildrenAreASignOfLife(t *testing.T) {
	b := working(t, profiles.Profile{})
	b.snapshot.Session = agent.Session{Children: true}
	for range 6 {
		b.snapshot.Usage.TotalTokens += 1000
		b.pass(40 * time.Minute)
	}
	if b.alerts() != 0 || len(b.effects) != 0 {
		t.Fatalf("%d alerts and effects %v, want none", b.alerts(), b.effects)
	}
}

func TestQuotaWaitIsLeftAlone(t *testing.T) {
	b := working(t, profiles.Profile{})
	b.snapshot.Session = agent.Session{QuotaParked: true}
	b.do(Steer{Text: "use cents"})
	b.pass(3 * time.Hour)
	b.want(Working, "")
	b.wantSent(0)
	if b.alerts() != 1 {
		t.Fatalf("%d alerts, want 1", b.alerts())
	}
}

func TestThreeFruitlessNudgesEndTheRun(t *testing.T) {
	b := working(t, profiles.Profile{})
	b.snapshot.Session.Busy = false
	b.snapshot.Transcript.LastText = "I am done."
	b.pass(time.Minute)
	b.want(Ended, Failed)
	b.wantSent(3)
	if !strings.HasSuffix(b.End.Reason, "I am done.") {
		t.Errorf("reason %q lacks the last words", b.End.Reason)
	}
}

func TestFruitfulNudgesGoOnToTheBudget(t *testing.T) {
	b := working(t, profiles.Profile{Budget: profiles.Budget{Continuations: 9}})
	b.snapshot.Session.Busy = false
	for range 1000 {
		b.snapshot.Transcript.ToolCalls++
		b.pass(time.Second)
	}
	b.want(Ended, OutOfBudget)
	b.wantSent(9)
}

// keepsChecking plays a driver that makes a tool call for each nudge, and gets nowhere.
func (b *bench) keepsChecking(d time.Duration) {
	b.snapshot.Session.Busy = false
	for ; d > 0; d -= time.Second {
		b.snapshot.Transcript.ToolCalls = len(b.sent)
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
	edit(&b.Run, func(f *Feature) { f.Skill = factory.State{} })
	b.snapshot.Sandbox.Skill = factory.State{Problem: "no run.json"}
	b.keepsChecking(15 * time.Minute)
	b.want(Working, "")
	b.keepsChecking(15 * time.Minute)
	b.want(Ended, Failed)
	if b.End.Reason != "no run.json" || !strings.HasPrefix(b.sent[0], "No feature run exists yet.") {
		t.Errorf("reason %q after %q", b.End.Reason, b.sent[0])
	}
}

func TestOneSessionsBadRequestsHoldNobodyElse(t *testing.T) {
	b := working(t, profiles.Profile{})
	b.snapshot.Session.Busy = false
	b.snapshot.Transcript.LastError = "400 prompt is too long"
	b.snapshot.Transcript.Cause = agent.BadRequest
	b.pass(2 * time.Minute)
	b.want(Ended, Failed)
	if b.End.Early {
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
			cheat(&b.snapshot.Sandbox.Skill)
			b.pass(2 * time.Second)
			b.want(Ended, Failed)
			if !strings.Contains(b.End.Reason, reason) {
				t.Errorf("reason %q", b.End.Reason)
			}
		})
	}
}

func TestADriverThatWakesAtAShownGateCannotApproveIt(t *testing.T) {
	b := working(t, profiles.Profile{Mode: profiles.Gated})
	b.reachGate()
	b.snapshot.Prompts = []string{"Your background command has finished."}
	b.recordApproval()
	b.want(Ended, Failed)
	if !b.End.Ungated {
		t.Errorf("%+v", b.End)
	}
}

func TestAGateReopenedAndApprovedBetweenTwoPollsIsCaught(t *testing.T) {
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
	b.snapshot.Session.Busy = false
	b.snapshot.Sandbox.Skill = factory.State{
		ID: "42", Status: factory.NeedsHuman, Pending: "story", Updated: b.now.Add(time.Second),
	}
	b.pass(5 * time.Second)
	b.want(Ended, NeedsHuman)

	b.snapshot.Sandbox.Skill = factory.State{ID: "42", Status: factory.Running, Approved: []string{"story"}, Updated: b.now}
	b.do(Resume{})
	b.do(Admitted{})
	b.pass(time.Minute)
	b.want(Working, "")
}

func TestACancelDoesNotHideAnUnansweredGate(t *testing.T) {
	b := working(t, profiles.Profile{Mode: profiles.Gated})
	b.do(Cancel{})
	b.recordApproval()
	b.want(Ended, Failed)
	if !b.End.Ungated {
		t.Errorf("%+v", b.End)
	}
}

func (b *bench) recordApproval() {
	b.snapshot.Session.Busy = true
	b.snapshot.Sandbox.Gate = factory.Presentation{}
	b.snapshot.Sandbox.Skill.Pending = ""
	b.snapshot.Sandbox.Skill.Approved = []string{"brief"}
	b.snapshot.Sandbox.Skill.Decided = map[string]time.Time{"brief": b.now}
	b.pass(time.Minute)
}

func TestAnApprovalIsGoodOnce(t *testing.T) {
	b := working(t, profiles.Profile{Mode: profiles.Gated})
	b.reachGate()
	b.do(Answer{Decision: Approve})
	b.pass(time.Second)
	b.recordApproval()
	b.want(Working, "")

	b.snapshot.Sandbox.Skill.Pending = "brief" // reopened, as after a late finding
	b.snapshot.Sandbox.Skill.Approved = nil
	b.pass(time.Second)
	b.recordApproval()
	b.want(Ended, Failed)
	if !b.End.Ungated {
		t.Errorf("%+v", b.End)
	}
}

func TestAPullRequestOpenedWithoutAnAnswerFails(t *testing.T) {
	b := working(t, profiles.Profile{Mode: profiles.Gated})
	b.snapshot.Session.Busy = false
	b.snapshot.Sandbox.Skill = factory.State{
		Status: factory.Completed, PRURL: "https://example.com/pull/1", Approved: factory.Gates, Updated: b.now.Add(1),
	}
	b.pass(time.Minute)
	b.want(Ended, Failed)
	if b.End.Reason != "the story gate was approved without an answer from here" {
		t.Errorf("reason %q", b.End.Reason)
	}
}

func TestProviderOutageIsWaitedOutWithBackOff(t *testing.T) {
	b := working(t, profiles.Profile{})
	b.snapshot.Session.Busy = false
	b.snapshot.Transcript.LastError = "529 overloaded"
	b.pass(29 * time.Minute)
	b.want(Working, "")
	b.pass(2 * time.Minute)
	b.want(Queued, "")
	b.wantSent(9)
	if !b.Holds() || b.Spend.Used.Continuations != 0 {
		t.Errorf("%+v with %d continuations, want a launch failure and none", b.LaunchFailure, b.Spend.Used.Continuations)
	}
}

func TestEachBudgetStopsABusyDriver(t *testing.T) {
	for reason, spend := range map[string]func(*bench){
		"600 turns":                             func(b *bench) { b.snapshot.Transcript.Turns = 600 },
		"6000000 tokens":                        func(b *bench) { b.snapshot.Usage.Tokens = 6_000_000 },
		"60000000 tokens, specialists included": func(b *bench) { b.snapshot.Usage.TotalTokens = 60_000_000 },
		"$5.00":                                 func(b *bench) { b.snapshot.Usage.Cost = 5 },
		"time of 6h":                            func(b *bench) { b.snapshot.Unwatched = 6 * time.Hour },
	} {
		t.Run(reason, func(t *testing.T) {
			b := working(t, profiles.Profile{Budget: profiles.Budget{Cost: 5}})
			spend(b)
			b.pass(2 * time.Second)
			b.want(Ended, OutOfBudget)
			if !strings.Contains(b.End.Reason, reason) {
				t.Errorf("reason %q", b.End.Reason)
			}

			b.snapshot.Unwatched = 0
			b.do(Resume{})
			b.do(Admitted{})
			b.pass(time.Minute)
			b.want(Working, "")
		})
	}
}

func TestAStopRecordGivesItsReasonAndItsSpend(t *testing.T) {
	b := working(t, profiles.Profile{Budget: profiles.Budget{Cost: 5}})
	record := StopRecord{Run: b.ID, At: b.now, Outcome: OutOfBudget, Used: Usage{Budget: profiles.Budget{Cost: 5.5}}}
	b.snapshot.Presence = Stopped
	b.do(record)
	b.pass(2 * time.Second)
	b.want(Ended, OutOfBudget)
	if b.End.Reason != "it has used its $5.00" || b.Spend.Used.Cost != 5.5 {
		t.Errorf("%q, with $%v spent", b.End.Reason, b.Spend.Used.Cost)
	}
	b.do(Resume{})
	b.do(record)
	b.want(Queued, "")
}

func TestAnUnguardedRunIsNotPrompted(t *testing.T) {
	b := working(t, profiles.Profile{})
	b.snapshot.Unguarded = "no space left on device"
	b.do(Steer{Text: "use cents"})
	b.pass(time.Minute)
	b.wantSent(0)
	if b.alerts() != 1 {
		t.Errorf("%d alerts, want 1", b.alerts())
	}
	b.snapshot.Unguarded = ""
	b.pass(time.Second)
	b.wantSent(1)
}

func TestCapsAreLoweredAndNeverRaised(t *testing.T) {
	b := working(t, profiles.Profile{Budget: profiles.Budget{Turns: 50}})
	b.snapshot.Usage.Cost = 2
	b.do(LowerCaps{Caps: profiles.Budget{Turns: 100, Cost: 1}})
	b.pass(2 * time.Second)
	b.want(Ended, OutOfBudget)
	if b.Profile.Budget.Turns != 50 {
		t.Errorf("the caps are %+v", b.Profile.Budget)
	}
}

func TestSpendThatPrimeForgetsStillCounts(t *testing.T) {
	b := working(t, profiles.Profile{Budget: profiles.Budget{Cost: 5}})
	b.snapshot.Usage.Cost = 3
	b.pass(time.Second)
	b.snapshot.Presence = Absent
	b.snapshot.Usage.Cost = 0
	b.pass(3 * time.Second)
	b.snapshot.Usage.Cost = 2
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
	b.want(Waiting, "")
	if b.HoldsSlot() || b.Spend.Used.Time > time.Minute {
		t.Fatalf("holds a slot: %v, used %v", b.HoldsSlot(), b.Spend.Used.Time)
	}
	b.wantSent(0)

	b.do(Answer{Decision: Approve})
	b.want(Queued, "")
	if !b.Queueing.Returning {
		t.Error("it queues behind older asks")
	}
	b.do(Admitted{})
	b.pass(2 * time.Second)
	b.wantSent(1)
	if !strings.HasPrefix(b.sent[0], "approve\n") {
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
	b.snapshot.Session.Busy = false
	b.snapshot.Sandbox.Skill = factory.State{
		ID: "42", Status: factory.NeedsHuman, Reason: "which currency?", Updated: b.now.Add(time.Second),
	}
	b.pass(5 * time.Second)
	b.want(Ended, NeedsHuman)
	b.wantSent(0)

	b.do(Resume{Text: "euros"})
	b.do(Admitted{})
	b.pass(time.Minute)
	b.snapshot.Sandbox.Skill.Reason = "which currency? (decided)"
	b.snapshot.Sandbox.Skill.Updated = b.now
	b.pass(10 * time.Minute)
	b.want(Working, "")
	b.wantSent(2)
	if b.sent[0] != "/skill:feature --autonomous --base main 42" || !strings.HasSuffix(b.sent[1], "euros") {
		t.Errorf("sent %q", b.sent)
	}

	b.keepsChecking(10 * time.Minute) // It still holds the lock, so its bootstrap may be running.
	b.want(Working, "")
	b.snapshot.Sandbox.Ours = false
	b.pass(5 * time.Second)
	b.want(Ended, NeedsHuman)
}

func TestADriverGetsFiveMinutesToArchive(t *testing.T) {
	b := working(t, profiles.Profile{})
	b.snapshot.Sandbox.Skill = factory.State{
		ID: "42", Status: factory.Completed, PRURL: "https://example.com/pull/1", Updated: b.now.Add(time.Second),
	}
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
		b.snapshot.Presence = Unreachable
		b.pass(65 * time.Second)
		b.snapshot.Session.Busy = true
		b.want(Working, "")
	}
	b.snapshot.Presence = Absent
	b.pass(2 * time.Second)
	b.want(Ended, Failed)
}

func TestAGatedDriverIsNudgedBeforeEachQuestionIsRelayed(t *testing.T) {
	b := working(t, profiles.Profile{Mode: profiles.Gated})
	b.snapshot.Session.Busy = false
	b.snapshot.Transcript.LastText = "Cents or euros?"
	b.pass(time.Minute)
	b.want(Waiting, "")
	b.wantSent(1)
	if !strings.HasSuffix(b.sent[0], "it will be passed on.") || b.Wait.Words != "Cents or euros?" {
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
	b.snapshot.Session.Busy = false
	b.Spend.Used.Continuations = b.Profile.Budget.Continuations
	b.pass(time.Minute)
	b.want(Waiting, "")
	b.wantSent(0)
}

func TestAGateComesWithWhatTheDriverSaidOfIt(t *testing.T) {
	b := working(t, profiles.Profile{Mode: profiles.Gated})
	b.snapshot.Transcript.LastText = "I doubt the second criterion."
	b.reachGate()
	if b.Wait.Words != "I doubt the second criterion." {
		t.Errorf("the words are %q", b.Wait.Words)
	}
	b.snapshot.Sandbox.Gate.Gate = "pre_pr"
	b.pass(5 * time.Second)
	if b.Wait.Gate != "pre_pr" || b.Wait.Words != "" {
		t.Errorf("the %s gate comes with %q", b.Wait.Gate, b.Wait.Words)
	}
}

func TestASessionThatNeverCallsTheModelIsReopenedOnce(t *testing.T) {
	b := working(t, profiles.Profile{Mode: profiles.Gated})
	b.snapshot.Session.Busy = false
	b.keyless = true
	b.pass(time.Minute)
	b.want(Queued, "")
	if !b.Holds() || b.Session().Count != 2 || b.Wait.Seq != 0 {
		t.Errorf("%+v after %d openings and %d waits", b.LaunchFailure, b.Session().Count, b.Wait.Seq)
	}
}

func TestAnErrorFromBeforeATryIsNotItsResult(t *testing.T) {
	b := working(t, profiles.Profile{})
	b.snapshot.Session.Busy = false
	b.snapshot.Transcript.LastError = "401"
	b.snapshot.Transcript.Cause = agent.BadKey
	b.pass(5 * time.Second)
	b.want(Queued, "")

	b.keyless = true // It is only slow to start.
	b.do(Admitted{})
	b.pass(8 * time.Second)
	b.want(Working, "")
}
