package factory

import (
	"encoding/json"
	"net/url"
	"strings"
	"time"
	"unicode"

	"feature-factory/prime/redact"
	"feature-factory/profiles"
)

// These bound what is kept of a run's files.
const (
	maxName   = 120
	maxDetail = 300
	maxReason = 2000
	maxSlices = 100
	maxFixes  = 8
)

// The feature skill starts some kinds of reason with these fixed words.
const (
	identityOpening = "publishing identity "
	cleanupOpening  = "cleanup "
)

// State is what a run's directory says at one moment. Its text is redacted and
// bounded. The zero State means that the feature skill has written nothing.
type State struct {
	ID      string `json:"id,omitempty"`
	Dir     string `json:"dir,omitempty"`     // the directory that has run.json
	Problem string `json:"problem,omitempty"` // why run.json cannot be read; the fields below are then unset

	Status   Status               `json:"status,omitempty"`
	Mode     profiles.Mode        `json:"mode,omitempty"`
	Created  time.Time            `json:"created,omitzero"`
	Updated  time.Time            `json:"updated,omitzero"`
	Owner    string               `json:"owner,omitempty"`    // the session that holds the lock
	Pending  string               `json:"pending,omitempty"`  // the gate that awaits a decision
	Approved []string             `json:"approved,omitempty"` // the gates that have been approved
	Decided  map[string]time.Time `json:"decided,omitempty"`  // when each was approved, which identifies the approval
	Stopped  string               `json:"stopped,omitempty"`  // the gate at which it was stopped; Status stays Running

	Phase    Phase   `json:"phase,omitempty"`
	Detail   string  `json:"detail,omitempty"`
	Slices   []Slice `json:"slices,omitempty"`
	Verdict  string  `json:"verdict,omitempty"`
	Override bool    `json:"override,omitempty"` // whether it was published despite a NO-GO

	Reason string   `json:"reason,omitempty"` // unset while Running, when the file may still hold that of an old park
	Fixes  []string `json:"fixes,omitempty"`  // what reviewers last required of a run that did not complete
	Branch string   `json:"branch,omitempty"`
	Head   Head     `json:"head,omitzero"` // the head of Branch, which the caller gets from [Watcher.ReadHead]
	PRURL  string   `json:"pr_url,omitempty"`
	Draft  bool     `json:"draft,omitempty"`

	// Undecided says that the reason asks for a decision, which its redacted words may no longer show.
	Undecided bool `json:"undecided,omitempty"`
}

// A Slice is one independently built part of a feature.
type Slice struct {
	ID       string `json:"id"`
	Status   string `json:"status"` // pending, running, review, merged or blocked
	Attempts int    `json:"attempts"`
}

// Over reports whether the feature skill has no work left for a driver.
func (s State) Over() bool { return s.Status.Final() || s.Status == NeedsHuman || s.Stopped != "" }

// Sandbox returns the clone that holds the run, or "" once it has been archived.
func (s State) Sandbox(repo string) string {
	if s.Dir != runDirs(repo, s.ID)[0] {
		return ""
	}
	return SandboxPath(repo, s.ID)
}

func (m manifest) state(dir string, secrets redact.Secrets) State {
	phase, detail := m.progress()
	s := State{
		Status:   m.Status,
		Mode:     profiles.Mode(secrets.Name(string(m.mode()), maxName)),
		Created:  m.CreatedAt,
		Updated:  m.UpdatedAt,
		Pending:  m.gateAt("pending"),
		Stopped:  m.gateAt("stop"),
		Phase:    phase,
		Detail:   secrets.Name(detail, maxDetail),
		Verdict:  secrets.Name(m.Validator.Verdict, maxName),
		Override: m.Validator.Override != nil,
		Branch:   secrets.Name(m.Branch, maxDetail),
		PRURL:    secrets.HideTokens(webURL(redact.URLs(m.PRURL))),
		Draft:    m.PRDraft,
	}
	s.Decided = map[string]time.Time{}
	for _, gate := range Gates {
		if m.approved(gate) {
			s.Approved = append(s.Approved, gate)
			s.Decided[gate] = m.Gates[gate].At
		}
	}
	for _, sl := range m.Slices[:min(len(m.Slices), maxSlices)] {
		s.Slices = append(s.Slices, Slice{secrets.Name(sl.ID, maxName), secrets.Name(sl.Status, maxName), sl.Attempts})
	}
	if m.Status != Running {
		s.Reason = quoteReason(m.Result.Reason, secrets)
		s.Undecided = asksForDecision(m.Result.Reason)
		s.Fixes = requiredFixes(dir, m.reviews(), secrets)
	}
	return s
}

// quoteReason redacts a reason, but not the fixed opening that says what kind of reason it is.
func quoteReason(reason string, secrets redact.Secrets) string {
	for _, opening := range []string{identityOpening, cleanupOpening} {
		if rest, ok := strings.CutPrefix(strings.TrimSpace(reason), opening); ok {
			return opening + secrets.Excerpt(rest, maxReason-len(opening))
		}
	}
	return secrets.Excerpt(reason, maxReason)
}

// webURL returns s if a person could open it, and otherwise "".
func webURL(s string) string {
	s = strings.TrimSpace(s)
	u, err := url.Parse(s)
	isOneWord := !strings.ContainsFunc(s, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
	if err != nil || u.Host == "" || !isWeb(u) || len(s) > maxDetail || !isOneWord {
		return ""
	}
	return s
}

func requiredFixes(dir string, reviews []string, secrets redact.Secrets) []string {
	var fixes []string
	for _, name := range reviews[:min(len(reviews), maxSlices)] {
		var review struct {
			Fixes []json.RawMessage `json:"required_fixes"` // The feature skill does not check their type.
		}
		if readJSON(dir, name, &review) != nil {
			continue
		}
		for _, raw := range review.Fixes[:min(len(review.Fixes), maxFixes-len(fixes))] {
			var fix string
			if json.Unmarshal(raw, &fix) != nil {
				fix = string(raw)
			}
			fixes = append(fixes, secrets.Excerpt(fix, maxDetail))
		}
	}
	return fixes
}
