package store_test

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"golang.org/x/sync/errgroup"

	"feature-factory/prime/pool/pgtest"
	"feature-factory/prime/pool/store"
	"feature-factory/prime/queue"
	"feature-factory/prime/refusal"
)

func must[T any](t *testing.T) func(T, error) T {
	return func(v T, err error) T {
		t.Helper()
		check(t, err)
		return v
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A machine is a store that has joined.
type machine struct {
	*store.Store
	t    *testing.T
	seat *store.Seat
	url  string
}

func open(t *testing.T, url string, seat *store.Seat) machine {
	t.Helper()
	db := must[*store.Store](t)(store.Open(t.Context(), url, seat))
	t.Cleanup(db.Close)
	return machine{db, t, seat, url}
}

// newPool returns a front and so many members.
func newPool(t *testing.T, members int) (front machine, rest []machine) {
	t.Helper()
	t.Parallel()
	url := pgtest.Shared(t).NewDatabase(t)
	for i := range members + 1 {
		m := open(t, url, &store.Seat{ID: uuid.NewString(), Name: fmt.Sprint("m", i), Front: i == 0, Version: "1"})
		check(t, m.Join(t.Context()))
		rest = append(rest, m)
	}
	return rest[0], rest[1:]
}

// offer returns the publication of a run that is offered.
func (m machine) offer(id, work string) store.Publication {
	return store.Publication{Serial: m.seat.NextSerial(), ID: id, Offer: &store.Offer{}, Live: true, Work: work, Run: []byte("{}")}
}

func (m machine) publish(p store.Publication) bool {
	m.t.Helper()
	return must[[]bool](m.t)(m.Publish(m.t.Context(), []store.Publication{p}))[0]
}

func (m machine) claim(f store.Fitness) bool {
	m.t.Helper()
	return must[bool](m.t)(m.Claim(m.t.Context(), f))
}

// claimed returns the runs that the machine has been given.
func (m machine) claimed() (ids []string) {
	m.t.Helper()
	for _, duty := range must[[]store.Duty](m.t)(m.Due(m.t.Context(), 1000)) {
		ids = append(ids, duty.ID)
	}
	return ids
}

func TestEachOfferIsClaimedOnceOrWithdrawnAndEachWorkHasOneDriver(t *testing.T) {
	front, members := newPool(t, 4)
	const works = 60
	var offers []store.Publication
	for i := range 2 * works {
		offers = append(offers, front.offer(fmt.Sprintf("%03d", i), fmt.Sprint(i/2)))
	}
	must[[]bool](t)(front.Publish(t.Context(), offers))

	var racing errgroup.Group
	for _, m := range members {
		racing.Go(func() (err error) {
			for claimed := true; claimed && err == nil; {
				claimed, err = m.Claim(t.Context(), store.Fitness{})
			}
			return err
		})
	}
	fates := map[string]int{}
	for i := 0; i < len(offers); i += 6 {
		if must[bool](t)(front.Withdraw(t.Context(), offers[i].ID)) {
			fates[offers[i].ID]++
		}
	}
	check(t, racing.Wait())
	for members[0].claim(store.Fitness{}) { // Those that lost a race have stopped early.
		t.Log("one more was claimed")
	}

	drivers := map[string]int{}
	for _, m := range members {
		for _, id := range m.claimed() {
			fates[id]++
			drivers[offers[must[int](t)(strconv.Atoi(id))].Work]++
		}
	}
	for _, offer := range offers {
		if fates[offer.ID] > 1 || drivers[offer.Work] != 1 {
			t.Errorf("%s has had %d fates, and its work has %d drivers", offer.ID, fates[offer.ID], drivers[offer.Work])
		}
	}
}

func TestAWriteThatArrivesLateChangesNothing(t *testing.T) {
	front, members := newPool(t, 1)

	late := front.offer("withdrawn", "a")
	if !must[bool](t)(front.Withdraw(t.Context(), "withdrawn")) || front.publish(late) {
		t.Error("an offer has overtaken its withdrawal")
	}

	front.publish(front.offer("unheard", "b"))
	front.claim(store.Fitness{})
	if front.publish(front.offer("unheard", "b")) {
		t.Error("a repeated offer has undone a claim")
	}
	if members[0].claim(store.Fitness{}) {
		t.Errorf("the member has claimed %q", members[0].claimed())
	}
}

func TestAMachineClaimsInOrderOnlyWhatItMay(t *testing.T) {
	front, members := newPool(t, 1)
	member, ctx := members[0], t.Context()
	for id, offer := range map[string]store.Offer{
		"pinned":    {Pinned: true},
		"needy":     {Needs: []string{"a", "b"}},
		"risky":     {Risks: []string{"key"}},
		"cancelled": {},
		"third":     {Rank: 5, Since: 2},
		"second":    {Rank: 5, Since: 1, Needs: []string{"a"}},
		"first":     {Rank: 4, Since: 3},
	} {
		p := front.offer(id, id)
		p.Offer = &offer
		front.publish(p)
	}
	check(t, front.Cancel(ctx, "cancelled", 0, []byte("{}")))
	fitness := store.Fitness{Has: []string{"a"}, Faults: []string{"key"}}

	check(t, front.SetPause(ctx, "by\x00someone"))
	whilePaused := member.claim(fitness)
	check(t, front.SetPause(ctx, ""))
	check(t, front.SetDraining(ctx, member.seat.ID, true))
	if whilePaused || member.claim(fitness) {
		t.Fatal("it has claimed while the queue was paused, or while it was draining")
	}
	check(t, front.SetDraining(ctx, member.seat.ID, false))

	var order []string
	for member.claim(fitness) {
		order = append(order, slices.DeleteFunc(member.claimed(), func(id string) bool { return slices.Contains(order, id) })...)
	}
	if !slices.Equal(order, []string{"first", "second", "third"}) {
		t.Errorf("it has claimed %q", order)
	}
}

func TestSharesThatAreBookedAtOnceNeverPassTheCaps(t *testing.T) {
	front, members := newPool(t, 6)
	caps := queue.Spend{Cost: 100, Unpriced: 1000}
	check(t, front.SetTerms(t.Context(), caps, []byte("{}")))
	for round := range 20 {
		granted := make([]queue.Spend, len(members))
		var racing errgroup.Group
		for i, m := range members {
			racing.Go(func() (err error) {
				granted[i], err = m.Book(t.Context(), store.Booking{Want: queue.Spend{Cost: 30, Unpriced: 300}})
				return err
			})
		}
		check(t, racing.Wait())
		var sum queue.Spend
		for i, m := range members {
			sum = sum.Plus(granted[i])
			must[queue.Spend](t)(m.Book(t.Context(), store.Booking{Closed: true}))
		}
		if sum != caps {
			t.Fatalf("round %d has granted %+v", round, sum)
		}
	}
}

func TestAForgottenMachineKeepsItsShareAndLosesItsRunsAndItsSeat(t *testing.T) {
	front, members := newPool(t, 1)
	gone, ctx := members[0], t.Context()
	check(t, front.SetTerms(ctx, queue.Spend{Cost: 100}, []byte("{}")))
	must[queue.Spend](t)(gone.Book(ctx, store.Booking{Want: queue.Spend{Cost: 70}}))
	front.publish(front.offer("run", "work"))
	gone.claim(store.Fitness{})

	if must[bool](t)(front.Forget(ctx, gone.seat.ID, time.Hour)) {
		t.Fatal("a machine that is heard has been forgotten")
	}
	must[bool](t)(front.Forget(ctx, gone.seat.ID, 0))
	check(t, front.Inherit(ctx))
	if due := must[[]store.Duty](t)(front.Due(ctx, 9)); len(due) != 1 || due[0].Status != store.Inherited || due[0].From != "m1" {
		t.Errorf("the front is given %+v", due)
	}
	if must[bool](t)(front.Withdraw(ctx, "run")) {
		t.Error("the front has withdrawn an offer that had been claimed")
	}
	if left := must[queue.Spend](t)(front.Book(ctx, store.Booking{Want: queue.Spend{Cost: 100}})); left.Cost != 30 {
		t.Errorf("the front is granted $%v", left.Cost)
	}
	if _, err := gone.Claim(ctx, store.Fitness{}); err == nil || !errors.Is(gone.Join(ctx), store.ErrForgotten) {
		t.Error("the forgotten machine may still act")
	}
}

func TestACopyOfAMachineShutsOutTheOriginal(t *testing.T) {
	_, members := newPool(t, 1)
	original := members[0]
	check(t, original.Join(t.Context())) // It may join again after an outage.
	check(t, open(t, original.url, &store.Seat{ID: original.seat.ID, Name: "m1", Version: "1"}).Join(t.Context()))

	_, claimErr := original.Claim(t.Context(), store.Fitness{})
	if err := original.Join(t.Context()); claimErr == nil || !refusal.Is(err) || !strings.Contains(err.Error(), "a copy") {
		t.Errorf("its claim: %v; its join: %v", claimErr, err)
	}
}

func TestALaterSchemaIsRefusedAndLeftAlone(t *testing.T) {
	front, _ := newPool(t, 0)
	conn := must[*pgx.Conn](t)(pgx.Connect(t.Context(), front.url))
	defer conn.Close(t.Context())
	must[pgconn.CommandTag](t)(conn.Exec(t.Context(), `INSERT INTO feature_factory.migrations VALUES (99)`))
	if err := front.Join(t.Context()); !refusal.Is(err) || !strings.Contains(err.Error(), "a later feature-factory") {
		t.Errorf("got %v", err)
	}
}

func TestALetterIsEitherRecalledOrTaken(t *testing.T) {
	front, members := newPool(t, 1)
	member, ctx := members[0], t.Context()
	recalled, taken := uuid.NewString(), uuid.NewString()
	for _, id := range []string{recalled, taken} {
		check(t, front.Post(ctx, id, member.seat.ID, []byte("a\x00b")))
	}
	if outcome := must[*store.Outcome](t)(front.Collect(ctx, recalled, true)); outcome == nil || outcome.Taken {
		t.Errorf("the recall came to %+v", outcome)
	}
	if letters := must[[]store.Letter](t)(member.Take(ctx, time.Hour)); len(letters) != 1 || letters[0].ID != taken {
		t.Fatalf("the member has taken %+v", letters)
	}
	if outcome := must[*store.Outcome](t)(front.Collect(ctx, taken, true)); outcome != nil {
		t.Errorf("a letter that was taken has been recalled: %+v", outcome)
	}
	check(t, member.Reply(ctx, taken, []byte("c")))
	if outcome := must[*store.Outcome](t)(front.Collect(ctx, taken, false)); outcome == nil || string(outcome.Reply) != "c" {
		t.Errorf("the reply is %+v", outcome)
	}
}
