package pullrequests

import (
	"errors"

	"feature-factory/prime/github"
)

// ErrInMergeQueue is returned for a push to a pull request that is in the merge queue.
// It is not a refusal, since a pull request leaves that queue by itself, merged or not.
var ErrInMergeQueue = errors.New("the pull request is in the merge queue, where its branch cannot be pushed to")

// A noTokenError says that the API is known, but that there is no token for it.
type noTokenError struct{ error }

func (e noTokenError) Unwrap() error { return e.error }

// IsDenied reports whether the error says that there is no token, or that GitHub has not accepted it.
func IsDenied(err error) bool { return errors.Is(err, github.ErrDenied) || lacksToken(err) }

func lacksToken(err error) bool {
	_, ok := errors.AsType[noTokenError](err)
	return ok
}
