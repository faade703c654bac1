package supervisor

import (
	"context"

	"feature-factory/prime/run"
	"feature-factory/prime/sessions"
)

// Perform carries out a change's effect, as the loop of its run would.
func (s *Supervisor) Perform(ctx context.Context, change run.Change) error {
	e := s.runs.Entry(change.Run.ID)
	l := loop{runs: s.runs, entry: e, session: sessions.Attach(ctx, s.sessions, e)}
	defer l.session.Detach(ctx)
	return l.perform(ctx, change)
}
