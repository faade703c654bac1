package supervisor

import "slices"

// A roster holds the live runs in the order in which they came. That is nearly the
// queue's order, so the sort behind each view of a full queue takes a single pass.
// The zero value is empty.
type roster struct {
	byID    map[string]*entry
	inOrder []*entry
}

// put adds an entry, in place of any that its run has.
func (r *roster) put(e *entry) {
	id := e.run().ID
	if r.remove(id); r.byID == nil {
		r.byID = map[string]*entry{}
	}
	r.byID[id], r.inOrder = e, append(r.inOrder, e)
}

func (r *roster) remove(id string) {
	if e := r.byID[id]; e != nil {
		delete(r.byID, id)
		r.inOrder = slices.DeleteFunc(r.inOrder, func(other *entry) bool { return other == e })
	}
}
