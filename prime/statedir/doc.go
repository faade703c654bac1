// Package statedir says where each file is in the state directory, and which process may write them.
//
// It guarantees that one service at a time holds a state directory, and that a
// service finds out when its directory has been deleted or moved away.
package statedir
