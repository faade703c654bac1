// Package tickets reads the ticket of each queued run before that takes a slot.
//
// An issue on GitHub is read through the API, and any other ticket by the repository's own resolver.
// The package guarantees that:
//
//   - a run whose issue is missing or closed ends at no cost;
//   - a run whose ticket cannot be read waits, says why, and starts by itself once it can be;
//   - a tracker that is slow or down holds up only its own repository's tickets, and keeps no slot for long;
//   - a run that a writer has asked for comes after the issues that block its own.
package tickets
