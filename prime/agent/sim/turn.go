package sim

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
)

const continuation = "No human input is available. If you were asking a question, assume an answer, and continue."

// A reply is the outcome of one model call.
type reply struct {
	tool      string // This step was taken. It is "" if the model stopped.
	stop      string // The model stopped at this step. It is "" if the model was interrupted.
	words     string // It is the tool's output, or the model's last words.
	err       string // It is a provider's error.
	kind      string // It is Prime's class of that error, if it has one.
	unwritten bool   // The error is written to no message.
	evict     bool   // The worker exits once it is idle.
}

// prompt takes a prompt or a steer.
func (w *worker) prompt(c command) response {
	arrived := time.Now()
	steers := c.Type == "steer" || c.StreamingBehavior == "steer"
	switch plain := !steers && c.StreamingBehavior == ""; {
	case w.keyless:
		return failure("No API key found for %s.", w.model.Provider)
	case plain && w.suspended:
		return failure("Cannot admit a session action while queued session input is suspended.")
	case plain && w.V08 && w.cancel != nil:
		return failure("Agent is already processing. Specify streamingBehavior ('steer' or 'followUp') to queue the message.")
	}
	said := w.expand(c.Message)
	entry := Entry{Time: arrived, Kind: Prompt, Text: c.Message}
	if t := cmp.Or(parseTask(said, w.Config.Cwd), w.driver.task); t != nil {
		entry.Repo = t.repo
		entry.FactoryID = t.id
		entry.Waste = w.driver.waste(t, said, !w.prompted)
	}
	w.record(entry)

	if steers {
		w.Steering = append(w.Steering, said)
	} else {
		w.FollowUps = append(w.FollowUps, said)
	}
	if w.cancel != nil {
		must(writeJSON(w.ID+".json", w.descriptor))
	}
	if w.unpark != nil {
		w.unpark()
	}
	w.unpark = nil
	w.suspended = w.windingDown && c.Type == "prompt"
	w.windingDown = false
	w.wakeIfQueued()
	w.prompted = true
	return response{Success: true}
}

// expand puts the skill's body in place of its command. Prime 0.8 does so only at the start of a message.
// From 0.10.5 the command works anywhere. Prime's changelog does not say what must surround it there, or what
// becomes of the other words, so this plays the worst case: any mention counts, and the rest are its arguments.
func (w *worker) expand(said string) string {
	const skillCommand = "/skill:feature"
	before, after, found := strings.Cut(said, skillCommand)
	word, _ := cutWord(said)
	if !found || w.skill() == "" || w.V08 && (before != "" || word != skillCommand) {
		return said
	}
	args := strings.TrimSpace(before + after)
	if !w.V08 {
		args = w.expand(args)
	}
	return fmt.Sprintf("%s location=%q>\nSimulated.%s\n\n%s", skillOpen, w.skill(), skillClose, args)
}

// deliver moves queued messages into the transcript: the steering ones or, if
// there are none and the model has stopped, one follow-up.
func (w *worker) deliver(stopped bool) bool {
	due := w.Steering
	w.Steering = nil
	if len(due) == 0 && stopped && len(w.FollowUps) > 0 {
		due = w.FollowUps[:1]
		w.FollowUps = w.FollowUps[1:]
	}
	for _, said := range due {
		w.say(said)
	}
	if len(due) > 0 {
		must(writeJSON(w.ID+".json", w.descriptor))
	}
	return len(due) > 0
}

func (w *worker) say(said string) { w.log.addMessage(message{Role: "user", Content: text(said)}) }

func (w *worker) wakeIfQueued() {
	if w.cancel == nil && !w.suspended && w.deliver(true) {
		w.wake()
	}
}

// wake starts a turn, unless one is under way.
func (w *worker) wake() {
	if w.cancel != nil {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	w.cancel = cancel
	w.done = make(chan struct{})
	fresh := !w.prompted
	go func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		last := w.converse(ctx, fresh)
		cancel()
		close(w.done)
		w.cancel = nil
		w.record(Entry{Kind: Idle, Text: cmp.Or(last.err, last.words)})
		if last.evict {
			w.evict()
		}
		w.wakeIfQueued()
	}()
}

// converse calls the model until it stops and nothing makes it go on.
func (w *worker) converse(ctx context.Context, fresh bool) reply {
	stopped := true
	for {
		waste := w.driver.hear(fresh)
		fresh = false
		if !stopped {
			waste = "" // This call would have been made without the messages.
		}
		w.called(Entry{Kind: ModelCall, Waste: waste})
		r := w.driver.call(ctx)
		w.transcribe(r, ctx.Err() != nil)
		stopped = r.tool == ""
		switch {
		case ctx.Err() != nil || r.err != "" || r.evict:
			return r
		case w.deliver(stopped) || !stopped:
		case w.mayContinue():
			w.continuations++
			w.say(continuation)
		default:
			return r
		}
	}
}

func (w *worker) transcribe(r reply, aborted bool) {
	m := message{
		Role: "assistant", Content: []content{}, Provider: w.model.Provider, Model: w.model.ID, Usage: w.script.usage(0),
	}
	switch {
	case aborted:
		m.StopReason = "aborted"
		m.Error = "Request was aborted"
		w.log.addMessage(m)
	case r.unwritten:
	case r.err != "":
		m.StopReason = "error"
		m.Error = r.err
		if r.kind != "" {
			m.Diagnostics = []object{{"type": "provider_stream_failure", "details": object{"kind": r.kind}}}
		}
		w.log.addMessage(m)
		if strings.HasPrefix(r.err, "5") || w.V08 && w.keyless {
			for range 3 { // These are Prime's own retries.
				w.log.addMessage(m)
			}
		}
	case r.tool == "":
		w.turns++
		m.StopReason = "stop"
		m.Usage = w.script.usage(1)
		m.Content = text(r.words)
		m.Step = r.stop
		w.log.addMessage(m)
	default:
		w.turns++
		code := object{"code": fmt.Sprintf("step(%q)", r.tool)}
		call := content{Type: "toolCall", ID: "call_" + randomHex(4), Name: "ipython", Arguments: code}
		m.StopReason = "toolUse"
		m.Usage = w.script.usage(1)
		m.Content = []content{call}
		m.Step = r.tool
		w.log.addMessage(m)
		output := text(cmp.Or(r.words, "ok"))
		w.log.addMessage(message{Role: "toolResult", ToolCallID: call.ID, ToolName: call.Name, Content: output})
	}
}

// mayContinue is Prime's autonomous mode, which cannot tell that the work is done.
func (w *worker) mayContinue() bool {
	a := w.Config.Autonomous
	return a.Enabled && !slices.Equal(a.Gates.Commands, []string{"true"}) && (w.V08 || !w.child) &&
		w.continuations < cmp.Or(a.MaxContinuations, 3) &&
		w.turns < cmp.Or(a.MaxTurns, 12) &&
		w.script.usage(w.turns).TotalTokens < cmp.Or(a.MaxTokens, 80_000) &&
		time.Since(w.started).Milliseconds() < cmp.Or(a.TimeoutMs, 1_800_000)
}
