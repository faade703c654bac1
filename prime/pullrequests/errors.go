package pullrequests

import (
	"errors"

	"feature-factory/prime/github"
	"feature-factory/prime/refusal"
)

// ErrInMergeQueue is returned for a push to a pull request that is in the merge queue.
// It is not a refusal, since a pull request leaves that queue by itself, merged or not.
var ErrInMergeQueue = errors.New("the pull request is in the merge queue, where its branch cannot be pushed to")

type mendableError struct {
	error
	noToken bool // the API is known, but there is no token for it
}

func (e mendableError) Unwrap() error { return e.error }

// Mendable marks an error of the operator's settings, token or disk.
// Such an error refuses new work, but work that was admitted waits for it to be put right.
func Mendable(err error) error { return mendableError{error: err} }

// IsMendable reports whether [Mendable] has marked the error.
func IsMendable(err error) bool {
	_, ok := errors.AsType[mendableError](err)
	return ok
}

// IsPermanent reports whether neither waiting nor the operator could mend the error.
func IsPermanent(err error) bool { return refusal.Is(err) && !IsMendable(err) }

// IsDenied reports whether the error says that there is no token, or that GitHub has not accepted it.
func IsDenied(err error) bool { return errors.Is(err, github.ErrDenied) || lacksToken(err) }

func lacksToken(err error) bool {
	mendable, ok := errors.AsType[mendableError](err)
	return ok && mendable.noToken
}
