// Package pullrequests finds the pull request of a run on GitHub, and reads where it stands.
//
// It guarantees that a model cannot choose which host is asked, nor which pull request counts as
// a run's. The host comes from the remote that was recorded before the run. The address that a driver
// recorded gives only a number, and that pull request must be from the run's branch.
package pullrequests
