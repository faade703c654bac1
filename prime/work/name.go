// Package work names a piece of work, so that two asks for the same work get one run.
//
// Work is named after its remote repository, and not after a checkout. So it has the same
// name in every worktree and clone, whichever protocol they push with, and on every machine.
package work

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"feature-factory/prime/factory"
	"feature-factory/profiles"
)

// A Spec describes a piece of work. One run answers two asks if they have the same Spec and the same mode.
type Spec struct {
	Repository string // see [Repository]
	Base       string
	Source     string // where a ticket is kept, if not in that repository
	Request    string // a ticket's id, or an idea
	Extra      string // the words after a ticket, or an idea's attachments
}

// Repository returns the name of the repository that a checkout publishes to, such as
// "github.com/acme/shop". Where origin is a folder, it is the path of the main checkout.
func Repository(ctx context.Context, checkout factory.Checkout) string {
	origin := checkout.Origin
	if origin.Host == "" || origin.Repo == "" {
		return checkout.Repository
	}
	return origin.Site(ctx) + "/" + origin.Repo
}

// Name returns the name of the work in that mode. Names are stored, so what is hashed must never change.
func (s Spec) Name(mode profiles.Mode) string { return s.name(mode, s.quoteRequest()) }

// Names returns the name of the work in each mode, since an edit of a profile can change a queued run's mode.
func (s Spec) Names() map[profiles.Mode]string {
	quoted := s.quoteRequest() // Quoting a long request takes far longer than hashing it.
	names := map[profiles.Mode]string{}
	for _, mode := range profiles.Modes {
		names[mode] = s.name(mode, quoted)
	}
	return names
}

func (s Spec) quoteRequest() []byte {
	return fmt.Appendf(nil, "%q %q %q]", s.Source, s.Request, s.Extra)
}

func (s Spec) name(mode profiles.Mode, quotedRequest []byte) string {
	sum := sha256.New()
	fmt.Fprintf(sum, "[%q %q %q ", s.Repository, s.Base, mode)
	sum.Write(quotedRequest)
	return hex.EncodeToString(sum.Sum(nil)[:16])
}
