package run

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"feature-factory/prime/factory"
)

// fresh reports whether the factory has written since this grant's launch.
func (s *step) fresh(f factory.State) bool {
	return f.Status != "" && !f.Updated.Equal(s.Grant.Prior)
}

// over reports whether the factory has ended this grant's work. A driver writes
// to a parked run before it unparks it, and holds the lock while it does.
func (s *step) over(o Seen) bool {
	return s.fresh(o.Factory) && o.Factory.Over() && (!s.Grant.Parked || !o.Ours)
}

// verdict returns the end that an observation forces, whatever the driver is doing.
func (s *step) verdict(o Seen) (End, bool) {
	f := o.Factory
	settled, bypass := s.Session.Link == Unlinked || s.idle(), s.ungated(f)
	switch {
	case s.State == Starting: // what is on disk predates the launch
	case s.over(o) && (settled || !s.Grant.Parked):
		return s.factoryEnd(f), true
	case bypass != "":
		return End{Outcome: Failed, Reason: bypass, Ungated: true}, true
	case f.Status == factory.Running && f.Owner != "" && !o.Ours:
		return End{Outcome: Failed, Reason: "another session has taken the run: " + f.Owner}, true
	case settled && f.Problem != "" && (f.Dir != "" || s.Session.Link == Unlinked): // with no run.json yet, init may be at work
		return End{Outcome: Failed, Reason: s.withLastWords(f.Problem)}, true
	case settled && f.Status == "" && s.Factory.Status != "":
		return End{Outcome: Failed, Reason: s.withLastWords("run.json has vanished from " + s.Factory.Dir)}, true
	}
	if end, spent := s.overBudget(); spent {
		return end, true
	}
	return End{Outcome: Cancelled, Reason: "its Prime session was stopped by hand"}, o.Presence == Stopped
}

// ungated says how a gated run has got round its gates, or returns "". The
// factory records no more than the driver's word for a decision.
func (s *step) ungated(f factory.State) string {
	if s.Profile.Mode != factory.Gated {
		return ""
	}
	if f.Mode == factory.Autonomous {
		return "the driver made the run autonomous, although gates were asked for"
	}
	for _, gate := range f.Approved {
		if !slices.Contains(s.Approved, gate) {
			return "the " + gate + " gate was approved without an answer from here"
		}
	}
	return ""
}

func (s *step) factoryEnd(f factory.State) End {
	end := End{Outcome: Outcome(f.Status), Reason: cmp.Or(f.Reason, "the factory gave no reason"), Linger: true, Shared: f.ParkedOnCredentials()}
	switch {
	case f.Status == factory.Completed && f.PRURL == "":
		end.Outcome, end.Reason = Failed, "the factory marked the run completed, but recorded no pull request"
	case f.Status == factory.Completed && !strings.HasPrefix(f.Reason, "cleanup "):
		end.Reason = ""
	case f.Status == factory.Running:
		end.Outcome, end.Reason = Cancelled, "stopped at the "+f.Stopped+" gate"
	}
	if how := s.ungated(f); how != "" {
		end.Reason, end.Ungated = strings.TrimSuffix(how+"; "+end.Reason, "; "), true
	}
	return end
}

// overBudget enforces the caps. Prime checks its own only when the model stops,
// so a tool loop would outrun them.
func (s *step) overBudget() (End, bool) {
	switch spent, limit := s.Spent(), s.Profile.Budget; {
	case spent.Turns >= limit.Turns:
		return outOfBudget("%d turns", limit.Turns), true
	case spent.Tokens >= limit.Tokens:
		return outOfBudget("%d tokens", limit.Tokens), true
	case spent.Time >= limit.Time:
		return outOfBudget("time of %v", limit.Time), true
	case spent.Cost >= limit.Cost && limit.Cost > 0:
		return outOfBudget("$%.2f", limit.Cost), true
	}
	return End{}, false
}

func outOfBudget(format string, limit any) End {
	return End{Outcome: OutOfBudget, Reason: "it has used its " + fmt.Sprintf(format, limit)}
}

func keyRejected(why string) End {
	return End{Outcome: Failed, Reason: "the model provider rejected the credentials: " + why, Shared: true}
}

func (s *step) withLastWords(reason string) string {
	if s.Transcript.LastText == "" {
		return reason
	}
	return reason + ". Its last words: " + s.Transcript.LastText
}

// conclude decides that the run is to end.
func (s *step) conclude(end End) {
	s.End = end
	s.enter(Finishing)
	s.emit(EventNote, "finishing")
}

func (s *step) finish(o Seen) {
	f := o.Factory
	if s.over(o) && !s.End.Refused && s.Factory.Status != "" {
		// The factory's last word stands, even over a cancel that came too late.
		linger := s.End.Linger
		s.End = s.factoryEnd(f)
		s.End.Linger = linger
	}
	_, spent := s.overBudget()
	switch {
	case s.Session.Link == Unlinked:
		s.End.At = s.now
		s.drop(func(m Message) bool { return m.Kind != Words })
		s.enter(Ended)
		s.emit(EventEnded, "%s", s.End.Outcome)
	case s.End.Outcome == NeedsHuman && s.End.Linger && f.Status == factory.Running:
		s.End = End{}
		s.enter(Working) // the driver has resumed its own park
	case !s.End.Linger || spent || s.idle() || o.Presence == Absent || o.Presence == Stopped || s.Vitals.InState >= s.rules.Linger:
		s.close()
	}
}
