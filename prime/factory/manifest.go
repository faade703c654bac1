package factory

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"feature-factory/profiles"
)

// Status is the feature skill's own word for where a run stands.
type Status string

// These are the statuses. A run that is NeedsHuman is parked, as the feature skill calls it: it has
// stopped for a person, and can be resumed. The last three are final.
const (
	Running    Status = "running"
	NeedsHuman Status = "needs-human"
	Completed  Status = "completed"
	Partial    Status = "partial"
	Blocked    Status = "blocked"
)

// Final reports whether the feature skill will never work on the run again.
func (s Status) Final() bool { return s == Completed || s == Partial || s == Blocked }

// manifest is the part of run.json that matters here. The feature skill adds keys
// without raising the version, so unknown ones are ignored.
type manifest struct {
	Version    int             `json:"version"`
	Branch     string          `json:"branch"`
	CreatedAt  time.Time       `json:"created_at"`
	UpdatedAt  time.Time       `json:"updated_at"`
	Status     Status          `json:"status"`
	Mode       string          `json:"mode"`
	MaxRetries int             `json:"max_retries"`
	Gates      map[string]gate `json:"gates"`
	Steps      []step          `json:"steps"`
	Slices     []slice         `json:"slices"`
	Validator  validator       `json:"validator"`
	Result     struct {
		Reason string `json:"reason"`
	} `json:"terminal_result"`
	PRURL   string `json:"pr_url"`
	PRDraft bool   `json:"pr_draft"`
}

type gate struct {
	Status   string    `json:"status"`
	At       time.Time `json:"at"` // when it was decided
	Artifact string    `json:"artifact"`
}

type step struct {
	Agent     string `json:"agent"`
	Status    string `json:"status"`
	Attempts  int    `json:"attempts"`
	ReviewRef string `json:"review_ref"`
}

type slice struct {
	ID            string `json:"id"`
	Status        string `json:"status"`
	Attempts      int    `json:"attempts"`
	ExtraAttempts int    `json:"extra_attempts"`
	ReviewRef     string `json:"review_ref"`
}

type validator struct {
	Verdict      string    `json:"verdict"`
	ReviewedHead string    `json:"reviewed_head"`
	Override     *struct{} `json:"override"`
}

func parseManifest(data []byte) (manifest, error) {
	var m manifest
	err := json.Unmarshal(data, &m) // This fills in what it can, so even a newer file gives its version.
	switch {
	case m.Version > 1:
		return m, fmt.Errorf("it has version %d and this program reads version 1; upgrade feature-factory", m.Version)
	case err != nil:
		return m, fmt.Errorf("it is broken: %w", err)
	case m.Status != Running && m.Status != NeedsHuman && !m.Status.Final():
		return m, fmt.Errorf("it has the unknown status %q", m.Status)
	}
	return m, nil
}

// gateAt returns the first gate that has the status, or "".
func (m manifest) gateAt(status string) string {
	if i := slices.IndexFunc(Gates, func(name string) bool { return m.Gates[name].Status == status }); i >= 0 {
		return Gates[i]
	}
	return ""
}

func (m manifest) approved(gate string) bool { return m.Gates[gate].Status == "approved" }

func (m manifest) mode() profiles.Mode {
	if m.Mode == "interactive" {
		return profiles.Gated
	}
	return profiles.Mode(m.Mode)
}

// reviews lists the review files that may require fixes which have not been made.
func (m manifest) reviews() []string {
	var refs []string
	for _, s := range m.Slices {
		if s.Status != "merged" && s.Status != "pending" {
			refs = append(refs, reviewOf(s.ID, s.ReviewRef))
		}
	}
	for _, s := range m.Steps {
		if s.Status != "accepted" {
			refs = append(refs, reviewOf(s.Agent, s.ReviewRef))
		}
	}
	if m.Validator.Verdict == "NO-GO" {
		refs = append(refs, reviewOf("implementation-validator", ""))
	}
	return refs
}

// reviewOf falls back to the usual name, since a retry clears the reference.
func reviewOf(subject, ref string) string {
	if ref == "" {
		return "reviews/" + subject + ".json"
	}
	return ref
}
