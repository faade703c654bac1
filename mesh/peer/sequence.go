package peer

import (
	"strings"
	"sync"

	"feature-factory/mesh/ask"
	"feature-factory/prime/desk"
)

// A sequencer has messages that depend on each other carried out in the order of their arrival,
// and lets all others overtake them. Each run that a message names has a sequence of its own.
// Starts, pending messages, the word "run" and the commands for all runs share one sequence.
type sequencer struct {
	mu sync.Mutex
	// last has, for each sequence, the channel that is closed when its last message has been carried out.
	last map[string]chan struct{}
}

// startsKey is the key of the sequence of starts. Every other key is a run's name.
const startsKey = ""

// A place says in which sequence a message belongs.
type place struct {
	inSequence bool
	key        string
	cancelsAsk bool // The message cancels all the runs of one ask.
}

// A turn is one message's position in its sequence. The zero turn waits for nothing.
type turn struct {
	place
	sequencer *sequencer

	previous  chan struct{} // It is closed when the message before this one has been carried out.
	lastStart chan struct{} // It is closed when all starts that came before this message have been.
	done      chan struct{}
}

func placeOf(r ask.Reading) place {
	switch {
	case r.Command.Verb == desk.Start, r.Remark.Pending(), r.Remark.Kind == ask.RunWord:
		return place{inSequence: true, key: startsKey}
	case r.Command.Verb == desk.Machine: // A resume must not overtake the drain that it undoes.
		return place{inSequence: true, key: string(desk.Machine)}
	case r.Run() != "":
		key := strings.Clone(r.Run()) // It is a slice of the whole text, which it would otherwise keep in memory.
		return place{inSequence: true, key: key, cancelsAsk: r.Command.Verb == desk.Cancel && strings.HasPrefix(key, "ask-")}
	default: // `clean all` can be slow and touches no live run, so no start waits for it.
		return place{inSequence: r.Command.All && r.Command.Verb != desk.Clean, key: startsKey}
	}
}

// enqueue puts a message at the end of its sequence.
func (s *sequencer) enqueue(p place) turn {
	if !p.inSequence {
		return turn{}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	t := turn{place: p, sequencer: s, previous: s.last[p.key], lastStart: s.last[startsKey], done: make(chan struct{})}
	if s.last == nil {
		s.last = map[string]chan struct{}{}
	}
	s.last[p.key] = t.done
	return t
}

// wait returns when it is the message's turn. exists reports whether a name is that of a run.
func (t turn) wait(exists func(name string) bool) {
	if t.previous != nil {
		<-t.previous
	}
	if t.key == startsKey || t.lastStart == nil {
		return
	}
	// The run may have been asked for a moment ago, and an ask may have yet to admit the rest of its runs.
	if t.cancelsAsk || !exists(t.key) {
		<-t.lastStart
	}
}

// finish lets the next message in the sequence have its turn.
func (t turn) finish() {
	if t.sequencer == nil {
		return
	}
	t.sequencer.mu.Lock()
	defer t.sequencer.mu.Unlock()
	close(t.done)
	if t.sequencer.last[t.key] == t.done {
		delete(t.sequencer.last, t.key)
	}
}
