package machines

import (
	"context"
	"encoding/json"
	"errors"
	"time"
)

// ErrUnheard marks the refusal of a call that has surely not been carried out, because its machine or the database is silent.
var ErrUnheard = errors.New("nothing was done")

// ErrUnconfirmed marks the refusal of a call that may have been carried out before its machine or the database fell silent.
var ErrUnconfirmed = errors.New("it may or may not have been done")

// IsSilence reports whether a call has had no reply.
func IsSilence(err error) bool { return errors.Is(err, ErrUnheard) || errors.Is(err, ErrUnconfirmed) }

// An Address says which machine a call is for. The zero Address is the front's.
type Address struct {
	Run     string // the machine that has the run with this id
	Machine string // the machine with this name
}

// A Letter is one call on its way.
type Letter struct {
	To    Address         `json:"to"`
	Topic string          `json:"topic"`
	Body  json.RawMessage `json:"body"`
	// Changes says that the call may change runs. Its sender then has those changes before it has the reply.
	Changes bool `json:"changes,omitempty"`
}

// A Post carries calls to other machines. It is safe for concurrent use.
type Post interface {
	// Send returns the reply to a letter. It names a machine that is silent within ten seconds, in a refusal.
	Send(ctx context.Context, letter Letter) (json.RawMessage, error)
	// Fetch brings this machine's copy of the run with that id up to date, if the pool has one and answers.
	Fetch(ctx context.Context, id string)
}

// A Handler answers the letters of one topic. skew is how far this machine's clock is ahead of the sender's.
type Handler func(ctx context.Context, body json.RawMessage, skew time.Duration) (any, error)

// Handlers has a handler for each topic.
type Handlers map[string]Handler

// A Timed value has a time by its sender's clock, which is compared with times on the machine that receives it.
type Timed interface{ Shift(by time.Duration) }

// A Call is the topic of some letters, with the types of their bodies and replies. Its package holds both of its ends.
type Call[In, Out any] string

// Read makes a call that changes no run.
func (c Call[In, Out]) Read(ctx context.Context, post Post, to Address, in In) (Out, error) {
	return c.send(ctx, post, Letter{To: to}, in)
}

// Change makes a call that may change runs.
func (c Call[In, Out]) Change(ctx context.Context, post Post, to Address, in In) (Out, error) {
	return c.send(ctx, post, Letter{To: to, Changes: true}, in)
}

func (c Call[In, Out]) send(ctx context.Context, post Post, letter Letter, in In) (out Out, err error) {
	letter.Topic = string(c)
	if letter.Body, err = json.Marshal(in); err != nil {
		return out, err
	}
	reply, err := post.Send(ctx, letter)
	if err != nil {
		return out, err
	}
	err = json.Unmarshal(reply, &out)
	return out, err
}

// Handle adds the handler that answers the call with do.
func (c Call[In, Out]) Handle(handlers Handlers, do func(context.Context, In) (Out, error)) {
	handlers[string(c)] = func(ctx context.Context, body json.RawMessage, skew time.Duration) (any, error) {
		var in In
		if err := json.Unmarshal(body, &in); err != nil {
			return nil, err
		}
		if timed, ok := any(&in).(Timed); ok {
			timed.Shift(skew)
		}
		return do(ctx, in)
	}
}
