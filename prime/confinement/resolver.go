package confinement

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os/exec"

	"feature-factory/prime/clone"
	"feature-factory/prime/factory"
	"feature-factory/prime/settings"
	"feature-factory/prime/util/files"
)

// A Resolver runs a repository's resolver as a driver would: in a checkout of the base, and confined as the repository's
// runs are. One checkout serves any number of tickets. It is not safe for concurrent use.
type Resolver struct {
	trial *Trial
	dir   string
	wrap  func(*exec.Cmd) error
}

// OpenResolver returns a resolver, which the caller must close. A repository may have only one at a time.
// env is the whole environment of a run there.
func OpenResolver(
	ctx context.Context, s settings.Snapshot, repo settings.Repo, env []string, base *clone.Base,
) (*Resolver, error) {
	// The id is always the same, so that the next resolver finds whatever a killed service has left.
	id := fmt.Sprintf("tickets-%.4x", sha256.Sum256([]byte(s.Dir.Path+"\x00"+repo.Path)))
	r := &Resolver{trial: newTrial(ctx, id, s, repo, env)}
	if files.Exists(r.trial.launch.Settings.Dir.Path) {
		if err := r.Close(ctx); err != nil {
			return nil, err
		}
	}
	var err error
	if r.dir, r.wrap, err = r.trial.checkOut(ctx, base); err != nil {
		return nil, errors.Join(err, r.Close(ctx))
	}
	return r, nil
}

// Resolve is [factory.Resolve]. Its error also says what the resolver has been refused.
func (r *Resolver) Resolve(ctx context.Context, request string) (factory.Resolved, error) {
	ticket, err := factory.Resolve(ctx, r.dir, request, r.wrap)
	if err == nil {
		return ticket, nil
	}
	for _, refused := range r.trial.Refusals() {
		err = fmt.Errorf("%w; it was refused %s", err, refused.What)
		if refused.Setting != "" {
			err = fmt.Errorf("%w, which `%s` would allow", err, refused.Setting)
		}
	}
	return ticket, err
}

// Close ends the resolver's processes and removes its files, even if ctx is done.
func (r *Resolver) Close(ctx context.Context) error { return r.trial.Close(ctx) }
