// Package preflight finds what a person must mend before a run can start, such as a full disk or a missing base.
// It also gives a feature that passes its own checkout.
//
// Its checks start no Prime and cost nothing. Each launch makes them, and they are repeated while runs
// are queued. The package guarantees that a run which fails one waits, and starts by itself once the
// cause is gone, and that no run gets an environment with another identity than it was admitted with.
package preflight
