package factory

import (
	"cmp"
	"slices"
	"strings"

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

// Remedy returns the commands of the feature skill's CLI that a person must run before a resume can help,
// as one line to paste into a shell. It returns "" if a plain resume will do, or if
// cli has no command that would do more.
func (s State) Remedy(repo string, cli CLI) string {
	if s.Status != NeedsHuman {
		return ""
	}
	call := func(session string, args ...string) string { return s.call(repo, cli, session, args...) }
	var prompt, steps []string
	blocked := slices.IndexFunc(s.Slices, func(sl Slice) bool { return sl.Status == "blocked" })
	switch {
	case s.Mode == profiles.Headless && s.Pending != "": // A resumed driver would park at the same gate.
		steps = []string{call(operator, "resume", s.ID), call("", "gate", s.ID, s.Pending, "approved")}
	case blocked >= 0 && cli.has(sinceGrantRetry):
		// grant-retry needs a current snapshot, which the driver may not have left, and makes it stale.
		snapshot := cli.call("snapshot", s.ID, "--repo", repo)
		retry := call(operator, "grant-retry", s.ID, s.Slices[blocked].ID, "--scope", "slice",
			"--reason", "one more attempt, granted by the operator")
		steps = []string{snapshot, retry, snapshot}
	case (s.Undecided || asksForDecision(s.Reason)) && cli.has(sinceDecide):
		// A decision cannot be taken back, so a placeholder that is pasted unedited must not become one.
		prompt = []string{"printf 'Your decision: '", "read -r decision"}
		steps = []string{call(operator, "decide", s.ID) + ` --text "$decision"`}
	default:
		return ""
	}
	claim := []string{call(operator, "lock", s.ID, "claim")}
	if s.Owner != "" { // The driver parked without giving its lock back.
		claim = slices.Insert(claim, 0, call(s.Owner, "lock", s.ID, "release"))
	}
	release := call(operator, "lock", s.ID, "release") // This runs even if a step has failed.
	return cli.line(strings.Join(slices.Concat(prompt, claim, steps), " && ") + "; " + release)
}

// Release returns the line to paste that takes the lock from the session that holds it, and from no other.
func (s State) Release(repo string, cli CLI) string {
	return cli.line(s.call(repo, cli, s.Owner, "lock", s.ID, "release"))
}

// call returns one call of the CLI on this run, in the name of session if that is not "".
func (s State) call(repo string, cli CLI, session string, args ...string) string {
	if session != "" {
		args = append(args, "--session", session)
	}
	return cli.call(append(args, "--repo", cmp.Or(s.Sandbox(repo), repo))...)
}
