// Package revising carries out the stages of a revision that need no model: preparing
// its clone, checking its commits, pushing them and commenting on the pull request.
//
// It guarantees that each task may be repeated after a crash, that nothing is pushed
// to a pull request that is closed or in the merge queue, and that all it returns is redacted.
package revising
