// Package e2e tests the built program as its users meet it: through the shell, MCP, the mesh and the page, with a
// simulated Prime and a simulated GitHub. It also upgrades from each released program with runs under way.
//
// Each test has a machine of its own from package rig, and so touches none of the user's settings, state or mesh.
// The packages chaos, bench and realprime use the same rig. Under -short none of them builds or runs anything.
package e2e
