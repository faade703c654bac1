//go:build bench

package e2e

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"feature-factory/mesh/meshtest"
	"feature-factory/mesh/repowire"
	meshsim "feature-factory/mesh/repowire/sim"
	primesim "feature-factory/prime/agent/sim"
	"feature-factory/prime/desk"
	"feature-factory/prime/factory"
	"feature-factory/prime/run"
)

// A bench is one part of the measurement, on a machine of its own.
type bench struct {
	t    *testing.T
	rows *[]string

	*rig
	mesh    repowire.Endpoint
	service *service
	asker   *meshsim.Agent
	issues  int // used so far
}

// holding keeps every run at work, and silent, as a long model call does.
var holding = primesim.Script{Default: primesim.Play{Mishaps: []primesim.Mishap{{At: "merge-api", Kind: primesim.Hold}}}}

// open starts a mesh, the service and an asker.
func (b *bench) open(script primesim.Script, slots int) {
	b.prepare(script)
	b.start(slots)
}

func (b *bench) prepare(script primesim.Script) {
	b.mesh = meshtest.Start(b.t, meshtest.Options{}).Endpoint()
	b.rig = newRig(b.t, script, b.mesh)
	b.asker = meshtest.Join(b.t, b.mesh, meshsim.AgentConfig{Name: "alice"})
}

func (b *bench) start(slots int) {
	b.service = b.serve("--max-runs", strconv.Itoa(slots))
	awaitPeer(b.t, b.mesh)
}

func (b *bench) nextIssue() string {
	b.issues++
	return strconv.Itoa(b.issues)
}

func (b *bench) send(to, text string) (id string) {
	id, err := b.asker.Ask(patient(b.t), to, text)
	must(b.t, err)
	return id
}

// hear returns the next message that matches.
func (b *bench) hear(match func(text string) bool) string {
	f, err := b.asker.Await(patient(b.t), func(f meshsim.Frame) bool { return match(f.Text) })
	must(b.t, err)
	return f.Text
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

// do gives a command over the service's socket, to set a scene.
func (b *bench) do(c desk.Command) desk.Reply {
	reply, err := b.client().Do(b.t.Context(), c)
	must(b.t, err)
	return reply
}

// startRuns starts n runs of new issues, and returns their ids.
func (b *bench) startRuns(n int) (ids []string) {
	for len(ids) < n {
		c := desk.Command{Verb: desk.Start}
		for range min(n-len(ids), 50) {
			ref, _ := factory.ParseReference(b.nextIssue())
			c.References = append(c.References, ref)
		}
		for _, ticket := range b.do(c).Admissions {
			ids = append(ids, b.want(ticket.Run+ticket.Problem, "ff-"))
		}
	}
	return ids
}

func (b *bench) view(id string) desk.View {
	return b.do(desk.Command{Verb: desk.Status, Run: id}).Runs[0]
}

func (b *bench) awaitState(id string, state run.State) {
	for cursor := int64(0); ; {
		update, err := b.client().Wait(b.t.Context(), id, cursor, time.Minute)
		must(b.t, err)
		switch {
		case update.Run.State == state:
			return
		case len(update.Events) == 0:
			b.t.Fatalf("%s never was %s: %+v", id, state, update.Run)
		}
		cursor = update.Cursor
	}
}

// hold starts n runs, and returns once the service has seen each come to its Hold.
func (b *bench) hold(n int) (ids []string) {
	for len(ids) < n { // a few at a time, since a start that is starved of CPU is given up
		some := b.startRuns(min(n-len(ids), 20))
		for _, id := range some {
			meshtest.Eventually(b.t, id+" to reach its hold", func() bool { return strings.Contains(b.view(id).Detail, "api") })
		}
		ids = append(ids, some...)
	}
	return ids
}

func (b *bench) entries() []primesim.Entry {
	ledger, err := b.prime.Ledger()
	must(b.t, err)
	return ledger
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
