// Package storage shows and deletes what runs leave on disk: sandboxes, clones, transcripts and digests.
//
// It guarantees that all it shows is redacted, that work which exists nowhere else is deleted only
// when its run is named, and that no resume or retry ever finds half of a deleted sandbox.
package storage
