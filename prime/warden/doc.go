// Package warden is the process that stands between one run and the machine.
//
// The service starts a warden for each session, and for each confined script. The warden is this program under another
// name. It has the run's token, and starts the command, in a sandbox if the run is confined:
//
//	warden ─┬─ lifeline
//	        └─ bubblewrap ── inside ── Prime's daemon
//
// It serves the run's proxy and its gateway to GitHub, and keeps its logins in step with the operator's. The process
// named inside passes connections between the sandbox's own network and the warden.
//
// The package guarantees that:
//
//   - None of this needs the service, which may be down for as long as the run lasts.
//   - A session does not outlive its warden, however that ends.
//   - While a session lives, a guard runs. So the caps hold for as long as anything can spend.
//   - The daemon's socket is the warden's own, so a confined run cannot point the service at another.
//   - A [Spec] reaches the warden through a pipe, and is never on disk or on a command line.
//
// The guard stays a process of its own, because the daily cap is over all runs, and a borrowed daemon has no warden.
package warden
