package factory

import (
	"cmp"
	"slices"
	"strings"

	"feature-factory/prime/util/shell"
	"feature-factory/profiles"
)

// operator is the session name under which a person holds a parked run.
const operator = "operator"

// ParkedOnCredentials reports whether every other run would park for the same reason.
func (s State) ParkedOnCredentials() bool {
	return s.Status == NeedsHuman && strings.HasPrefix(s.Reason, identityOpening)
}

func asksForDecision(reason string) bool {
	return strings.Contains(strings.ToLower(reason), "decision") || strings.Contains(reason, "decide")
}

// Remedy returns the factory commands that a person must run before a resume
// can help, joined into one shell line, or "" if a plain resume will do.
func (s State) Remedy(repo string) string {
	if s.Status != NeedsHuman {
		return ""
	}
	var steps []string
	switch i := slices.IndexFunc(s.Slices, func(sl Slice) bool { return sl.Status == "blocked" }); {
	case s.Mode == profiles.Headless && s.Pending != "": // a resumed driver would park at the same gate
		steps = []string{s.command(repo, operator, "resume", s.ID), s.command(repo, "", "gate", s.ID, s.Pending, "approved")}
	case i >= 0:
		steps = []string{
			s.command(repo, operator, "grant-retry", s.ID, s.Slices[i].ID, "--scope", "slice", "--reason", "one more attempt, granted by the operator"),
			s.command(repo, "", "snapshot", s.ID),
		}
	case s.Undecided || asksForDecision(s.Reason):
		steps = []string{s.command(repo, operator, "decide", s.ID, "--text", "YOUR DECISION")}
	default:
		return ""
	}
	return s.command(repo, operator, "lock", s.ID, "claim") + " && " + strings.Join(steps, " && ") + "; " +
		s.command(repo, operator, "lock", s.ID, "release")
}

// command words one call of the factory's CLI on this run, safe to paste into a shell.
func (s State) command(repo, session string, args ...string) string {
	if session != "" {
		args = append(args, "--session", session)
	}
	if args[0] != "snapshot" { // a snapshot is published into the checkout itself
		repo = cmp.Or(s.Sandbox(repo), repo)
	}
	return shell.Join(slices.Concat([]string{"factory"}, args, []string{"--repo", repo})...)
}
