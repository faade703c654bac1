// Package scheduler gives free slots to queued runs, in the order that package queue decides.
//
// It guarantees that no run starts while the queue is paused, the day is at its cap, the journal is behind or the
// state directory is lost, and that each asker is told once of each reason for which its runs cannot start.
package scheduler
