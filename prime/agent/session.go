package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
)

// SessionConfig describes a session to create or reopen.
type SessionConfig struct {
	// Name must differ from that of every other session, saved ones included.
	Name string
	// File is the session file. An existing one is reopened with its history,
	// and one that is already live gives that same session.
	File string
	// Dir is the session's working directory.
	Dir string
	// Model is "provider/id", or empty for Prime's default. Prime accepts any
	// name, so compare [Session.Model] with it.
	Model string
	// Thinking is a thinking level, or empty for Prime's default.
	Thinking string
	// Skills are paths of skills, which win over installed ones.
	Skills []string
	// Env is laid over the daemon's environment.
	Env    []string
	Limits Limits
	// Interactive turns Prime's autonomous mode off.
	Interactive bool
}

// Limits is a session's budget. Prime checks it only when the model stops, so
// it caps nothing, and replaces a zero with a small default.
type Limits struct {
	Turns, Continuations, Tokens int
	Time                         time.Duration
}

// Session is the state of a live session.
type Session struct {
	// ActiveID names the session in commands, and changes when it is reopened.
	ActiveID string
	// ID stays with the session file.
	ID string
	// Model is "provider/id".
	Model string
	// Busy is set while the session itself works, compacts or has input queued.
	Busy bool
	// Children is set while any of its subagents works.
	Children bool
	// Commands are the ids of the shell commands that it has left running in the background. Prime wakes it when one
	// ends. They are known only while it is not Busy, and Prime 0.8 never reports them.
	Commands []string
	// QuotaParked is set while it waits for a provider's quota, and will wake itself.
	QuotaParked bool
	WorkerPID   int
}

// Usage is what a session has spent, across compactions and reopenings.
type Usage struct {
	// Tokens is the session's own input, output and cache writes.
	Tokens int
	// TotalTokens and Cost (in USD) include its children.
	TotalTokens int
	Cost        float64
	// Unpriced is how many of TotalTokens have no price, and so are not in Cost.
	Unpriced int
}

// Create starts an idle session that outlives this connection. Prime will never
// prompt it to continue: that is left to the caller.
func (c *Client) Create(ctx context.Context, cfg SessionConfig) (Session, error) {
	if err := checkDir(cfg.Dir); err != nil {
		return Session{}, err
	}
	provider, id, ok := strings.Cut(cfg.Model, "/")
	if !ok {
		provider = ""
		id = cfg.Model
	}
	env := make(map[string]string, len(cfg.Env))
	for _, entry := range cfg.Env {
		if key, value, ok := strings.Cut(entry, "="); ok {
			env[key] = value
		}
	}
	return c.session(ctx, actionLimit, command{Type: "create", creation: &creation{
		Lifecycle: "resident",
		Name:      cfg.Name,
		File:      cfg.File,
		Env:       env,
		Config: agentConfig{
			Dir:      cfg.Dir,
			Provider: provider,
			Model:    id,
			Thinking: cfg.Thinking,
			Skills:   cfg.Skills,
			Autonomous: autonomous{
				Enabled:       !cfg.Interactive,
				Turns:         cfg.Limits.Turns,
				Continuations: cfg.Limits.Continuations,
				Tokens:        cfg.Limits.Tokens,
				Milliseconds:  cfg.Limits.Time.Milliseconds(),
				// Prime continues a session only while a gate fails.
				Gates: gates{Commands: []string{"true"}},
			},
		},
	}})
}

// State returns a session's state, or [ErrUnknownSession], [ErrWorkerRecovering]
// or [ErrWorkerFailed]. Unlike a prompt, it never revives a stopped session.
func (c *Client) State(ctx context.Context, activeID string) (Session, error) {
	s, err := c.session(ctx, queryLimit, command{Type: "get_state", Session: activeID})
	if err == nil && !s.Busy {
		s.Commands, err = c.RunningCommands(ctx, activeID)
	}
	return s, err
}

// RunningCommands returns the ids of a session's running shell commands, or none if this Prime does not report them.
func (c *Client) RunningCommands(ctx context.Context, activeID string) (ids []string, err error) {
	if !slices.Contains(c.Hello.Capabilities, "kernel_bash_activity") {
		return nil, nil
	}
	var data struct {
		Activities []struct {
			ID     string `json:"id"`
			Status string `json:"status"`
		} `json:"activities"`
	}
	err = c.call(ctx, queryLimit, command{Type: "list_kernel_bash", Session: activeID}, &data)
	if _, refused := errors.AsType[refusal](err); refused {
		return nil, nil // A session without a working kernel has no command that could wake it.
	}
	for _, row := range data.Activities {
		if row.Status == "running" {
			ids = append(ids, row.ID)
		}
	}
	return ids, err
}

// session runs a command that is answered with a summary.
func (c *Client) session(ctx context.Context, limit time.Duration, cmd command) (Session, error) {
	var s summary
	if err := c.call(ctx, limit, cmd, &s); err != nil {
		return Session{}, err
	}
	// Without a ready worker the other fields are stale.
	switch {
	case s.WorkerState == "failed", s.Lifecycle == "failed":
		return Session{}, ErrWorkerFailed
	case s.WorkerState != "" && s.WorkerState != "ready", s.Lifecycle == "recovering":
		return Session{}, ErrWorkerRecovering
	case s.ActiveID == "" && s.ID == "":
		return Session{}, fmt.Errorf("%s: the answer names no session", cmd.Type)
	}
	return Session{
		ActiveID:    cmp.Or(s.ActiveID, s.ID),
		ID:          s.SessionID,
		Model:       s.Model.String(),
		Busy:        s.Active || s.Streaming || s.Compacting || s.Actions.Queued > 0,
		Children:    s.Children || s.Subagents,
		QuotaParked: s.QuotaParked,
		WorkerPID:   s.WorkerPID,
	}, nil
}

// Skill returns the file to which the session would expand "/skill:name", if it has
// that skill. Prime hands a missing skill's command to the model as plain text.
func (c *Client) Skill(ctx context.Context, activeID, name string) (path string, found bool, err error) {
	var data struct {
		Commands []struct {
			Name   string `json:"name"`
			Source struct {
				Path string `json:"path"`
			} `json:"sourceInfo"`
		} `json:"commands"`
	}
	err = c.call(ctx, queryLimit, command{Type: "get_commands", Session: activeID}, &data)
	for _, slash := range data.Commands {
		if slash.Name == "skill:"+name {
			return slash.Source.Path, true, err
		}
	}
	return "", false, err
}

// Models returns the models that have credentials, each as "provider/id".
func (c *Client) Models(ctx context.Context, activeID string) ([]string, error) {
	return c.models(ctx, activeID, func(model) bool { return true })
}

// UnpricedModels returns those of [Client.Models] whose calls Prime counts as free.
func (c *Client) UnpricedModels(ctx context.Context, activeID string) ([]string, error) {
	return c.models(ctx, activeID, func(m model) bool { return m.Cost.Input == 0 && m.Cost.Output == 0 })
}

func (c *Client) models(ctx context.Context, activeID string, wanted func(model) bool) ([]string, error) {
	var data struct {
		Models []model `json:"models"`
	}
	if err := c.call(ctx, queryLimit, command{Type: "get_available_models", Session: activeID}, &data); err != nil {
		return nil, err
	}
	var names []string
	for _, m := range data.Models {
		if wanted(m) {
			names = append(names, m.String())
		}
	}
	return names, nil
}

// Prompt gives text to a session: it starts an idle one, and steers
// a busy one at its next turn. Prime takes a leading slash as a command, such as
// "/skill:name", so other people's text must not come first. A skill that is
// named anywhere else in the text is escaped, and so reaches the model as words.
//
// After [ErrUnconfirmed] the prompt may have run. After any other error it has not.
func (c *Client) Prompt(ctx context.Context, activeID, text string) error {
	message := &prompt{Message: outgoing(text), WhenBusy: "steer"}
	return c.call(ctx, actionLimit, command{Type: "prompt", Session: activeID, prompt: message}, nil)
}

// Steer is [Client.Prompt] for a session that has been aborted. Prime 0.10 accepts
// a prompt while the aborted turn winds down, and then never runs it.
func (c *Client) Steer(ctx context.Context, activeID, text string) error {
	return c.call(ctx, actionLimit, command{Type: "steer", Session: activeID, prompt: &prompt{Message: outgoing(text)}}, nil)
}

// Abort ends the session's turn and its running tool. Its children and its background
// commands carry on. Follow it with [Client.Steer].
func (c *Client) Abort(ctx context.Context, activeID string) error {
	return c.call(ctx, actionLimit, command{Type: "abort", Session: activeID}, nil)
}

// Usage returns what the session has spent.
func (c *Client) Usage(ctx context.Context, activeID string) (Usage, error) {
	// get_session_stats would not do, since every compaction resets it.
	var tree contextTree
	if err := c.call(ctx, queryLimit, command{Type: "get_context_tree", Session: activeID}, &tree); err != nil {
		return Usage{}, err
	}
	return Usage{
		Tokens: tree.Own.tokens(), TotalTokens: tree.Total.tokens(), Cost: tree.Total.Cost.Total, Unpriced: tree.unpriced(),
	}, nil
}

// Replies returns how many assistant messages a session has had since it was last
// compacted, providers' errors included. Prefer its file, while that can be written.
func (c *Client) Replies(ctx context.Context, activeID string) (int, error) {
	var stats struct {
		Replies int `json:"assistantMessages"`
	}
	err := c.call(ctx, queryLimit, command{Type: "get_session_stats", Session: activeID}, &stats)
	return stats.Replies, err
}

// Kill stops a session and archives its file, and succeeds if it is already
// gone. What its tools left in the background lives on: see [EndMarked].
func (c *Client) Kill(ctx context.Context, activeID string) error {
	err := c.call(ctx, actionLimit, command{Type: "kill", Session: activeID}, nil)
	if errors.Is(err, ErrUnknownSession) {
		return nil
	}
	if _, refused := errors.AsType[refusal](err); !refused {
		return err
	}
	// Killing a crashed worker's session reports failure, yet removes it.
	var data struct {
		Sessions []summary `json:"sessions"`
	}
	listErr := c.call(ctx, queryLimit, command{Type: "list"}, &data)
	listed := slices.ContainsFunc(data.Sessions, func(s summary) bool { return cmp.Or(s.ActiveID, s.ID) == activeID })
	if listErr != nil || listed {
		return errors.Join(err, listErr)
	}
	return nil
}

// Shutdown tells this daemon, and no other, to stop with its sessions. It closes
// the client whatever the answer, since a daemon lingers while one is connected.
func (c *Client) Shutdown(ctx context.Context) error {
	defer c.Close()
	err := c.call(ctx, actionLimit, command{Type: "shutdown"}, nil)
	if errors.Is(err, io.EOF) {
		return nil // The daemon has exited without an answer.
	}
	return err
}

// parseTime returns the zero time for anything but an RFC 3339 timestamp.
func parseTime(s string) time.Time {
	t, _ := time.Parse(time.RFC3339, s)
	return t
}
