package sim

import (
	"cmp"
	"slices"
)

// An event is one change to an issue.
type event struct {
	id   int64
	wire object
	held bool
}

// HoldEvents has the issue's new events lag: the issue changes, but they are not listed until [Issue.ReleaseEvents].
func (i *Issue) HoldEvents() {
	defer i.lock()()
	i.holding = true
}

// ReleaseEvents lists the events that were held, each with the time at which it happened.
func (i *Issue) ReleaseEvents() {
	defer i.lock()()
	i.holding = false
	for n := range i.events {
		i.events[n].held = false
	}
}

func (i *Issue) record(kind, by string, more object) {
	s := i.repo.server
	s.users[by] = true
	i.updated = s.stamp()
	id := s.newID()
	wire := with(object{"id": id, "event": kind, "actor": user(by), "created_at": i.updated}, more)
	i.events = append(i.events, event{id, wire, i.holding})
}

// recordAssignment gives the assignee as the actor, as GitHub can.
func (i *Issue) recordAssignment(kind, by, login string) {
	i.repo.server.users[by] = true
	i.record(kind, login, object{"assignee": user(login), "assigner": user(by)})
}

func (i *Issue) recordLabel(kind, by, name string) {
	before := i.updated
	i.record(kind, by, object{"label": wireLabel(name)})
	if i.repo.server.quietLabels {
		i.updated = before
	}
}

func (c call) events(events []event) reply {
	return ok(paged(c, filter(events, func(e event) bool { return !e.held }), func(e event) object { return e.wire }))
}

func listEvents(c call, i *Issue) reply { return c.events(i.events) }

// listAllEvents lists those of the whole repository, newest first.
func listAllEvents(c call) reply {
	var events []event
	for _, i := range c.repo.shownIssues() {
		events = append(events, i.events...)
	}
	slices.SortFunc(events, func(a, b event) int { return cmp.Compare(b.id, a.id) })
	return c.events(events)
}
