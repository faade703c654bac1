// Package secrets knows which secrets each run has had, so that they can be hidden in whatever is shown of it.
//
// The value of a secret is never stored. While the values are known, a [Recorder] stores the run's text in
// redacted form. The package guarantees that a driver is given no secret that is not on record, and that
// once a value is gone, text that may hold it is shown only in that stored form, and is otherwise withheld.
package secrets
