package peer

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"feature-factory/mesh/ask"
	"feature-factory/mesh/repowire"
	"feature-factory/prime/desk"
	"feature-factory/prime/journal"
	"feature-factory/prime/redact"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
)

// A message that may or may not be a request is stored as pending, and its sender's word "run" starts it.
//
// It starts once: the word claims it in the store before the start, and releases it only if the
// start fails. Words and pending messages take their turns in the sequence of starts, so no two
// of these steps overlap, and none overtakes an earlier one.

// scheduleLookup is within the 750 ms for which the daemon waits for a receipt.
const scheduleLookup = 500 * time.Millisecond

// isScheduledProse reports whether an ask that is being received could be left pending, and
// was sent by a schedule. Nobody is there to say "run" after such an ask.
func (p *peer) isScheduledProse(m ask.Message) bool {
	if !m.Remark.Pending() && !m.StartsFromProse() {
		return false
	}
	ctx, cancel := context.WithTimeout(p.ctx, scheduleLookup)
	defer cancel()
	texts, _ := p.client.Scheduled(ctx) // If the daemon does not say, the ask is read as any other.
	return slices.ContainsFunc(texts, func(text string) bool {
		return strings.TrimSpace(redact.URLs(text)) == strings.TrimSpace(m.Raw)
	})
}

func (p *peer) addPending(in *inbound, from run.Principal, text string) error {
	return p.Store.AddPending(journal.Pending{
		Ask: in.ID, From: from, Sent: in.Message.Sent, Text: text, Attachments: attachmentPaths(in.Message),
	})
}

// displaces reports whether a message takes the place of one that the word would have started.
func (p *peer) displaces(in *inbound, who run.Principal) bool {
	last, err := p.Store.LastPending(who, in.Message.Sent)
	return err == nil && last.Ask != in.ID && !last.Taken && !lapsed(last, in)
}

// lapsed reports whether a pending message was too old for the bare word "run" when in was sent.
func lapsed(pending journal.Pending, in *inbound) bool {
	return in.Message.Sent.Sub(pending.Sent) > ask.PendingFor
}

// startPending carries out the word "run". It returns the start that the word came to,
// or the remark that says why it came to none.
func (p *peer) startPending(
	ctx context.Context, in *inbound, caller desk.Caller, word ask.Remark,
) (ask.Reading, desk.Reply, error) {
	explain := func(why ask.Remark) (ask.Reading, desk.Reply, error) {
		reading := ask.Reading{Remark: why}
		reply, err := p.do(ctx, in.Message, caller, reading)
		return reading, reply, err
	}
	pending, err := p.pendingFor(in, caller.Principal)
	if errors.Is(err, journal.ErrNotFound) {
		return explain(word)
	}
	if err != nil {
		return ask.Reading{Remark: word}, desk.Reply{}, err
	}
	if why, barred := p.whyNotStart(in, caller, pending); barred {
		why.Title = ask.Title(pending.Text)
		return explain(why)
	}

	start := ask.ReadRequest(pending.Text, word.Options)
	if !start.IsCommand() {
		// The claim is recorded even so, which lets the sender try again in reply to this refusal.
		pending.Word = in.ID
		p.release(pending)
		return start, desk.Reply{}, start.Err()
	}
	start.Command.Attachments = pending.Attachments
	claimedBeforeCrash := pending.Word == in.ID && pending.Taken
	if !claimedBeforeCrash {
		if err := p.claim(in, start.Command, &pending); err != nil {
			return start, desk.Reply{}, err
		}
	}
	reply, err := p.do(ctx, in.Message, caller, start)
	if err != nil {
		p.release(pending)
	}
	for _, v := range reply.Runs { // The sender may know the runs by either ask.
		p.warn(p.desk.AddName(pending.Ask, v.ID), "cannot name a run by its pending message", "ask", pending.Ask)
	}
	return start, reply, err
}

// pendingFor returns the message that a word is meant for.
func (p *peer) pendingFor(in *inbound, who run.Principal) (journal.Pending, error) {
	chosenBeforeCrash, err := p.Store.PendingByAsk(who, in.ID)
	switch {
	case !errors.Is(err, journal.ErrNotFound):
		return chosenBeforeCrash, err
	case in.Message.ReplyTo != "":
		return p.Store.PendingByAsk(who, in.Message.ReplyTo)
	default:
		return p.Store.LastPending(who, in.Message.Sent)
	}
}

// whyNotStart returns why a word does not start a pending message, and false if it does start it.
func (p *peer) whyNotStart(in *inbound, caller desk.Caller, pending journal.Pending) (why ask.Remark, barred bool) {
	if pending.Word == in.ID {
		return ask.Remark{}, false
	}
	if pending.Taken {
		// A run that was refused at its launch has built nothing, so it does not count.
		if r, err := p.desk.Find(caller, pending.Word); err != nil || !r.End.Refused {
			return ask.Remark{Kind: ask.Repeated, Run: r.ID}, true
		}
	}
	if in.Message.ReplyTo != "" {
		return ask.Remark{}, false
	}
	if lapsed(pending, in) {
		return ask.Remark{Kind: ask.Lapsed}, true
	}
	// No gate takes "run" for an answer, but a driver's question takes anything.
	for _, r := range p.waitingFor(caller) {
		if r.Wait.Gate == "" && r.Wait.Since.After(pending.Sent) {
			return ask.Remark{Kind: ask.Contested, Run: r.ID}, true
		}
	}
	return ask.Remark{}, false
}

// claim records that the word in has started a pending message, unless that start is to be refused.
func (p *peer) claim(in *inbound, start desk.Command, pending *journal.Pending) error {
	if lapsed(*pending, in) { // The daemon deletes its files after a day or a week.
		for _, path := range pending.Attachments {
			if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
				return refusal.New("the mesh no longer has the attachment %s", filepath.Base(path)).
					Then("Attach it again, and send: run: <request>")
			}
		}
	}
	if in.Message.Kind == repowire.Broadcast {
		if err := p.countBroadcastStart(start, in.Message.Sent); err != nil {
			return err
		}
	}
	pending.Word = in.ID
	pending.Taken = true
	return p.Store.SavePending(*pending)
}

// release lets another word start a message whose start has failed.
func (p *peer) release(pending journal.Pending) {
	pending.Taken = false
	p.warn(p.Store.SavePending(pending), "cannot release a pending message", "ask", pending.Ask)
}
