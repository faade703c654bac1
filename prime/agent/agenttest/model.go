package agenttest

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
)

// A Model answers Prime's calls, in OpenAI's chat completions protocol. ctx is
// done when Prime hangs up.
type Model func(ctx context.Context, call Call) Reply

// A Call is one request to the model.
type Call struct {
	Messages []Message  `json:"messages"`
	Tools    []struct{} `json:"tools"` // There are none when Prime asks for itself and not for a session.
}

// A Message is one entry of the conversation that Prime sends with each call.
type Message struct {
	Role string `json:"role"` // It is system, user, assistant or tool.
	Text Text   `json:"content"`
}

// Text is a message's content, which comes as a string or as parts.
type Text string

// UnmarshalJSON implements [json.Unmarshaler].
func (t *Text) UnmarshalJSON(data []byte) error {
	var parts []struct{ Text Text }
	if json.Unmarshal(data, &parts) != nil {
		return json.Unmarshal(data, (*string)(t))
	}
	for _, part := range parts {
		*t += part.Text
	}
	return nil
}

// A Reply is one of: words that end the turn, Python for Prime's tool to run,
// the name of another tool to call with no arguments, or the HTTP status of a failure.
type Reply struct {
	Words  string
	Python string
	Tool   string
	Status int
}

func (m Model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var call Call
	if err := json.NewDecoder(r.Body).Decode(&call); err != nil || len(call.Messages) == 0 {
		http.Error(w, fmt.Sprint("not a chat completion: ", err), http.StatusBadRequest)
		return
	}
	reply := Reply{Status: http.StatusUnauthorized}
	if r.Header.Get("Authorization") != "Bearer "+ExpiredKey {
		reply = m(r.Context(), call)
	}
	if reply.Status != 0 {
		http.Error(w, fmt.Sprintf(`{"error":{"message":%q}}`, http.StatusText(reply.Status)), reply.Status)
		return
	}
	var choice object
	switch {
	case reply.Python != "":
		choice = toolCall("ipython", object{"code": reply.Python})
	case reply.Tool != "":
		choice = toolCall(reply.Tool, object{})
	default:
		choice = object{"delta": object{"content": reply.Words}, "finish_reason": "stop"}
	}
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, "data: %s\n\ndata: [DONE]\n\n",
		encode(object{"choices": []object{choice}, "usage": object{"prompt_tokens": 1000, "completion_tokens": 50}}))
}

func toolCall(name string, arguments object) object {
	tool := object{"name": name, "arguments": encode(arguments)}
	calls := []object{{"index": 0, "id": rand.Text(), "type": "function", "function": tool}}
	return object{"delta": object{"tool_calls": calls}, "finish_reason": "tool_calls"}
}

func encode(o object) string {
	data, _ := json.Marshal(o) // Strings and numbers always encode.
	return string(data)
}
