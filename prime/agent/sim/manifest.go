package sim

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"time"
)

// A manifest is run.json.
type manifest struct {
	Version     int             `json:"version"`
	RunID       string          `json:"run_id"`
	IssueKey    *string         `json:"issue_key"`
	Branch      string          `json:"branch"`
	Worktree    string          `json:"worktree"`
	PRBase      string          `json:"pr_base"`
	CreatedAt   string          `json:"created_at"`
	UpdatedAt   string          `json:"updated_at"`
	Status      string          `json:"status"`
	Mode        string          `json:"mode"`
	MaxParallel int             `json:"max_parallel_slices"`
	MaxRetries  int             `json:"max_retries"`
	Gates       map[string]gate `json:"gates"`
	Steps       []agentStep     `json:"steps"`
	Slices      []slice         `json:"slices"`
	Validator   object          `json:"validator"`
	Result      *result         `json:"terminal_result"`
	PRURL       *string         `json:"pr_url"`
	PRDraft     bool            `json:"pr_draft"`
}

type gate struct {
	Status   string  `json:"status"`
	At       *string `json:"at"`
	Artifact string  `json:"artifact"`
}

type agentStep struct {
	Agent    string `json:"agent"`
	Status   string `json:"status"`
	Attempts int    `json:"attempts"`
}

type slice struct {
	ID          string   `json:"id"`
	Status      string   `json:"status"`
	Attempts    int      `json:"attempts"`
	ReviewRef   *string  `json:"review_ref"`
	Stack       string   `json:"stack"`
	DependsOn   []string `json:"depends_on"`
	Paths       []string `json:"paths"`
	TestPlan    []string `json:"test_plan"`
	BaseRef     string   `json:"base_ref,omitempty"`
	MergeCommit *string  `json:"merge_commit"`
}

type result struct {
	Status string `json:"status"`
	Reason string `json:"reason"`
}

// A sessionLock is factory.lock.
type sessionLock struct {
	Session     string  `json:"session"`
	RunID       string  `json:"run_id"`
	Branch      *string `json:"branch"`
	ClaimedAt   string  `json:"claimed_at"`
	HeartbeatAt string  `json:"heartbeat_at"`
}

// load reads the live run, or else the archived one.
func (t *task) load() (*manifest, error) {
	if t.refusal != nil {
		return nil, t.refusal
	}
	run := new(manifest)
	err := readJSON(t.path("run.json"), run)
	if errors.Is(err, fs.ErrNotExist) {
		err = readJSON(filepath.Join(t.archive(), "run.json"), run)
	}
	if err == nil && run.Version != 1 {
		err = errors.New("run: unknown version")
	}
	return run, err
}

// abandoned reports whether a driver claimed the run and then let go of it.
func (t *task) abandoned(run *manifest) bool {
	return run.UpdatedAt != run.CreatedAt && !exists(t.path("factory.lock"))
}

func (m *manifest) final() bool {
	return m.Status != "running" && m.Status != "needs-human" || m.gateAt("stop") != ""
}

// gateAt names the gate with this status, if there is one.
func (m *manifest) gateAt(status string) string {
	for name, g := range m.Gates {
		if g.Status == status {
			return name
		}
	}
	return ""
}

// inHand returns the first slice that is not merged, if there is one.
func (m *manifest) inHand() *slice {
	if i := slices.IndexFunc(m.Slices, func(s slice) bool { return s.Status != "merged" }); i >= 0 {
		return &m.Slices[i]
	}
	return nil
}

// touch moves updated_at on, even if the last write was in this millisecond.
func (m *manifest) touch() {
	for stamp(time.Now()) == m.UpdatedAt {
		time.Sleep(200 * time.Microsecond)
	}
	m.UpdatedAt = stamp(time.Now())
}
