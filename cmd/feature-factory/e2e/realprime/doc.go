// Package realprime tests the built program against the real Prime Agent, whose model each test plays call by call.
// It needs no key and costs nothing. Run it with `make test-prime`.
//
// PRIME_AGENT_BIN names the Prime to test. If FACTORY_CLI names the feature skill's factory.js, the scripted
// driver in testdata uses that real CLI; the tests that need it skip otherwise.
package realprime
