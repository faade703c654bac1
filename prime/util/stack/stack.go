// Package stack keeps goroutines that mostly wait from holding large stacks.
package stack

import "sync"

// Fresh calls f on a goroutine of its own, and waits for it. A stack that has grown
// is given back only slowly, but at once when its goroutine ends. Each live run has
// goroutines that work for a millisecond and wait for seconds, and their stacks
// would otherwise be most of the service's memory.
func Fresh(f func()) {
	var done sync.WaitGroup
	done.Go(f)
	done.Wait()
}
