// Package supervisor puts the service together from its duties, and runs one loop for each live run.
//
// It has no rules of its own. Each duty is a package that owns its state:
//
//	admission     turns asks into runs
//	commands      steers, answers and cancels them
//	scheduler     gives slots to the queued ones, with holds, preflight, tickets and dependencies
//	sessions      drives a feature or a revision to its end
//	following     looks after a pull request
//	stacks        keeps stacked pull requests up to date
//	storage       shows and deletes what is on disk
//
// All of them reach the runs through package runs. The package guarantees that one supervisor at
// a time works on a state directory, that no run starts from a journal that is behind, and that closing
// a supervisor, or killing it, leaves runs working for the next one to adopt.
package supervisor
