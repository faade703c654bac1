package sim

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"

	"feature-factory/mesh/repowire"
)

// Call sends in as JSON to any daemon and decodes the answer into out; either may
// be nil, and a *[]byte takes the answer as it is. A refusal is a *StatusError.
func Call(ctx context.Context, ep repowire.Endpoint, method, path string, in, out any) error {
	var body bytes.Buffer
	if in != nil {
		if err := json.NewEncoder(&body).Encode(in); err != nil {
			return err
		}
	}
	req, err := http.NewRequestWithContext(ctx, method, ep.URL+path, &body)
	if err != nil {
		return err
	}
	req.Close = true // Nothing is left to go stale over a restart.
	req.Header.Set("Content-Type", "application/json")
	if ep.Token != "" {
		req.Header.Set("Authorization", "Bearer "+ep.Token)
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	if err == nil && resp.StatusCode/100 != 2 {
		err = &StatusError{resp.StatusCode, string(answer)}
	}
	if raw, ok := out.(*[]byte); ok {
		*raw = answer
	} else if err == nil && out != nil {
		err = json.Unmarshal(answer, out)
	}
	if err != nil {
		return fmt.Errorf("%s %s: %w", method, path, err)
	}
	return nil
}

// Status returns the HTTP status behind a refusal, and 0 for any other error.
func Status(err error) int {
	if refusal, ok := errors.AsType[*StatusError](err); ok {
		return refusal.Status
	}
	return 0
}

func (a *Agent) post(ctx context.Context, path string, in, out any) error {
	return Call(ctx, a.ep, http.MethodPost, path, in, out)
}

// An AskOption adds to an ask.
type AskOption func(*Frame)

// ReplyTo makes an ask a reply to ask id, which closes that one.
func ReplyTo(id string) AskOption { return func(f *Frame) { f.ReplyTo = id } }

// Attach sends files with an ask.
func Attach(files ...repowire.Attachment) AskOption { return func(f *Frame) { f.Attachments = files } }

// Choices makes an ask a choice question.
func Choices(options ...repowire.Choice) AskOption {
	return func(f *Frame) { f.Question = &Question{Kind: "choice", Prompt: f.Text, Options: options} }
}

// Ask opens an ask and returns its correlation id.
func (a *Agent) Ask(ctx context.Context, to, text string, opts ...AskOption) (id string, err error) {
	in := Frame{From: a.ID(), To: to, Text: text}
	for _, opt := range opts {
		opt(&in)
	}
	var out Frame
	err = a.post(ctx, "/ask", in, &out)
	return out.ID, err
}

// Notify sends text to one peer.
func (a *Agent) Notify(ctx context.Context, to, text string) error {
	return a.post(ctx, "/notify", Frame{From: a.ID(), To: to, Text: text}, nil)
}

// Broadcast sends text to every peer in reach.
func (a *Agent) Broadcast(ctx context.Context, text string) error {
	return a.post(ctx, "/broadcast", Frame{From: a.ID(), Text: text}, nil)
}

// Ack closes ask id, with a reply unless text is empty.
func (a *Agent) Ack(ctx context.Context, id, text string) error {
	return a.post(ctx, "/ack", response{ID: id, From: a.ID(), Message: text}, nil)
}

// Answer picks an option of the choice question id.
func (a *Agent) Answer(ctx context.Context, id, option string) error {
	return a.post(ctx, "/answer", response{ID: id, From: a.ID(), Option: option}, nil)
}

// Delegate hands ask id, which the agent holds, on to another peer. Only the
// current daemon can.
func (a *Agent) Delegate(ctx context.Context, id, to, note string) error {
	return a.post(ctx, "/asks/"+id+"/delegate", delegation{From: a.ID(), To: to, Note: note}, nil)
}

// Wait blocks until the agent's ask id is resolved. Its reply is then not pushed.
func (a *Agent) Wait(ctx context.Context, id string) (repowire.Reply, error) {
	for {
		if reply, resolved, err := a.wait(ctx, id, 20); resolved || err != nil {
			return reply, err
		}
	}
}

// Poll is a Wait that gives up at once. It too stops the reply from being pushed.
func (a *Agent) Poll(ctx context.Context, id string) (reply repowire.Reply, resolved bool, err error) {
	return a.wait(ctx, id, 0.01)
}

func (a *Agent) wait(ctx context.Context, id string, seconds float64) (repowire.Reply, bool, error) {
	var out waitAnswer
	err := a.post(ctx, "/asks/"+id+"/wait", waitRequest{a.ID(), seconds}, &out)
	return out.Reply, out.Status == "resolved", err
}
