package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"feature-factory/mesh/meshtest"
	"feature-factory/mesh/repowire"
	meshsim "feature-factory/mesh/repowire/sim"
	primesim "feature-factory/prime/agent/sim"
	"feature-factory/prime/desk"
)

// An editedFactory is a service on a real mesh, whose operator edits its settings.
type editedFactory struct {
	*rig
	mesh repowire.Endpoint
}

// serveForEdits starts a service whose runs work until they are released.
func serveForEdits(t *testing.T, yaml string, flags ...string) editedFactory {
	t.Helper()
	ep := meshtest.Start(t, meshtest.Options{}).Endpoint()
	play := primesim.Play{Mishaps: []primesim.Mishap{{At: "build-api", Kind: primesim.Hold}}}
	f := editedFactory{newRig(t, primesim.Script{Default: play}, ep), ep}
	f.configure(yaml)
	f.serve(flags...)
	awaitPeer(t, ep)
	return f
}

func (f editedFactory) agent(name string) *meshsim.Agent {
	f.tb.Helper()
	return meshtest.Join(f.tb, f.mesh, meshsim.AgentConfig{Name: name})
}

func (f editedFactory) ask(a *meshsim.Agent, text string) (id string) {
	f.tb.Helper()
	id, err := a.Ask(patient(f.tb), "feature-factory", text)
	must(f.tb, err)
	return id
}

// finish lets a run complete.
func (f editedFactory) finish(factoryID string) {
	f.tb.Helper()
	must(f.tb, f.prime.Release(factoryID))
}

// awaitLog waits until the log holds text, and returns how often it does.
func (f editedFactory) awaitLog(text string) (times int) {
	f.tb.Helper()
	meshtest.Eventually(f.tb, "the log to say "+text, func() bool {
		log, _ := os.ReadFile(f.logFile())
		times = strings.Count(string(log), text)
		return times > 0
	})
	return times
}

// awaitSeat waits until the factory is on a mesh under that name and in that circle, and under no other.
func awaitSeat(tb testing.TB, ep repowire.Endpoint, name, circle string) {
	tb.Helper()
	meshtest.Eventually(tb, name+" to join "+circle, func() bool {
		_, peers, _ := repowire.Probe(tb.Context(), ep)
		var seats []string
		for _, p := range peers {
			if p.Role == "service" && p.Connected {
				seats = append(seats, p.Name+" "+p.Circle)
			}
		}
		return len(seats) == 1 && seats[0] == name+" "+circle
	})
}

func TestAnEditAppliesToTheNextAsk(t *testing.T) {
	t.Parallel()
	f := serveForEdits(t, "max_runs: 5\n")
	alice, lead := f.agent("alice"), f.agent("lead")

	f.configure("profiles: {default: {mode: gated}}\n")
	f.ask(alice, "#1")
	awaitText(t, alice, `started: "#1" .* gated`)

	f.configure("allow: {peers: lead}\n")
	awaitAck(t, alice, f.ask(alice, "status"), "refused: alice is not among")

	f.configure("report_to: lead\ntriggers: {pattern: '^ready: (#\\d+)', request: $1}\nprofiles: {default: {max_cost: none}}\n")
	must(t, alice.Broadcast(patient(t), "ready: #2"))
	run := captured(t, awaitText(t, alice, `started: "#2" .* autonomous`).Text, `^(ff-\w+)`)
	f.finish("2")
	awaitText(t, lead, run+" completed: ")
	captured(t, f.output("run", "--detach", "--max-cost", "5000", "3"), `ff-\w+`)
}

func TestAnEditReachesTheQueue(t *testing.T) {
	t.Parallel()
	f := serveForEdits(t, "max_runs: 1\n")
	alice := f.agent("alice")
	f.ask(alice, "#1")
	f.ask(alice, "#2")
	awaitText(t, alice, ` queued`)
	f.configure("max_runs: 2\n")
	awaitText(t, alice, `started: "#2"`)
}

func TestFlagsBeatAnEdit(t *testing.T) {
	t.Parallel()
	f := serveForEdits(t, "", "--max-runs", "1", "--name", "feature-factory")
	f.configure("max_runs: 7\nname: other\nprofiles: {default: {timeout: 1h}}\n")
	alice := f.agent("alice")
	f.ask(alice, "#1")
	awaitText(t, alice, `started: .* 1h`)
	if info, err := f.client().Info(patient(t)); err != nil || info.Name != "feature-factory" || info.Load.Slots != 1 {
		t.Errorf("got %+v, %v", info, err)
	}
}

func TestAnOpenGateGoesToANewApprover(t *testing.T) {
	t.Parallel()
	f := serveForEdits(t, "approver: ann\n")
	alice, ann, bob := f.agent("alice"), f.agent("ann"), f.agent("bob")
	f.ask(alice, "--gated #1")
	old := awaitText(t, ann, "approve the story")

	f.configure("approver: bob\n")
	_ = ann.Ack(patient(t), old.ID, "approve") // the question may be closed already
	awaitAck(t, ann, f.ask(ann, "approve #1"), "refused: gates here are answered by bob")
	must(t, bob.Ack(patient(t), awaitText(t, bob, "approve the story").ID, "approve"))
	awaitText(t, bob, "approve the brief")

	f.configure("# no approver\n")
	question, err := alice.Await(patient(t), func(frame meshsim.Frame) bool { return frame.Type == "ask" })
	must(t, err)
	captured(t, question.Text, "approve the brief")
}

func TestRejoiningLosesNoResult(t *testing.T) {
	t.Parallel()
	f := serveForEdits(t, "max_runs: 4\n")
	alice := f.agent("alice")
	var asks []string
	for n := range 4 {
		asks = append(asks, f.ask(alice, fmt.Sprint("#", n+1)))
		awaitText(t, alice, " started: ")
	}
	for i, seat := range [][2]string{{"builder", "default"}, {"builder", "dev"}, {"feature-factory", "default"}} {
		name, circle := seat[0], seat[1]
		f.configure(fmt.Sprintf("max_runs: 4\nname: %s\ncircle: %s\n", name, circle))
		awaitSeat(t, f.mesh, name, circle)
		f.finish(fmt.Sprint(i + 1))
		awaitText(t, alice, `^\[ack #`+asks[i]+` from @\S+\] ff-\w+ completed: `)

		id, err := alice.Ask(patient(t), name, "help")
		must(t, err)
		awaitText(t, alice, `^\[ack #`+id+` from @`+name+`\] (?s).*`+name)
		help, err := f.client().Do(patient(t), desk.Command{Verb: desk.Help})
		must(t, err)
		captured(t, help.Name, name)
	}

	other := meshtest.Start(t, meshtest.Options{Token: f.mesh.Token}).Endpoint()
	moved := meshtest.Join(t, other, meshsim.AgentConfig{Name: "alice"})
	f.configure("mesh: " + other.URL + "\n")
	awaitSeat(t, other, "feature-factory", "default")
	f.finish("4")
	awaitAck(t, moved, asks[3], completedAck)
}

func TestABrokenFileRefusesOnlyNewWork(t *testing.T) {
	t.Parallel()
	const good = "approver: lead\nmax_runs: 3\ntriggers: {pattern: '^ready: (#\\d+)', request: $1}\n"
	f := serveForEdits(t, good)
	alice, lead := f.agent("alice"), f.agent("lead")
	working, gated := f.ask(alice, "#1"), f.ask(alice, "--gated #2")
	gate := awaitText(t, lead, "approve the story")

	f.configure(good + "max_run: 3\n")
	const refusal = `(?s)refused: the configuration is broken: .*config\.yaml:4: unknown key "max_run"`
	awaitAck(t, alice, f.ask(alice, "#3"), refusal)
	must(t, alice.Broadcast(patient(t), "ready: #3"))
	awaitText(t, alice, refusal)
	captured(t, f.mcpClient("2025-06-18").try("start_run", toolArgs{"request": "#3"}, nil).text, refusal)
	out, _ := f.command("run", "3").CombinedOutput()
	captured(t, string(out), refusal)
	f.awaitLog("new asks are refused")

	captured(t, f.output("status", "2"), "waiting")
	must(t, lead.Ack(patient(t), gate.ID, "approve"))
	awaitText(t, lead, "approve the brief")
	f.output("cancel", "2")
	awaitAck(t, alice, gated, "cancelled")
	f.finish("1")
	awaitAck(t, alice, working, completedAck)

	f.configure(good)
	must(t, alice.Broadcast(patient(t), "ready: #3"))
	awaitText(t, alice, `started: "#3"`)
	if mended, broken := f.awaitLog("is mended"), f.awaitLog("new asks are refused"); mended != 1 || broken != 1 {
		t.Errorf("the log says %d times that it is broken, and %d times that it is mended", broken, mended)
	}
}

func TestALostFileIsNotTheDefaults(t *testing.T) {
	t.Parallel()
	f := serveForEdits(t, "allow: {peers: alice}\n")
	alice, stranger := f.agent("alice"), f.agent("stranger")

	must(t, os.Rename(f.paths.Config, strings.Replace(f.paths.Config, "config.yaml", "config.yml", 1)))
	awaitAck(t, alice, f.ask(alice, "#1"), `refused: .*config\.yml is not read`)
	awaitAck(t, stranger, f.ask(stranger, "status"), "refused: stranger is not among")

	f.configure("")
	awaitAck(t, alice, f.ask(alice, "#1"), `refused: .*config\.yaml: it has become empty`)
	awaitAck(t, stranger, f.ask(stranger, "status"), "refused: stranger is not among")
}
