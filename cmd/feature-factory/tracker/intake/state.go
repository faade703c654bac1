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

// A state is what is stored of the polling of one repository.
type state struct {
	// The state is for the door as it was opened at this time, and for this origin.
	Opened time.Time `json:"opened"`
	Repo   string    `json:"repo"`

	Since   time.Time                    `json:"since"` // nothing from before then is acted on
	Issues  map[int]*record              `json:"issues"`
	Cursors map[pull.CommentKind]*cursor `json:"cursors"`
}

// A record is what is known of an issue that has a mark or a live run.
type record struct {
	Fingerprint string    `json:"fingerprint,omitempty"`
	Changed     time.Time `json:"changed,omitzero"` // when that was first seen; zero if it is older than the door

	Marked  bool  `json:"marked,omitempty"`  // the last list had it
	Due     bool  `json:"due,omitempty"`     // the next poll must read its events
	Earlier bool  `json:"earlier,omitempty"` // it has had the label since before the door was opened
	Handled int64 `json:"handled,omitempty"` // the newest event that has given it a mark, and has been dealt with

	LastStart lastStart `json:"last_start,omitzero"`

	examined int // the last poll that read its events
}

// A lastStart places, among an issue's events, the ask that last set its run going or joined it.
type lastStart struct {
	Attempt time.Time `json:"attempt"` // when that run's attempt began, which identifies it
	At      time.Time `json:"at"`      // when the ask was made, by GitHub's clock
	Event   int64     `json:"event"`   // the newest event by then, since those of one second differ only in their ids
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
		s.Issues[number] = &record{}
	}
	return s.Issues[number]
}

// see notes an issue as it is now. If that is news, its events are due.
func (r *record) see(issue github.Issue) {
	if now := fingerprint(issue); now != r.Fingerprint {
		r.Fingerprint = now
		r.Changed = time.Now()
		r.Due = true
	}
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
	switch opened := p.Since; {
	case !p.state.Opened.Equal(opened):
		p.state = newState(opened, opened, repo)
	case p.state.Repo != repo: // What the new origin has so far was not asked of this factory.
		p.state = newState(opened, wholeSecond(time.Now()), repo)
		p.isNew = true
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
