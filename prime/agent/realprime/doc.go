// Package realprime tests package agent against the real Prime Agent, with a scripted model in place of a provider.
// It has only tests, which need the build tag realprime. To run them:
//
//	make test-prime PRIME_AGENT_BIN=prime-agent
package realprime
