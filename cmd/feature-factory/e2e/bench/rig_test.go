//go:build bench

package bench

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"feature-factory/cmd/feature-factory/e2e/rig"
	"feature-factory/mesh/meshtest"
	meshsim "feature-factory/mesh/repowire/sim"
	primesim "feature-factory/prime/agent/sim"
)

const (
	maxText   = 64 << 10 // the longest request or message that the program takes
	fullQueue = 950      // This leaves room for one batch of 50 in the queue.
)

// A bench is one part of the measurement, on a machine of its own.
type bench struct {
	t    *testing.T
	rows *[]row

	*rig.Rig
	asker  *meshsim.Agent
	issues int // how many issue numbers have been used
}

// another returns a second part, for a measurement that needs a second machine.
func (b *bench) another() *bench { return &bench{t: b.t, rows: b.rows} }

// heldAtWork keeps every run at work, and silent, as a long model call does.
var heldAtWork = primesim.Script{Default: rig.Meeting("merge-api", primesim.Hold)}

// open starts a mesh, the service and an asker.
func (b *bench) open(script primesim.Script, slots int) {
	b.prepare(script)
	b.start(slots)
}

func (b *bench) prepare(script primesim.Script) {
	b.Rig = rig.OnMesh(b.t, script, meshtest.Start(b.t, meshtest.Options{}).Endpoint())
	b.asker = meshtest.Join(b.t, b.Mesh, meshsim.AgentConfig{Name: "alice"})
}

func (b *bench) start(slots int) { b.Start("--max-runs", strconv.Itoa(slots)) }

func (b *bench) nextIssue() string {
	b.issues++
	return strconv.Itoa(b.issues)
}

// nextIdea returns a request that is new work, and names no ticket that would have to be read.
func (b *bench) nextIdea() string { return "Export report number " + b.nextIssue() }

func (b *bench) send(to, text string) (id string) {
	id, err := b.asker.Ask(rig.Context(b.t), to, text)
	rig.Must(b.t, err)
	return id
}

// hear returns the next message that matches.
func (b *bench) hear(match func(text string) bool) string {
	f, err := b.asker.Await(rig.Context(b.t), func(f meshsim.Frame) bool { return match(f.Text) })
	rig.Must(b.t, err)
	return f.Text
}

// hearText returns the next message that contains part.
func (b *bench) hearText(part string) string {
	return b.hear(func(text string) bool { return strings.Contains(text, part) })
}

// hearFirst returns the next message that contains part, or else the ack that begins so, which is then a refusal.
func (b *bench) hearFirst(part, ack string) string {
	return b.hear(func(text string) bool { return strings.Contains(text, part) || strings.HasPrefix(text, ack) })
}

// runToEnd asks for a run, and returns its id once it has ended with that outcome.
func (b *bench) runToEnd(request, outcome string) (id string) {
	return rig.RunID.FindString(b.want(b.exchange("feature-factory", request), outcome))
}

// askInFlight keeps so many asks unanswered until all are sent. await must wait for one answer.
func askInFlight(total, atOnce int, send func(i int), await func()) {
	sent := 0
	for answered := range total {
		for sent < min(answered+atOnce, total) {
			send(sent)
			sent++
		}
		await()
	}
}

// exchange asks, and returns the ack.
func (b *bench) exchange(to, text string) string {
	id := b.send(to, text)
	return b.want(b.hear(func(text string) bool { return strings.HasPrefix(text, "[ack #"+id) }), "")
}

// want keeps a quick refusal from passing for a quick answer.
func (b *bench) want(text, part string) string {
	if !strings.Contains(text, part) || strings.Contains(text, "refused: ") || strings.Contains(text, "nothing started") {
		b.t.Fatalf("want %q, and no refusal, in: %.500s", part, text)
	}
	return text
}

// startHeld starts n runs, and returns once the service has seen each come to its [primesim.Hold].
func (b *bench) startHeld(n int) (ids []string) {
	// It starts a few at a time, since the service gives up on a start that is starved of CPU.
	for len(ids) < n {
		some := b.startRuns(min(n-len(ids), 20))
		for _, id := range some {
			rig.Eventually(b.t, id+" to be held", func() bool { return strings.Contains(b.view(id).Detail, "api") })
		}
		ids = append(ids, some...)
	}
	return ids
}

// last returns the time of the newest entry of that kind from a socket whose name starts with id, as a run's does.
func (b *bench) last(ledger []primesim.Entry, id string, kind primesim.Event) (at time.Time) {
	for _, e := range ledger {
		if e.Kind == kind && strings.HasPrefix(filepath.Base(e.Socket), id) {
			at = e.Time
		}
	}
	if at.IsZero() {
		b.t.Fatalf("%s has no %s", id, kind)
	}
	return at
}

// prose returns an idea of just under that many bytes.
func prose(title string, size int) string {
	const sentence = "\nThe export has one row for each order, with its date, its customer and its total."
	return fmt.Sprint(title, strings.Repeat(sentence, (size-len(title)-100)/len(sentence)))
}
