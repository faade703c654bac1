// Package issues reads a repository's issues on GitHub, and decides what may be built of one.
//
// It guarantees that an [Order] has the text that a writer saw: that of an issue which only writers can edit,
// or else a copy, without hidden text, of one that has not been edited since just before the writer asked for it.
// An error is a refusal if there is nothing to build, and otherwise says that GitHub could not tell.
package issues
