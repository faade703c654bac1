// Package admission turns asks into runs: it creates a run, or joins or revives the one that has the same work.
//
// A [Planner] decides what an ask would come to, and changes nothing. An [Admitter] carries that
// out. The checks that can take seconds come first, and the decision is then made within
// a [runs.Tx]. The package guarantees that:
//
//   - two asks for the same work get one run, whatever their doors and however close together they come;
//   - an ask that returns no error is on disk, and one that is repeated with the same key takes effect once;
//   - an ask that could not be carried out on this machine is refused before it costs anything;
//   - cancelled work comes back only when someone who controls it asks;
//   - no ask waits for Prime, except for a few seconds to revive a run that is being stopped.
package admission
