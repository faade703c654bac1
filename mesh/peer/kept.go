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

// A message that may be a request is kept, and its sender's word "run" starts it.
//
// It starts once: the word takes it in the journal before the start, and gives it
// back only if the start fails. Words and kept messages wait in the lane of
// starts, so no two of these steps overlap, and none overtakes an earlier one.

// scheduleLookup is within the 750 ms for which the daemon waits for a receipt.
const scheduleLookup = 500 * time.Millisecond

// scheduled returns the command for an ask that is being received, if it is prose
// that a schedule has sent, and otherwise nil. Nobody is there to confirm such an ask.
func (p *peer) scheduled(m repowire.Message) *desk.Command {
	if ask.SaysRun(m.Text, p.desk.Name) { // which needs no confirming, and is not worth reading twice
		return nil
	}
	c := ask.Read(m.Text, p.desk.Name)
	if !c.Keeps() && !p.isGuess(m, c) {
		return nil
	}
	ctx, cancel := context.WithTimeout(p.ctx, scheduleLookup)
	defer cancel()
	texts, _ := p.client.Scheduled(ctx) // if the daemon does not say, the ask is read as any other
	if !slices.ContainsFunc(texts, func(text string) bool { return strings.TrimSpace(redact.URLs(text)) == strings.TrimSpace(m.Text) }) {
		return nil
	}
	return new(ask.Unattended(c))
}

// do gives a thread's command to the desk, and returns the command that it came to.
func (p *peer) do(ctx context.Context, t *thread, caller desk.Caller, c desk.Command) (desk.Command, desk.Reply, error) {
	if c.Finding.Kind == desk.RunWord && p.desk.CurrentAccess().Allows(caller.Party) {
		return p.startKept(ctx, t, caller, c)
	}
	reply, err := p.desk.Do(ctx, caller, c)
	if err == nil && c.Keeps() { // the desk has refused a sender who may not ask
		c.Finding.Displaces = p.displaces(t, caller.Party)
		err = p.journal.Keep(journal.Kept{Ask: t.ID, From: caller.Party, Sent: t.Message.Sent, Text: c.Text, Attachments: c.Attachments})
	}
	return c, reply, err
}

// displaces reports whether a thread's message takes the place of one that the word would have started.
func (p *peer) displaces(t *thread, who run.Party) bool {
	last, err := p.journal.LastKept(who, t.Message.Sent)
	return err == nil && last.Ask != t.ID && !last.Taken && t.Message.Sent.Sub(last.Sent) <= desk.KeptFor
}

// startKept carries out the word "run".
func (p *peer) startKept(ctx context.Context, t *thread, caller desk.Caller, word desk.Command) (desk.Command, desk.Reply, error) {
	k, err := p.keptFor(t, caller.Party)
	if err == nil {
		word.Finding.Kind, word.Run = p.obstacle(t, caller, k)
		word.Finding.Guessed = false
		word.Finding.Title = ask.Doubt(k.Text, desk.Finding{}).Finding.Title
	} else if !errors.Is(err, journal.ErrNotFound) {
		return word, desk.Reply{}, err
	}
	if word.Finding.Kind != "" {
		reply, err := p.desk.Do(ctx, caller, word)
		return word, reply, err
	}

	c := ask.ReadRequest(k.Text, word.Options)
	c.Given, c.Attachments = word.Given, slices.Concat(k.Attachments, word.Attachments)
	if k.Word != t.ID || !k.Taken { // else a crash came between the taking and the reply
		if err := p.claim(t, c, &k); err != nil {
			return c, desk.Reply{}, err
		}
	}
	reply, err := p.desk.Do(ctx, caller, c)
	if err != nil {
		k.Taken = false
		p.warn(p.journal.SaveKept(k), "cannot give a kept message back", "ask", k.Ask)
	}
	for _, v := range reply.Runs { // its sender may know the runs by either ask
		p.warn(p.journal.AddCommand(k.Ask+"/"+v.ID, v.ID), "cannot name a run by its kept message", "ask", k.Ask)
	}
	return c, reply, err
}

// keptFor returns the message that a word is meant for.
func (p *peer) keptFor(t *thread, who run.Party) (journal.Kept, error) {
	switch k, err := p.journal.KeptAs(who, t.ID); {
	case !errors.Is(err, journal.ErrNotFound): // it had chosen before a crash
		return k, err
	case t.Message.ReplyTo != "":
		return p.journal.KeptAs(who, t.Message.ReplyTo)
	}
	return p.journal.LastKept(who, t.Message.Sent)
}

// obstacle returns why a word does not start k, and the run that this concerns. "" lets it start.
func (p *peer) obstacle(t *thread, caller desk.Caller, k journal.Kept) (desk.FindingKind, string) {
	if k.Word == t.ID {
		return "", ""
	}
	if k.Taken {
		// A run that is refused at its launch has built nothing.
		if r, err := p.desk.Find(caller, k.Word); err != nil || !r.End.Refused {
			return desk.Repeated, r.ID
		}
	}
	if t.Message.ReplyTo != "" {
		return "", ""
	}
	if t.Message.Sent.Sub(k.Sent) > desk.KeptFor {
		return desk.Lapsed, ""
	}
	// No gate takes "run" for an answer, but a driver's question takes anything.
	for _, r := range p.waitingFor(caller) {
		if r.Wait.Gate == "" && r.Wait.Since.After(k.Sent) {
			return desk.Contested, r.ID
		}
	}
	return "", ""
}

// claim marks k as started by a thread's word, unless c, its start, is to be refused.
func (p *peer) claim(t *thread, c desk.Command, k *journal.Kept) error {
	if t.Message.Sent.Sub(k.Sent) > desk.KeptFor { // the daemon deletes its files after a day or a week
		for _, path := range k.Attachments {
			if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
				return refusal.New("the mesh no longer has the attachment %s", filepath.Base(path)).Then("Send the request again with it, after `run:`.")
			}
		}
	}
	if t.Message.Kind == repowire.Broadcast && c.Verb == desk.Start {
		if err := p.ration(c, t.Message.Sent); err != nil {
			return err
		}
	}
	k.Word, k.Taken = t.ID, true
	return p.journal.SaveKept(*k)
}
