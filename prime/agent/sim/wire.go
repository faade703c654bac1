package sim

import (
	"encoding/json"
	"fmt"
)

// These types are written from Prime's protocol and shared with no client,
// so that a client's mistake cannot hide by being made on both sides.

type protocol struct {
	Name    string `json:"name"`
	Version int    `json:"version"`
}

var spoken = protocol{"prime-agent.daemon", 7}

type envelope struct {
	Type     string   `json:"type"`
	ID       string   `json:"id"`
	Protocol protocol `json:"protocol"`
	ClientID string   `json:"clientId"`
	Command  command  `json:"command"`
}

// A command also travels from a supervisor to a worker, where two more types
// exist: "stop", and "watch", which is never answered.
type command struct {
	Type              string            `json:"type"`
	Session           string            `json:"activeSessionId"`
	Message           string            `json:"message"`
	StreamingBehavior string            `json:"streamingBehavior"`
	Name              string            `json:"name"`
	SessionPath       string            `json:"sessionPath"`
	Config            json.RawMessage   `json:"config"`
	LaunchEnv         map[string]string `json:"launchEnv"`
	PID               int               `json:"supervisorPid"`
}

// speaks reports whether the command carries a message for the model.
func (c command) speaks() bool { return c.Type == "prompt" || c.Type == "steer" }

type config struct {
	Cwd        string   `json:"cwd"`
	Provider   string   `json:"provider"`
	Model      string   `json:"model"`
	Thinking   string   `json:"thinking"`
	Skills     []string `json:"skills"`
	Autonomous struct {
		Enabled          bool  `json:"enabled"`
		MaxTurns         int   `json:"maxTurns"`
		MaxContinuations int   `json:"maxContinuations"`
		MaxTokens        int   `json:"maxTokens"`
		TimeoutMs        int64 `json:"timeoutMs"`
		Gates            struct {
			Commands []string `json:"commands"`
		} `json:"gates"`
	} `json:"autonomous"`
}

type response struct {
	ID        string          `json:"id,omitempty"`
	Type      string          `json:"type"`
	Command   string          `json:"command"`
	Success   bool            `json:"success"`
	Data      json.RawMessage `json:"data,omitempty"`
	Error     string          `json:"error,omitempty"`
	ErrorInfo object          `json:"errorInfo,omitempty"`
}

// object is a small wire message that is written in one place and never read.
type object = map[string]any

func success(data any) response { return response{Success: true, Data: jsonLine(data)} }

func failure(format string, args ...any) response {
	return response{Error: fmt.Sprintf(format, args...)}
}

type model struct {
	Provider string `json:"provider"`
	ID       string `json:"id"`
}

// An offer is a model as Prime lists it, with its price in dollars for a million tokens.
type offer struct {
	model
	Cost struct {
		Input  float64 `json:"input"`
		Output float64 `json:"output"`
	} `json:"cost"`
}

// models are those that Prime offers. The first is its default.
var models = []model{{"sim", "driver"}, {"sim", "specialist"}}

type summary struct {
	ID              string `json:"id"`
	ActiveSessionID string `json:"activeSessionId"`
	SessionID       string `json:"sessionId"`
	SessionFile     string `json:"sessionFile"`
	SessionName     string `json:"sessionName,omitempty"`
	Cwd             string `json:"cwd"`
	Lifecycle       string `json:"lifecycle"`
	Activity        string `json:"activity"`
	RuntimeKind     string `json:"runtimeKind"`
	RlmDepth        int    `json:"rlmDepth"`
	Model           model  `json:"model"`
	ThinkingLevel   string `json:"thinkingLevel"`
	IsSessionActive bool   `json:"isSessionActive"`
	IsStreaming     bool   `json:"isStreaming"`
	MessageCount    int    `json:"messageCount"`
	FirstMessage    string `json:"firstMessage,omitempty"`
	LastActivityAt  string `json:"lastActivityAt"`
	WorkerState     string `json:"workerState"`
	WorkerPID       int    `json:"workerPid"`
	SessionActions  struct {
		QueuedCount int `json:"queuedCount"`
	} `json:"sessionActions"`

	// Prime 0.8 sends the first of these, and 0.10 the other two.
	RlmChildren *bool `json:"hasRunningRlmChildren,omitempty"`
	Subagents   *bool `json:"hasRunningSubagents,omitempty"`
	QuotaParked *bool `json:"isQuotaParked,omitempty"`
}

// An activity is a row of list_kernel_bash.
type activity struct {
	ID      string `json:"id"`
	Command string `json:"command"`
	Status  string `json:"status"` // It is running or finished.
}

type usage struct {
	Input       int `json:"input"`
	Output      int `json:"output"`
	CacheRead   int `json:"cacheRead"`
	CacheWrite  int `json:"cacheWrite"`
	TotalTokens int `json:"totalTokens"`
	Cost        struct {
		Total float64 `json:"total"`
	} `json:"cost"`
}
