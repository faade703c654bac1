// Package e2e tests the built program as its users meet it: a process with a
// home directory of its own, beside a real repowire daemon and a simulated or
// real Prime. Nothing here touches the user's own mesh, settings or state.
package e2e
