package run

import (
	"slices"
	"strings"
	"time"

	"feature-factory/prime/factory"
)

// A Request is what was asked for, and by whom.
//
// Invariant: what is to be built never changes. Asking for the same work again
// can add an asker and replace the host, and an edit of the mode renames the work.
type Request struct {
	Title  string `json:"title"` // an idea's first line, or a ticket's reference; see [Request.FullTitle]
	Ticket Ticket `json:"ticket,omitzero"`
	// Text is the request in the asker's words, and Argument is the request as the skill
	// gets it. Both can be long, so the journal stores them apart from the rest, once,
	// and they are empty until they are asked for. The rules need them only for a run that holds a slot.
	Text     string `json:"-"`
	Argument string `json:"-"`

	Work     string `json:"work"` // equal for runs of the same work
	Repo     string `json:"repo"` // the top level of the user's checkout
	RepoName string `json:"repo_name"`
	Base     string `json:"base"`
	// Repository is what all worktrees of Repo have in common, which cannot be learnt once Repo is gone.
	Repository string `json:"repository,omitempty"`
	// Origin is where the checkout pushed to before the run, and Upstream what that is a fork of.
	// A driver can edit the checkout's settings, so a token goes only where these say.
	Origin   factory.Remote `json:"origin,omitzero"`
	Upstream factory.Remote `json:"upstream,omitzero"`

	Asked  time.Time   `json:"asked"`
	Askers []Principal `json:"askers"` // who asked first, and whoever has revived it by asking again; never empty
	Host   Host        `json:"host,omitzero"`

	Identity Identity `json:"identity,omitzero"`
}

// Asker returns the principal that last set the run going, to whom its questions go.
func (r Request) Asker() Principal { return r.Askers[len(r.Askers)-1] }

// AskedBy reports whether who is among the askers.
func (r Request) AskedBy(who Principal) bool {
	return slices.ContainsFunc(r.Askers, func(asker Principal) bool { return asker.Represents(who) })
}

// askAgain makes by the latest asker.
func (r *Request) askAgain(by Principal, host Host) {
	r.Askers = append(slices.DeleteFunc(slices.Clone(r.Askers), by.Is), by)
	r.Host = host
}

// Host overrides where a run's session lives. Zero fields mean the service's own settings.
type Host struct {
	Exe    string   `json:"exe,omitempty"`
	Socket string   `json:"socket,omitempty"` // someone else's daemon, which is never shut down
	Skills []string `json:"skills,omitempty"`
	Name   string   `json:"name,omitempty"` // of the session
	Dir    string   `json:"dir,omitempty"`  // the working directory that `launch` was given, in the user's checkout
	// CallerEnv says that the run uses the caller's environment, which is never stored.
	CallerEnv bool `json:"lent,omitempty"`
}

// A Principal is someone who asks or commands. The zero Principal is the local operator.
type Principal struct {
	Name   string `json:"name,omitempty"`
	ID     string `json:"id,omitempty"`
	Circle string `json:"circle,omitempty"` // in which Name is unique
}

// Is reports whether p and q are one principal, which may have come back under a new id or a new name.
func (p Principal) Is(q Principal) bool {
	return p.ID != "" && p.ID == q.ID || p.Name == q.Name && p.Circle == q.Circle
}

// Represents reports whether p, as it was recorded, means the caller. Either may be known by its name
// alone, as is any asker whose ask is read before it has joined a restarted daemon again.
func (p Principal) Represents(caller Principal) bool {
	return p.Is(caller) || p.Name == caller.Name && (p.IsNameOnly() || caller.IsNameOnly())
}

// IsNameOnly reports whether nothing is known of the principal but its name.
func (p Principal) IsNameOnly() bool { return p.ID == "" && p.Circle == "" }

func (p Principal) String() string {
	if p.Name == "" {
		return "the operator"
	}
	return p.Name
}

// writerPrefix begins the name of someone who asks from GitHub. No name on the mesh has a colon.
const writerPrefix = "github:"

// Writer returns the principal who has that login on GitHub.
func Writer(login string) Principal {
	return Principal{Name: writerPrefix + login, Circle: writerPrefix}
}

// Login returns the login of a principal who asks from GitHub, and false for any other.
func (p Principal) Login() (login string, ok bool) {
	return strings.TrimPrefix(p.Name, writerPrefix), p.Circle == writerPrefix
}
