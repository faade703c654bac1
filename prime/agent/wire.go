package agent

import (
	"encoding/json"
	"errors"
)

type envelope struct {
	Type     string   `json:"type"`
	ID       string   `json:"id"`
	Protocol protocol `json:"protocol"`
	ClientID string   `json:"clientId"`
	Command  command  `json:"command"`
}

type protocol struct {
	Name    string `json:"name"`
	Version int    `json:"version"`
}

type command struct {
	Type    string `json:"type"`
	ID      string `json:"id"`
	Session string `json:"activeSessionId,omitempty"`
	*creation
	*prompt
}

type creation struct {
	Lifecycle string            `json:"lifecycle"`
	Name      string            `json:"name,omitempty"`
	File      string            `json:"sessionPath,omitempty"`
	Config    agentConfig       `json:"config"`
	Env       map[string]string `json:"launchEnv,omitempty"`
}

type agentConfig struct {
	Dir        string     `json:"cwd"`
	Provider   string     `json:"provider,omitempty"`
	Model      string     `json:"model,omitempty"`
	Thinking   string     `json:"thinking,omitempty"`
	Skills     []string   `json:"skills,omitempty"`
	Autonomous autonomous `json:"autonomous"`
}

type autonomous struct {
	Enabled       bool  `json:"enabled"`
	Turns         int   `json:"maxTurns"`
	Continuations int   `json:"maxContinuations"`
	Tokens        int   `json:"maxTokens"`
	Milliseconds  int64 `json:"timeoutMs"`
	Gates         gates `json:"gates"`
}

type gates struct {
	Commands []string `json:"commands"`
}

type prompt struct {
	Message  string `json:"message"`
	WhenBusy string `json:"streamingBehavior,omitempty"`
}

type response struct {
	Type string `json:"type"`
	ID   string `json:"id"`
	// Success is a pointer because its absence must not read as a refusal.
	Success *bool           `json:"success"`
	Error   string          `json:"error"`
	Data    json.RawMessage `json:"data"`
}

// A summary describes a session: the answer to create and get_state, and a row
// of list.
type summary struct {
	ID          string `json:"id"`
	ActiveID    string `json:"activeSessionId"`
	SessionID   string `json:"sessionId"`
	Lifecycle   string `json:"lifecycle"`
	WorkerState string `json:"workerState"`
	WorkerPID   int    `json:"workerPid"`
	Model       model  `json:"model"`
	Active      bool   `json:"isSessionActive"`
	Streaming   bool   `json:"isStreaming"`
	Compacting  bool   `json:"isCompacting"`
	QuotaParked bool   `json:"isQuotaParked"`
	Children    bool   `json:"hasRunningRlmChildren"` // Prime 0.8 sets this one.
	Subagents   bool   `json:"hasRunningSubagents"`   // Prime 0.10 sets this one.
	Actions     struct {
		Queued int `json:"queuedCount"`
	} `json:"sessionActions"`
}

type model struct {
	Provider string `json:"provider"`
	ID       string `json:"id"`
	Cost     struct {
		Input  float64 `json:"input"`
		Output float64 `json:"output"`
	} `json:"cost"`
}

func (m model) String() string {
	if m.Provider == "" {
		return m.ID
	}
	return m.Provider + "/" + m.ID
}

// spend is what one message, or a whole session, has used.
type spend struct {
	Input      int `json:"input"`
	Output     int `json:"output"`
	CacheWrite int `json:"cacheWrite"`
	Cost       struct {
		Total float64 `json:"total"`
	} `json:"cost"`
}

// tokens counts as Prime's own budget does: cache reads are free.
func (s spend) tokens() int { return s.Input + s.Output + s.CacheWrite }

// unpriced returns the tokens if Prime reports no price for them, as for a subscription or a custom model.
func (s spend) unpriced() int {
	if s.Cost.Total > 0 {
		return 0
	}
	return s.tokens()
}

// A contextTree is what a session and each of its children have used.
type contextTree struct {
	Own      spend         `json:"ownUsage"`
	Total    spend         `json:"totalUsage"`
	Children []contextTree `json:"children"`
}

// unpriced returns the tokens of the sessions in the tree that have cost nothing.
func (t contextTree) unpriced() int {
	if t.Total.Cost.Total == 0 {
		return t.Total.tokens()
	}
	tokens := t.Own.unpriced()
	for _, child := range t.Children {
		tokens += child.unpriced()
	}
	return tokens
}

// decode reports whether data is JSON, and fills in the fields of v that fit.
// One field that has changed type should not cost us the rest of a record.
func decode(data []byte, v any) bool {
	err := json.Unmarshal(data, v)
	_, misfit := errors.AsType[*json.UnmarshalTypeError](err)
	return err == nil || misfit
}
