// Package factory reads what the feature skill and its CLI leave in a
// repository, and builds the command line that starts them. The package is
// named after that CLI's command, which is `factory`.
//
// It never writes to a repository. What it reads there was written by a model,
// so every read is bounded in size and confined to the run's directory, and a
// file it cannot understand is an error, never a result.
package factory
