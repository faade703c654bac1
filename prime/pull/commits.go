package pull

import (
	"strings"
	"time"
)

// UpkeepSubject begins the message of each merge that the upkeep of a stack makes.
const UpkeepSubject = "Take in "

// A Commit is one of a pull request's commits.
type Commit struct {
	ID        string    `json:"id"`
	Parents   []string  `json:"parents"`
	Subject   string    `json:"subject"`
	Committed time.Time `json:"committed"`
	ByBot     bool      `json:"by_bot,omitempty"` // GitHub takes its author for an app.
}

// Work is what runs have put on a pull request's branch. They commit under the operator's name, so no author tells that.
type Work struct {
	// Built is when the driver that opened the pull request stopped. Its commits were dated by the same clock.
	Built time.Time
	// Pushes maps the head that each revision has pushed to the head on which it built.
	Pushes map[string]string
}

// Unaided says whether a pull request with that head and those commits has none by a person.
//
// It walks back from the head along first parents, so what a merge has brought in from the base does not count.
// It steps over revisions, the upkeep and bots, and stops at the driver's last commit or at anyone else's.
func (w Work) Unaided(head string, commits []Commit) Answer {
	byID := map[string]Commit{}
	for _, c := range commits {
		byID[c.ID] = c
	}
	for range commits {
		c, listed := byID[head]
		switch {
		case !listed || w.Built.IsZero() || len(c.Parents) == 0:
			return NotKnown
		case w.Pushes[head] != "":
			head = w.Pushes[head]
		case !c.Committed.After(w.Built):
			return Yes
		case c.ByBot || c.isUpkeep():
			head = c.Parents[0]
		default:
			return No
		}
	}
	return NotKnown
}

func (c Commit) isUpkeep() bool {
	// With nothing to merge, the upkeep makes an empty commit that restarts the checks.
	return strings.HasPrefix(c.Subject, UpkeepSubject) && (len(c.Parents) > 1 || strings.Contains(c.Subject, "the work of #"))
}
