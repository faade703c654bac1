package desk

import (
	"slices"
	"sync"

	"feature-factory/prime/machines"
	"feature-factory/prime/run"
)

// A siteViewer adds to views where in a pool their runs are. It reads what it needs only once.
type siteViewer struct {
	pool     machines.Pool // nil without one, and without the service
	machines func() []machines.Machine
	stops    func() []run.StopRecord
}

func (d Desk) siteViewer() siteViewer {
	s := siteViewer{pool: d.Pool, stops: sync.OnceValue(d.read.Dir.Guard().StopRecords)}
	if d.Pool != nil {
		s.machines = sync.OnceValue(d.Pool.LastKnown)
	}
	return s
}

// isSilent reports whether the machine that has a live run is known not to be heard.
func (s siteViewer) isSilent(r run.Run) bool { return s.isIn(r, machines.Silent, machines.Refused) }

// isIn reports whether another machine has a live run, and is in one of those states.
func (s siteViewer) isIn(r run.Run, states ...machines.State) bool {
	if s.pool == nil || !r.Site.Away || r.Site.Offered || r.State == run.Ended {
		return false
	}
	return slices.ContainsFunc(s.machines(), func(m machines.Machine) bool {
		return m.Name == r.Site.Machine && slices.Contains(states, m.State)
	})
}

func (s siteViewer) addTo(v *View, r run.Run) {
	v.Away = r.Site.Away
	v.Lost = r.Site.LostWith != ""
	v.Silent = s.isSilent(r) || r.Site.Unreachable
	v.OtherVersion = s.isIn(r, machines.Refused)
	switch {
	case r.Site.Offered:
	case r.Site.Machine != "":
		v.Machine = r.Site.Machine
	case s.pool != nil && (r.HasBegun() || r.IsRevision()):
		v.Machine = s.pool.Name()
	}
	if r.Site.MayBeElsewhere() && r.State != run.Ended && r.CancelReason == "" {
		v.CancelPending = slices.ContainsFunc(s.stops(), func(stop run.StopRecord) bool {
			return stop.Outcome == run.Cancelled && stop.Covers(r.ID, r.Spend.AttemptStart)
		})
	}
}
