package sim

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"

	"feature-factory/mesh/repowire"
)

// A response is the body of /ack, /answer and /decline.
type response struct {
	ID      string `json:"correlation_id"`
	From    string `json:"from_peer,omitempty"`
	Message string `json:"message,omitempty"`
	Text    string `json:"text,omitempty"`
	Option  string `json:"option_id,omitempty"`
	Outcome string `json:"outcome,omitempty"`
	Reason  string `json:"reason,omitempty"`
}

// claim finds an ask that from may close. Anyone may, except the peers that it has been moved from.
func (d *Daemon) claim(id, from string) (*ask, error) {
	a, err := d.findAsk(id)
	if err != nil {
		return nil, err
	}
	if by := d.sender(from).ID; by != a.to.ID && slices.Contains(a.former, by) {
		return nil, refuse(http.StatusConflict, "ask_delegated: %s is now with %s", id, a.to.Name)
	}
	if !a.isOpen() {
		return nil, refuse(http.StatusGone, "Ask %s is already closed", id)
	}
	return a, nil
}

// resolve closes a, and pushes notice to the asker unless that has waited or left.
func (d *Daemon) resolve(ctx context.Context, a *ask, by repowire.Peer, reply repowire.Reply, notice string) {
	a.close(reply)
	delivered := notice != "" && a.waited
	if asker := d.byID(a.from.ID); notice != "" && !a.waited && asker != nil {
		_, queued := d.notify(ctx, by, asker, Frame{Text: notice, answers: a.ID})
		delivered = !queued
	}
	d.log("ack", object{"correlation_id": a.ID, "to_peer_id": a.from.ID, "delivered": delivered, "has_message": notice != ""})
}

func (a *ask) notice(text string) string {
	if text == "" {
		return ""
	}
	return fmt.Sprintf("[ack #%s from @%s] %s", a.ID, a.to.Name, text)
}

func (d *Daemon) ack(r *http.Request, in response) (any, error) {
	if a, err := d.findAsk(in.ID); err == nil && !a.isOpen() && in.Message == "" {
		return done(nil)
	}
	a, err := d.claim(in.ID, in.From)
	if err != nil {
		return nil, err
	}
	reason := "ack_with_msg"
	outcome := "answered"
	if in.Message == "" {
		reason = "ack"
		outcome = "acknowledged"
	}
	if a.Question != nil {
		return d.answer(r, response{ID: in.ID, From: in.From, Text: in.Message, Outcome: outcome})
	}
	d.resolve(r.Context(), a, a.to.Peer, repowire.Reply{Text: in.Message, Reason: reason}, a.notice(in.Message))
	return done(nil)
}

func (d *Daemon) answer(r *http.Request, in response) (any, error) {
	a, err := d.claim(in.ID, in.From)
	if err != nil {
		return nil, err
	}
	if a.Question == nil {
		return nil, refuse(http.StatusUnprocessableEntity, "Ask %s is not a structured question; use /ack.", a.ID)
	}
	text := in.Text
	if i := slices.IndexFunc(a.Question.Options, func(c repowire.Choice) bool { return c.ID == in.Option }); i >= 0 {
		text = cmp.Or(text, a.Question.Options[i].Title)
	} else if a.Question.Kind == "choice" && cmp.Or(in.Outcome, "answered") == "answered" {
		return nil, refuse(http.StatusUnprocessableEntity, "choice question requires a known option_id")
	}
	d.resolve(r.Context(), a, a.to.Peer, repowire.Reply{Text: in.Text, Choice: in.Option, Reason: "answered"}, a.notice(text))
	return done(nil)
}

func (d *Daemon) decline(r *http.Request, in response) (any, error) {
	a, err := d.claim(in.ID, in.From)
	if err != nil {
		return nil, err
	}
	d.resolve(r.Context(), a, a.to.Peer, repowire.Reply{Text: "Declined: " + in.Reason, Reason: "declined"},
		fmt.Sprintf("[declined #%s from @%s] %s", a.ID, a.to.Name, in.Reason))
	return done(nil)
}
