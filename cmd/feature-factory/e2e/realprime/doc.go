// Package realprime tests the built program against the real Prime Agent, whose model each test plays call by call.
// It needs no key and costs nothing. Run it with `make test-prime`.
//
// Runs are confined, as they are by default, unless a test says why its own cannot be. On Linux that takes bubblewrap.
//
// PRIME_AGENT_BIN names the Prime to test. If FACTORY_CLI names the feature skill's factory.js, the scripted
// driver in testdata uses that real CLI; the tests that need it skip otherwise. One test installs the real skill, whose
// package prime-agent-feature-factory must lie beside the CLI's, as it does in node_modules and in the skill's repository.
package realprime
