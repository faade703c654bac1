package factory

import (
	"fmt"
	"strings"
)

// Phase is a stage of the feature skill's pipeline. A run can go back to an earlier one.
type Phase string

// Phases lists the stages in order.
var Phases = []Phase{"story", "research", "spec", "plan", "build", "validate", "pr"}

// progress derives the phase, and a few words on it, from run.json alone. The
// CLI's own "next" is the driver's resume point and says neither.
func (m manifest) progress() (phase Phase, detail string) {
	phase, detail = m.stage()
	if gate := m.gateAt("pending"); gate != "" {
		return phase, "at the " + gate + " gate"
	}
	if gate := m.gateAt("changes"); gate != "" {
		return phase, "revising after the " + gate + " gate"
	}
	return phase, detail
}

// stage is progress without regard to a gate that is pending.
func (m manifest) stage() (phase Phase, detail string) {
	merged := 0
	for _, s := range m.Slices {
		if s.Status == "merged" {
			merged++
		}
	}
	switch {
	case m.PRURL != "":
		return "pr", "finishing"
	case m.approved("pre_pr") && merged == len(m.Slices):
		return "pr", "opening the pull request"
	case merged > 0 && merged == len(m.Slices):
		if m.Validator.Verdict != "" {
			return "validate", "validation " + m.Validator.Verdict
		}
		return "validate", "integration tests and validation"
	case m.approved("brief"):
		return "build", m.building(merged)
	}
	if attempt, ok := m.attemptOf("work-decomposer"); ok {
		return "plan", "planning slices" + attempt
	}
	if attempt, ok := m.attemptOf("spec-writer"); ok {
		return "spec", "writing the spec" + attempt
	}
	if m.approved("story") {
		return "research", "research"
	}
	return "story", "writing the story"
}

func (m manifest) building(merged int) string {
	if len(m.Slices) == 0 {
		return "build"
	}
	parts := []string{fmt.Sprintf("build %d/%d", merged, len(m.Slices))}
	for _, s := range m.Slices {
		switch {
		case s.Status == "blocked":
			parts = append(parts, s.ID+" blocked")
		case s.Status != "running" && s.Status != "review":
		case s.Attempts > 1:
			parts = append(parts, fmt.Sprintf("%s attempt %d of %d", s.ID, s.Attempts, m.MaxRetries+s.ExtraAttempts))
		default:
			parts = append(parts, s.ID)
		}
	}
	return strings.Join(parts, ", ")
}

// attemptOf reports whether an agent has started its step. The note is such as ", attempt 2", or "" for the first.
func (m manifest) attemptOf(agent string) (note string, started bool) {
	for _, s := range m.Steps {
		if s.Agent == agent && s.Attempts > 1 {
			return fmt.Sprintf(", attempt %d", s.Attempts), true
		} else if s.Agent == agent {
			return "", true
		}
	}
	return "", false
}
