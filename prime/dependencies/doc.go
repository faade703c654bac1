// Package dependencies looks after runs that were asked for --after the merge of another's pull request.
//
// It guarantees that no run is admitted to wait for a merge that could never be seen, or for
// itself, and that a run whose merge can no longer come is ended and not left waiting.
package dependencies
