package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"feature-factory/cmd/feature-factory/e2e/rig"
	"feature-factory/mesh/meshtest"
	"feature-factory/mesh/repowire"
	meshsim "feature-factory/mesh/repowire/sim"
	"feature-factory/prime/desk"
)

// serveForEdits starts a service on a real mesh, whose runs work until they are released.
func serveForEdits(t *testing.T, yaml string, flags ...string) *rig.Rig {
	t.Helper()
	r := rig.OnMesh(t, holdsAtBuild, meshtest.Start(t, meshtest.Options{}).Endpoint())
	r.Configure(yaml)
	r.Start(flags...)
	return r
}

// awaitLog waits until the service's log holds text, and returns how often it does.
func awaitLog(r *rig.Rig, text string) (times int) {
	r.TB.Helper()
	rig.Eventually(r.TB, "the log to say "+text, func() bool {
		times = strings.Count(r.Log(), text)
		return times > 0
	})
	return times
}

// awaitOnlyAs waits until the service is on a mesh under that name and in that circle, and under no other.
func awaitOnlyAs(tb testing.TB, ep repowire.Endpoint, name, circle string) {
	tb.Helper()
	rig.Eventually(tb, name+" to join "+circle, func() bool {
		_, peers, _ := repowire.Probe(tb.Context(), ep)
		services := slices.DeleteFunc(peers, func(p repowire.Peer) bool { return p.Role != "service" || !p.Connected })
		return len(services) == 1 && services[0].Name == name && services[0].Circle == circle
	})
}

func TestAnEditAppliesToTheNextAsk(t *testing.T) {
	t.Parallel()
	r := serveForEdits(t, "max_runs: 5\n")
	alice, lead := r.Join("alice"), r.Join("lead")

	r.Configure("profiles: {default: {mode: gated}}\n")
	r.Ask(alice, "#1")
	rig.AwaitText(t, alice, `started: "#1 Issue 1" .* gated`)

	r.Configure("allow: {peers: lead}\n")
	r.Exchange(alice, "status", "refused: alice is not among")

	r.Configure("report_to: lead\ntriggers: {pattern: '^ready: (#\\d+)', request: $1}\nprofiles: {default: {max_cost: none}}\n")
	rig.Must(t, alice.Broadcast(rig.Context(t), "ready: #2"))
	run := rig.Match(t, rig.AwaitText(t, alice, `started: "#2 Issue 2" .* autonomous`).Text, `^(ff-\w+)`)
	r.Release("2")
	rig.AwaitText(t, lead, run+" completed: ")
	rig.Match(t, r.Output("run", "--detach", "--max-cost", "5000", "3"), `ff-\w+`)
}

func TestAnEditReachesTheQueue(t *testing.T) {
	t.Parallel()
	r := serveForEdits(t, "max_runs: 1\n")
	alice := r.Join("alice")
	r.Ask(alice, "#1")
	r.Ask(alice, "#2")
	rig.AwaitText(t, alice, ` queued`)
	r.Configure("max_runs: 2\n")
	rig.AwaitText(t, alice, `started: "#2 Issue 2"`)
}

func TestFlagsBeatAnEdit(t *testing.T) {
	t.Parallel()
	r := serveForEdits(t, "", "--max-runs", "1", "--name", "feature-factory")
	r.Configure("max_runs: 7\nname: other\nprofiles: {default: {timeout: 1h}}\n")
	alice := r.Join("alice")
	r.Ask(alice, "#1")
	rig.AwaitText(t, alice, `started: .* 1h`)
	if info := r.Info(); info.Name != "feature-factory" || info.Load.Slots != 1 {
		t.Errorf("got %+v", info)
	}
}

func TestAnOpenGateGoesToANewApprover(t *testing.T) {
	t.Parallel()
	r := serveForEdits(t, "approver: ann\n")
	alice, ann, bob := r.Join("alice"), r.Join("ann"), r.Join("bob")
	r.Ask(alice, "--gated #1")
	old := rig.AwaitText(t, ann, "approve the story")

	r.Configure("approver: bob\n")
	_ = ann.Ack(rig.Context(t), old.ID, "approve") // The question may be closed already.
	r.Exchange(ann, "approve #1", "refused: gates here are answered by bob")
	rig.Approve(t, bob, rig.AwaitText(t, bob, "approve the story"))
	rig.AwaitText(t, bob, "approve the brief")

	r.Configure("# no approver\n")
	question, err := alice.Await(rig.Context(t), func(frame meshsim.Frame) bool { return frame.Type == "ask" })
	rig.Must(t, err)
	rig.Match(t, question.Text, "approve the brief")
}

func TestRejoiningLosesNoResult(t *testing.T) {
	t.Parallel()
	r := serveForEdits(t, "max_runs: 4\n")
	alice := r.Join("alice")
	var asks []string
	for n := range 4 {
		asks = append(asks, r.Ask(alice, fmt.Sprint("#", n+1)))
		rig.AwaitText(t, alice, " started: ")
	}
	for i, address := range []struct{ name, circle string }{
		{"builder", "default"}, {"builder", "dev"}, {"feature-factory", "default"},
	} {
		name, circle := address.name, address.circle
		r.Configure(fmt.Sprintf("max_runs: 4\nname: %s\ncircle: %s\n", name, circle))
		awaitOnlyAs(t, r.Mesh, name, circle)
		r.Release(fmt.Sprint(i + 1))
		rig.AwaitText(t, alice, `^\[ack #`+asks[i]+` from @\S+\] ff-\w+ completed: `)

		id, err := alice.Ask(rig.Context(t), name, "help")
		rig.Must(t, err)
		rig.AwaitText(t, alice, `^\[ack #`+id+` from @`+name+`\] (?s).*`+name)
		help, err := r.Client().Do(rig.Context(t), desk.Command{Verb: desk.Help})
		rig.Must(t, err)
		rig.Match(t, help.Name, name)
	}

	other := meshtest.Start(t, meshtest.Options{Token: r.Mesh.Token}).Endpoint()
	moved := meshtest.Join(t, other, meshsim.AgentConfig{Name: "alice"})
	r.Configure("mesh: " + other.URL + "\n")
	awaitOnlyAs(t, other, "feature-factory", "default")
	r.Release("4")
	rig.AwaitAck(t, moved, asks[3], rig.CompletedAck)
}

func TestABrokenFileRefusesOnlyNewWork(t *testing.T) {
	t.Parallel()
	const good = "approver: lead\nmax_runs: 3\ntriggers: {pattern: '^ready: (#\\d+)', request: $1}\n"
	r := serveForEdits(t, good)
	alice, lead := r.Join("alice"), r.Join("lead")
	working, gated := r.Ask(alice, "#1"), r.Ask(alice, "--gated #2")
	gate := rig.AwaitText(t, lead, "approve the story")

	r.Configure(good + "max_run: 3\n")
	const refusal = `(?s)refused: the configuration is broken: .*config\.yaml:4: unknown key "max_run"`
	r.Exchange(alice, "#3", refusal)
	rig.Must(t, alice.Broadcast(rig.Context(t), "ready: #3"))
	rig.AwaitText(t, alice, refusal)
	rig.Match(t, newMCPClient(r, "2025-06-18").try("start_run", toolArgs{"request": "#3"}, nil).text, refusal)
	rig.Match(t, r.Says("run", "3"), refusal)
	awaitLog(r, "new asks are refused")

	rig.Match(t, r.Output("status", "2"), "waiting")
	rig.Approve(t, lead, gate)
	rig.AwaitText(t, lead, "approve the brief")
	r.Output("cancel", "2")
	rig.AwaitAck(t, alice, gated, "cancelled")
	r.Release("1")
	rig.AwaitAck(t, alice, working, rig.CompletedAck)

	r.Configure(good)
	rig.Must(t, alice.Broadcast(rig.Context(t), "ready: #3"))
	rig.AwaitText(t, alice, `started: "#3 Issue 3"`)
	if mended, broken := awaitLog(r, "is mended"), awaitLog(r, "new asks are refused"); mended != 1 || broken != 1 {
		t.Errorf("the log says %d times that it is broken, and %d times that it is mended", broken, mended)
	}
}

func TestALostFileIsNotTheDefaults(t *testing.T) {
	t.Parallel()
	r := serveForEdits(t, "allow: {peers: alice}\n")
	alice, stranger := r.Join("alice"), r.Join("stranger")

	rig.Must(t, os.Rename(r.Paths.Config, strings.Replace(r.Paths.Config, "config.yaml", "config.yml", 1)))
	r.Exchange(alice, "#1", `refused: .*config\.yml is not read`)
	r.Exchange(stranger, "status", "refused: stranger is not among")

	r.WriteFile(r.Paths.Config, "")
	r.Exchange(alice, "#1", `refused: .*config\.yaml: it has become empty`)
	r.Exchange(stranger, "status", "refused: stranger is not among")
}
