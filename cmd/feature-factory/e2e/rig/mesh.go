package rig

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"feature-factory/mesh/meshtest"
	"feature-factory/mesh/repowire"
	meshsim "feature-factory/mesh/repowire/sim"
	primesim "feature-factory/prime/agent/sim"
)

// CompletedAck matches the answer to an ask whose run has completed. Its last group is the path of the report.
const CompletedAck = `^ff-[0-9a-f]{8} completed: https://\S+/pull/\d+\n` +
	`draft PR from feature/\S+; \d slices?; (validator GO; )?\w+, [\d.]+k tokens, \$\d+\.\d\d; full report: (/.+)$`

// AwaitPeer waits until the service is on the mesh under its exact name.
func AwaitPeer(tb testing.TB, mesh repowire.Endpoint) {
	tb.Helper()
	Eventually(tb, "feature-factory to join", func() bool {
		_, peers, _ := repowire.Probe(tb.Context(), mesh) // The daemon may still be starting.
		return slices.ContainsFunc(peers, func(p repowire.Peer) bool {
			return p.Name == "feature-factory" && p.Connected && p.Description != ""
		})
	})
}

// Join adds an agent who works in the repository to the mesh.
func (r *Rig) Join(name string) *meshsim.Agent {
	r.TB.Helper()
	return meshtest.Join(r.TB, r.Mesh, meshsim.AgentConfig{Name: name, Path: r.Repo})
}

// Ask sends an ask to the service, and returns the ask's id.
func (r *Rig) Ask(from *meshsim.Agent, text string) (askID string) {
	r.TB.Helper()
	askID, err := from.Ask(Context(r.TB), "feature-factory", text)
	Must(r.TB, err)
	return askID
}

// Exchange sends an ask, and returns its answer, which must match the pattern.
func (r *Rig) Exchange(from *meshsim.Agent, text, pattern string) string {
	r.TB.Helper()
	return AwaitAck(r.TB, from, r.Ask(from, text), pattern)
}

// AskHeld has Alice ask for an issue, and returns once its driver has come to a [primesim.Hold].
func (r *Rig) AskHeld(options, issue string) (askID, runID string) {
	r.TB.Helper()
	askID = r.Ask(r.Alice, options+" #"+issue)
	started := AwaitText(r.TB, r.Alice, `^ff-\w{8} started: "#`+issue+`[ "]`) // A released program shows no title.
	r.Await(primesim.Held, issue)
	return askID, RunID.FindString(started.Text)
}

// AskQueued has Alice ask for an issue, and returns once its run is in the queue.
func (r *Rig) AskQueued(issue string) (askID, runID string) {
	r.TB.Helper()
	askID = r.Ask(r.Alice, "#"+issue)
	queued := AwaitText(r.TB, r.Alice, `^ff-\w{8} queued: `)
	return askID, RunID.FindString(queued.Text)
}

// Approve has an agent approve the gate that it was asked about in that message.
func Approve(tb testing.TB, a *meshsim.Agent, question meshsim.Frame) {
	tb.Helper()
	Must(tb, a.Ack(Context(tb), question.ID, "approve"))
}

// AwaitText returns the agent's first unread message that matches the pattern.
func AwaitText(tb testing.TB, a *meshsim.Agent, pattern string) meshsim.Frame {
	tb.Helper()
	re := regexp.MustCompile(pattern)
	frame, err := a.Await(Context(tb), func(f meshsim.Frame) bool { return re.MatchString(f.Text) })
	if err != nil {
		var texts []string
		for _, f := range a.Received() {
			texts = append(texts, f.Text)
		}
		tb.Fatalf("no message to %s matches %q among:\n%s", a.Name(), pattern, strings.Join(texts, "\n---\n"))
	}
	return frame
}

// AwaitAck returns the answer to an ask, which must match the pattern.
func AwaitAck(tb testing.TB, a *meshsim.Agent, askID, pattern string) string {
	tb.Helper()
	_, reply, _ := strings.Cut(AwaitText(tb, a, `^\[ack #`+askID+` from @feature-factory\] `).Text, "] ")
	Match(tb, reply, pattern)
	return reply
}
