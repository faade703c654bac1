package repowire

import (
	"context"
	"net/http"
	"net/url"
	"slices"
)

// Ack closes ask id with text as its reply. With no text the asker is told
// nothing. Success does not mean that the reply was seen: AckFate tells.
//
// It returns ErrNotFound if the daemon has forgotten the ask, ErrClosed if
// something else closed it, and ErrMoved or ErrQueued as they describe.
func (c *Client) Ack(ctx context.Context, id, text string) error {
	s, err := c.joined()
	if err != nil {
		return err
	}
	type reply struct {
		ID      string `json:"correlation_id"`
		From    string `json:"from_peer"`
		Message string `json:"message,omitempty"`
		Text    string `json:"text,omitempty"`
		Outcome string `json:"outcome,omitempty"`
	}
	err = s.post(ctx, "/ack", reply{ID: id, From: s.id, Message: text}, nil)
	if refused(err, http.StatusUnprocessableEntity, "option") {
		// A choice question takes text only from an answer that chooses nothing.
		err = s.post(ctx, "/answer", reply{ID: id, From: s.id, Text: text, Outcome: "acknowledged"}, nil)
	}
	if err == nil && text != "" {
		s.replied.add(id)
	}
	return err
}

// Pending lists the asks that wait for our ack, oldest first, without their
// attachments. 0.17 lists only the newest ten, so absence proves nothing.
func (c *Client) Pending(ctx context.Context) ([]Message, error) {
	s, err := c.joined()
	if err != nil {
		return nil, err
	}
	return s.pending(ctx)
}

func (s *session) pending(ctx context.Context) ([]Message, error) {
	var list struct {
		Asks []inbound `json:"asks"`
	}
	if err := s.get(ctx, "/asks/pending?peer_id="+url.QueryEscape(s.id), &list); err != nil {
		return nil, err
	}
	var asks []Message
	for _, in := range slices.Backward(list.Asks) {
		in.Type = string(Ask)
		m, err := s.open(ctx, in)
		if err != nil {
			return nil, err
		}
		asks = append(asks, m)
	}
	return asks, nil
}
