// Package confinement decides, from the operator's settings, what a run's processes may reach, and has a warden hold
// them to that.
//
// It guarantees that:
//
//   - Only the operator's settings widen what a confined run reaches. The words of an ask add no more than the file that
//     holds the request itself, and the files that the mesh has stored as its attachments.
//   - A confined run is given no GitHub token, under any name, and no git setting that could hold one.
//   - No setting gives a confined run the mesh, a pool's database or their keys, short of the machine's own network.
//   - A run that is to be confined is never started unconfined.
package confinement
