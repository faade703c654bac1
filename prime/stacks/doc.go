// Package stacks does the upkeep of stacked pull requests, for as long as they are open, whether or not their runs have ended.
//
// When the pull request below one is revised, that is merged into it. When the one below is merged, it is given that one's
// base, and brought up to date there. The package guarantees that:
//
//   - no upkeep costs a model call, or runs any code of the repository's;
//   - each push is a fast-forward of a run's own branch, after which its pull request shows only its own work;
//   - a pull request gets a new head after each new base, so that its checks run there;
//   - nothing is done to one that would be merged for it, or whose base a person has chosen;
//   - what it cannot do is recorded in the run, as a conflict or as trouble for a person;
//   - every step may be repeated after a crash.
package stacks
