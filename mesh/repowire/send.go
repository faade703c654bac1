package repowire

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"mime/multipart"
	"net/http"
	"time"

	"feature-factory/prime/util/sleep"
)

// waitSeconds is the length of one long poll, safely inside callTimeout.
const waitSeconds = 20

// An outbound is the body of /notify and /ask.
type outbound struct {
	From        string          `json:"from_peer"`
	To          string          `json:"to_peer"`
	Text        string          `json:"text"`
	Attachments []Attachment    `json:"attachments,omitempty"`
	Question    *choiceQuestion `json:"question,omitempty"`
}

type choiceQuestion struct {
	Kind    string   `json:"kind"`
	Prompt  string   `json:"prompt"`
	Options []Choice `json:"options"`
}

// Notify sends text to a peer, named by name or id, and reports whether the
// daemon queued it for later. It returns ErrNotFound or ErrAmbiguous as Lookup does.
func (c *Client) Notify(ctx context.Context, to, text string) (queued bool, err error) {
	s := c.session.Load()
	var out struct {
		Queued bool `json:"queued"`
		Hook   struct {
			Status string `json:"status"`
		} `json:"hook_delivery"`
	}
	if err := s.post(ctx, "/notify", outbound{From: s.id, To: to, Text: text}, &out); err != nil {
		return false, err
	}
	// The daemon says "delivered" even when the receiver said otherwise.
	if !out.Queued && (out.Hook.Status == "failed" || out.Hook.Status == "rejected") {
		return false, fmt.Errorf("notify %s: its receipt says %s", to, out.Hook.Status)
	}
	return out.Queued, nil
}

// A Question is an ask of ours.
type Question struct {
	To, Text    string
	Choices     []Choice // Without any, it is a plain ask.
	Attachments []Attachment
}

// A Choice is one answer on offer.
type Choice struct {
	ID    string `json:"id"`
	Title string `json:"title"`
}

// Ask puts a question to a peer and returns the id to Wait on. An ask is never
// queued: it fails if the peer cannot be reached now.
func (c *Client) Ask(ctx context.Context, q Question) (id string, err error) {
	s := c.session.Load()
	in := outbound{From: s.id, To: q.To, Text: q.Text, Attachments: q.Attachments}
	if len(q.Choices) > 0 {
		in.Question = &choiceQuestion{Kind: "choice", Prompt: q.Text, Options: q.Choices}
	}
	var out struct {
		ID    string `json:"correlation_id"`
		Error string `json:"error"`
	}
	if err := s.post(ctx, "/ask", in, &out); err != nil {
		return "", err
	}
	if out.Error != "" || out.ID == "" {
		return "", fmt.Errorf("ask %s: %s", q.To, cmp.Or(out.Error, "the daemon gave no id"))
	}
	return out.ID, nil
}

// A Reply is how an ask of ours ended. A bare ack has neither Text nor Choice.
type Reply struct {
	Text   string `json:"reply"`
	Choice string `json:"option_id"`
	// Responder is whom we asked, or whom the ask was handed on to. The daemon does not check who answers.
	Responder string `json:"responder"`
	// Reason is how the ask was closed, such as ack, ack_with_msg, answered, reply_to or declined.
	Reason string `json:"close_reason"`
}

// Wait blocks until our ask id is resolved or ctx ends. Unlike other calls it
// outlasts a daemon that is away, since the ask may too. It returns ErrNotFound
// when the daemon has forgotten the ask or no longer takes us for its asker.
func (c *Client) Wait(ctx context.Context, id string) (Reply, error) {
	for {
		reply, resolved, err := c.poll(ctx, id)
		switch {
		case resolved:
			return reply, nil
		case hasStatus(err, http.StatusForbidden, ""):
			return Reply{}, fmt.Errorf("%w: %w", ErrNotFound, err)
		case err != nil && !errors.Is(err, ErrAway):
			return Reply{}, err
		}
		if err := sleep.For(ctx, 250*time.Millisecond); err != nil {
			return Reply{}, err
		}
	}
}

func (c *Client) poll(ctx context.Context, id string) (reply Reply, resolved bool, err error) {
	s := c.session.Load()
	in := struct {
		PeerID  string `json:"peer_id"`
		Timeout int    `json:"timeout_seconds"`
	}{s.id, waitSeconds}
	var out struct {
		Reply
		Status  string `json:"status"`
		Message string `json:"message"`
	}
	err = s.post(ctx, "/asks/"+segment(id)+"/wait", in, &out)
	out.Text = cmp.Or(out.Text, out.Message) // The message is a note beside a choice.
	return out.Reply, err == nil && out.Status == "resolved", err
}

// Upload stores a file of up to 10 MiB with the daemon, to be attached to a Question.
func (c *Client) Upload(ctx context.Context, filename string, content []byte) (Attachment, error) {
	s := c.session.Load()
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	part, err := form.CreateFormFile("file", filename)
	if err == nil {
		_, err = part.Write(content)
	}
	if err := errors.Join(err, form.Close()); err != nil {
		return Attachment{}, fmt.Errorf("upload %s: %w", filename, err)
	}
	var stored Attachment
	err = s.send(ctx, http.MethodPost, "/attachments", form.FormDataContentType(), body.Bytes(), &stored, maxText)
	return stored, err
}
