package pool

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"feature-factory/prime/machines"
	"feature-factory/prime/pool/store"
	"feature-factory/prime/refusal"
	"feature-factory/prime/runs"
	"feature-factory/prime/util/sleep"
)

// longestCall is how long a machine that is not silent gets to answer a letter that it has taken.
const longestCall = 10 * time.Minute

// An envelope is a letter as the database has it.
type envelope struct {
	machines.Letter
	Sent time.Time `json:"sent"` // by its sender's clock
}

// An answer is the reply to a letter.
type answer struct {
	Body     json.RawMessage `json:"body,omitempty"`
	Error    string          `json:"error,omitempty"`
	Refusal  bool            `json:"refusal,omitempty"`
	Mendable bool            `json:"mendable,omitempty"`
}

func answerOf(out any, err error) (a answer) {
	if err == nil {
		a.Body, err = json.Marshal(out)
	}
	if err != nil {
		a = answer{Error: cmp.Or(err.Error(), "it has failed"), Refusal: refusal.Is(err), Mendable: refusal.IsMendable(err)}
	}
	return a
}

func (a answer) err() error {
	var err error
	switch {
	case a.Refusal:
		err = refusal.New("%s", a.Error)
	case a.Error != "":
		err = errors.New(a.Error)
	}
	if a.Mendable {
		return refusal.Mendable(err)
	}
	return err
}

// A mailbox sends this machine's letters, and answers those of the others. It is safe for concurrent use.
type mailbox struct {
	m *machine

	handlers  atomic.Pointer[machines.Handlers] // nil until the doors are open
	mail      *turns
	awaited   sync.Map // It maps a letter's id to the channel on which its sender waits.
	answering sync.WaitGroup
}

func newMailbox(m *machine) *mailbox { return &mailbox{m: m, mail: newTurns()} }

func (b *mailbox) open(handlers machines.Handlers) {
	b.handlers.Store(&handlers)
	b.mail.ask()
}

// hear wakes whoever a notification is for.
func (b *mailbox) hear(notification store.Notification) {
	switch notification {
	case store.Runs:
		b.m.passes.ask()
	case store.Mail:
		b.mail.ask()
	default:
		if replied, found := b.awaited.LoadAndDelete(string(notification)); found {
			close(replied.(chan struct{}))
		}
	}
}

// takeLetters has each new letter answered, until ctx is done or the database fails. An answer may outlast the connection.
func (b *mailbox) takeLetters(ctx, service context.Context, c *connection) error {
	for {
		select {
		case <-b.mail.asked:
		case <-time.After(b.m.cfg.Pace.Beat):
		case <-ctx.Done():
			return ctx.Err()
		}
		if b.handlers.Load() == nil {
			continue
		}
		// A letter whose sender has been cut off must not be carried out long after that has given it up.
		letters, err := c.Take(ctx, b.m.cfg.Pace.Patience)
		if err != nil {
			return err
		}
		taken := time.Now()
		for _, letter := range letters {
			b.answering.Go(func() { b.reply(service, letter.ID, answerOf(b.carryOut(service, letter, taken))) })
		}
	}
}

func (b *mailbox) carryOut(ctx context.Context, letter store.Letter, taken time.Time) (any, error) {
	var e envelope
	if err := json.Unmarshal(letter.Body, &e); err != nil {
		return nil, err
	}
	handler := (*b.handlers.Load())[e.Topic]
	if handler == nil {
		return nil, fmt.Errorf("%s takes no call %q", b.m.seat.Name, e.Topic)
	}
	ctx, cancel := context.WithTimeout(ctx, longestCall)
	defer cancel()
	if r, err := b.m.Runs.Get(e.To.Run); e.To.Run != "" && (err != nil || r.Site.MayBeElsewhere()) {
		b.m.catchUp(ctx) // This machine may have claimed the run a moment ago.
	}
	out, err := handler(ctx, e.Body, taken.Add(-letter.Waited).Sub(e.Sent))
	if e.Changes && e.To != (machines.Address{}) { // The front needs no publication to know its own changes.
		b.m.catchUp(ctx)
	}
	if errors.Is(err, runs.ErrAway) {
		err = refusal.Mendable(refusal.New("the run is passing from one machine to another").Then("Try again."))
	}
	return out, err
}

// reply sends an answer, if need be on a later connection. After a longer outage the sender has given it up.
func (b *mailbox) reply(ctx context.Context, id string, a answer) {
	data, _ := json.Marshal(a) // Its body is JSON already.
	ctx, cancel := context.WithTimeout(ctx, 2*b.m.cfg.Pace.Silent)
	defer cancel()
	for ctx.Err() == nil {
		if c := b.m.link.now(); c != nil && c.Reply(ctx, id, data) == nil {
			return
		}
		_ = sleep.For(ctx, b.m.cfg.Pace.Beat/10) // The loop's condition sees to the end of ctx.
	}
}
