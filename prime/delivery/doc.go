// Package delivery gets a run's stored events, and its result, to whoever is to be told of them.
// It knows nothing of how they travel: a door supplies a [Destination], and stores a cursor.
//
// Delivery is at least once. A destination that fails or hangs delays nothing but its own deliveries, and never a run.
//
// A [Subscription] follows one run. It guarantees that:
//
//   - Every event after the cursor is handed over, in order, and again until the destination confirms it.
//   - A cursor is stored only after all that comes before it has been confirmed. So a crash loses
//     nothing, and repeats only what came after the stored cursor.
//   - A run's result is handed over after all its events, and again until it is confirmed.
//     It is given up only when its patience has run out, which the caller is told.
//
// A [Feed] follows some types of event in all runs. It guarantees that:
//
//   - Every such event after its position is handed over, one at a time, and first in the order in which they came.
//   - One that is not confirmed is set aside, and tried again until its patience has run out, which
//     the caller is told. New events go first, so it delays each of them by one try at most.
//   - A stored position has every event that is set aside, so a crash loses nothing.
//
// The package does not promise that anything arrives only once. A destination that must not repeat
// itself has to recognise what it has sent, by an event's number or by the run's id.
package delivery
