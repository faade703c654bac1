package sim

import (
	"net/http"
	"slices"
)

// alias returns the human's id for the name of a chat surface, and any other name as it is.
func alias(name string) string {
	if name == "telegram" || name == "slack" {
		return humanID
	}
	return name
}

func (d *Daemon) getInbox(*http.Request) (any, error) {
	return object{"human": d.sender(humanID).Name, "human_peer_id": humanID}, nil
}

// Inbox returns what has been sent to the human peer, oldest first.
func (d *Daemon) Inbox() []Frame {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Clone(d.inbox)
}
