package supervisor

import (
	"context"
	"time"

	"feature-factory/prime/factory"
)

// inspectionKept is how long an inspection is kept for the asks that were already waiting when it began.
const inspectionKept = 5 * time.Second

// An inspection is one reading of a checkout.
type inspection struct {
	factory.Checkout
	began time.Time
}

// inspect reads a checkout for an ask that was given at that time, having first fetched one that is ours.
func (s *Supervisor) inspect(ctx context.Context, repo Repo, base string, given time.Time) (factory.Checkout, error) {
	if repo.URL != "" {
		fetched, err := s.fetchForAsk(ctx, repo, base)
		if err != nil {
			return factory.Checkout{}, err
		}
		if !given.IsZero() && fetched.After(given) {
			given = fetched
		}
	}
	return s.inspectAfter(ctx, repo.Path, given)
}

// inspectAfter returns a checkout as it was at some moment after the given one; zero is now.
// So the tickets of a batch, and asks that have waited in line, share git's work, and
// yet an ask that is sent after a fix always sees it.
func (s *Supervisor) inspectAfter(ctx context.Context, root string, given time.Time) (factory.Checkout, error) {
	if last, ok := s.inspections.Load(root); ok && !given.IsZero() && last.(*inspection).began.After(given) {
		return last.(*inspection).Checkout, nil
	}
	began := time.Now()
	checkout, err := factory.Inspect(ctx, root)
	if err == nil {
		fresh := &inspection{checkout, began}
		s.inspections.Store(root, fresh)
		time.AfterFunc(inspectionKept, func() { s.inspections.CompareAndDelete(root, fresh) })
	}
	return checkout, err
}

// Checkout returns the top level of the checkout that an asker means by a path.
// Only the operator may name one that is not served.
func (s *Supervisor) Checkout(a Asker, path string) (root string, ok bool) {
	if _, ok := s.servedAt(path); ok {
		return path, true
	}
	if path = s.localPath(a, path); path == "" {
		return "", false
	}
	root, err := factory.Root(path)
	return root, err == nil
}
