package repowire

import (
	"context"
	"net/http"
)

// Ack closes ask id with text as its reply. With no text the asker is told
// nothing. Success does not mean that the reply was seen: [Client.AckStatus] says whether it was.
//
// It returns ErrNotFound if the daemon has forgotten the ask, ErrClosed if
// something else closed it, and ErrMoved or ErrQueued as they describe.
func (c *Client) Ack(ctx context.Context, id, text string) error {
	s := c.session.Load()
	type reply struct {
		ID      string `json:"correlation_id"`
		From    string `json:"from_peer"`
		Message string `json:"message,omitempty"`
		Text    string `json:"text,omitempty"`
		Outcome string `json:"outcome,omitempty"`
	}
	err := s.post(ctx, "/ack", reply{ID: id, From: s.id, Message: text}, nil)
	if hasStatus(err, http.StatusUnprocessableEntity, "option") {
		// A choice question takes text only from an answer that chooses nothing.
		err = s.post(ctx, "/answer", reply{ID: id, From: s.id, Text: text, Outcome: "acknowledged"}, nil)
	}
	if err == nil && text != "" {
		s.replied.add(id)
	}
	return err
}
