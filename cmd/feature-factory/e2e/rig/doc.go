// Package rig gives a test one user's machine, on which it runs the built program as that user would.
//
//	r := rig.OnSimulatedMesh(t, primesim.Script{})
//	r.Start()
//	r.Exchange(r.Alice, "#42", rig.CompletedAck)
//
// A package that uses it calls [Main] from its TestMain. It guarantees:
//
//   - A machine has its own home, repository, Prime and mesh address, so tests may run in parallel, and none
//     touches the real user's mesh, settings or state.
//   - A helper fails the test when it cannot do its job. A wait gives up only after [Patience], so a slow machine
//     makes a test slow and does not fail it.
//   - When the test ends, the machine's service, guard and Prime are ended. If it has failed, the service's log is shown.
//   - Runs are seen as [Run], the JSON that users see, so a test does not depend on how the program holds or stores them.
package rig
