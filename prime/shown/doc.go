// Package shown stores what may be shown of a run while the values of its secrets are
// known, so that they stay hidden once the values are gone.
//
// A run's text comes in pieces: a message, one file's hunks, an artifact. A [Writer] stores
// each piece's hash, and with it the redacted text if that differs. A reader that lacks a
// value still reads the run's own files, and looks each piece up. So a piece that is new, or
// has changed since, is withheld, and nothing stale is ever shown in its place.
//
// The [Record] says whether a reader lacks a value. The package guarantees that:
//
//   - no value is stored, and a value's checksum is never used to search a text for it;
//   - a value stops being needed only when all that was written with it has been read, and lacks it;
//   - a crash or a full disk can only make a reader show less.
//
// Calls that write one [Store] must not overlap. Reading is safe at any time.
package shown
