package runs

import "slices"

// A roster lists the live runs. It is never changed, only replaced, so it is read without a lock.
type roster struct {
	byID map[string]*Entry
	// inOrder has the entries as they were added. That is nearly the queue's order, which makes sorting the queue quick.
	inOrder []*Entry
}

func newRoster(entries []*Entry) *roster {
	byID := make(map[string]*Entry, len(entries))
	for _, e := range entries {
		byID[e.Run().ID] = e
	}
	return &roster{byID: byID, inOrder: entries}
}

// without returns the entries of all runs but one.
func (r *roster) without(id string) []*Entry {
	gone := r.byID[id]
	return slices.DeleteFunc(slices.Clone(r.inOrder), func(e *Entry) bool { return e == gone })
}
