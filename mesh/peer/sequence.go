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

// A turn is one message's place in its sequence. The zero turn waits for nothing.
type turn struct {
	sequencer  *sequencer
	key        string
	cancelsAsk bool // The message cancels all the runs of one ask.

	previous  chan struct{} // It is closed when the message before this one has been carried out.
	lastStart chan struct{} // It is closed when all starts that came before this message have been.
	done      chan struct{}
}

// sequenceOf returns the key of the sequence in which a message belongs, and false if it belongs in none.
func sequenceOf(r ask.Reading) (key string, ok bool) {
	switch {
	case r.Command.Verb == desk.Start, r.Remark.Pending(), r.Remark.Kind == ask.RunWord:
		return startsKey, true
	case r.Command.Verb == desk.Machine: // A resume must not overtake the drain that it undoes.
		return string(desk.Machine), true
	case r.Run() != "":
		return r.Run(), true
	default: // `clean all` can be slow and touches no live run, so no start waits for it.
		return startsKey, r.Command.All && r.Command.Verb != desk.Clean
	}
}

// enqueue puts a message at the end of its sequence.
func (s *sequencer) enqueue(r ask.Reading) turn {
	key, ok := sequenceOf(r)
	if !ok {
		return turn{}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	t := turn{
		sequencer:  s,
		key:        key,
		cancelsAsk: r.Command.Verb == desk.Cancel && strings.HasPrefix(key, "ask-"),
		previous:   s.last[key],
		lastStart:  s.last[startsKey],
		done:       make(chan struct{}),
	}
	if s.last == nil {
		s.last = map[string]chan struct{}{}
	}
	s.last[key] = t.done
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
