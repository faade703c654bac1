package intake

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"time"

	"feature-factory/prime/github"
	"feature-factory/prime/pull"
)

// keepFor is how long an issue is remembered after it was last seen to change, once it has no mark and no live run.
const keepFor = 7 * 24 * time.Hour

// A state is what is stored of the polling of one repository.
type state struct {
	// The state is for the door as it was opened at this time, and for this origin.
	Opened time.Time `json:"opened"`
	Repo   string    `json:"repo"`

	Since  time.Time `json:"since"`            // nothing from before then is acted on
	Listed bool      `json:"listed,omitempty"` // the issues that were marked by then have been noted

	Issues  map[int]*record              `json:"issues"`
	Cursors map[pull.CommentKind]*cursor `json:"cursors"`
}

// A record is what is known of one issue.
type record struct {
	Seen    string    `json:"seen,omitempty"`   // its fingerprint when its marks were last dealt with
	Changed time.Time `json:"changed,omitzero"` // when that was

	Earlier bool    `json:"earlier,omitempty"` // it was marked before the door was opened, and has not been since
	Handled []int64 `json:"handled,omitempty"` // the events that gave it its present marks, once they are dealt with

	Warned   string `json:"warned,omitempty"`    // see [issues.Approval]
	WarnedAt string `json:"warned_at,omitempty"` // the key of the ask whose refusal gave that warning
	Asked    asked  `json:"asked,omitzero"`
}

// asked says which attempt of which run last got an issue's work from here, and how far the issue's events had then come.
type asked struct {
	Run     string    `json:"run"`
	Attempt time.Time `json:"attempt"`
	Event   int64     `json:"event"`
}

// A cursor says how far the comments of one kind have been dealt with.
type cursor struct {
	Floor time.Time `json:"floor"`          // all that were last changed before this are done
	Done  []int64   `json:"done,omitempty"` // and so are these
}

func newState(opened, since time.Time, repo string) *state {
	return &state{
		Opened: opened, Since: since, Repo: repo, Issues: map[int]*record{},
		Cursors: map[pull.CommentKind]*cursor{pull.InConversation: {Floor: since}, pull.Inline: {Floor: since}},
	}
}

// record returns the record of an issue, which it adds if need be.
func (s *state) record(number int) *record {
	if s.Issues[number] == nil {
		s.Issues[number] = &record{Changed: time.Now()}
	}
	return s.Issues[number]
}

// fingerprint returns a text that changes with anything about an issue that matters here, as far as a list shows it.
func fingerprint(issue github.Issue) string {
	sum := sha256.Sum256(fmt.Append(nil, issue.Updated.Unix(), issue.Open, issue.Version, issue.Labels, issue.Assignees))
	return hex.EncodeToString(sum[:6])
}

func stateSetting(root string) string { return "issues.state " + root }

// loadState makes the poller's state the one for that origin.
func (p *poller) loadState(repo string) error {
	if p.state == nil {
		var stored state
		if err := p.Store.Setting(stateSetting(p.Root), &stored); err != nil {
			return err
		}
		p.state = &stored
	}
	switch {
	case !p.state.Opened.Equal(p.opening.Since):
		p.state = newState(p.opening.Since, p.opening.Since, repo)
	case p.state.Repo != repo: // What the new origin has so far was not asked of this factory.
		p.state = newState(p.opening.Since, time.Now().Truncate(time.Second), repo)
	}
	return nil
}

// saveState stores the state if it has changed, so that a quiet repository causes no write to disk.
func (p *poller) saveState() error {
	data, err := json.Marshal(p.state)
	if err != nil || bytes.Equal(data, p.saved) {
		return err
	}
	if err := p.Store.SetSetting(stateSetting(p.Root), json.RawMessage(data)); err != nil {
		return err
	}
	p.saved = data
	return nil
}
