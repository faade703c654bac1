// Package chaos tests the promises under failure: no result is lost, no work gets a second driver, no cap is
// passed and no process is left, while the service, Prime, the guard, the mesh and the askers are killed in turn.
// On GitHub, no start, command or comment is lost or doubled, and no stranger is obeyed. In a pool, the same promises hold
// across machines, while they are cut off from a database that also crashes.
//
// `make test` runs a short trial with a fixed seed, and `make chaos` a long one with a new seed. The tests sleep,
// because the moments at which real processes die are what they vary. They assert nothing about how long a step takes.
package chaos
