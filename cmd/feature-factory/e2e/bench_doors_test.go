//go:build bench

package e2e

import (
	"encoding/json"
	"io"
	"slices"
	"strings"

	primesim "feature-factory/prime/agent/sim"
	"feature-factory/prime/desk"
	"feature-factory/prime/run"
	"feature-factory/prime/supervisor"
)

// A door gives a command, and returns its answer. The verb "batch" is a run of several references.
type door func(verb, id, text string) string

// A scene is how much the factory and the commands hold.
type scene struct{ queued, text, batch, resumes int }

var (
	doorNames = []string{"mesh", "MCP", "CLI"}
	doorVerbs = []string{"run", "batch", "status", "list", "steer", "cancel", "resume", "result", "changes", "approve", "stop"}
)

const doorRounds = 5

func (b *bench) doors() {
	small := b.knock(scene{queued: 100, text: run.MaxText / 10, batch: 5, resumes: 10})
	large := (&bench{t: b.t}).knock(scene{queued: supervisor.MaxQueue - 50, text: run.MaxText, batch: 50, resumes: 100})
	b.row("Each verb through each door, medians", "950 queued, texts of 64 KiB, batches of 50, a run resumed 100 times", "a tenth of each", "", false)
	for _, verb := range doorVerbs {
		b.row("`"+verb+"`", byDoor(large, verb), byDoor(small, verb), "", false)
	}
}

// byDoor words the median of one thing through each door.
func byDoor(took map[string]samples, what string) string {
	var each []string
	for _, name := range doorNames {
		each = append(each, name+" "+ms(took[name+what].median()))
	}
	return strings.Join(each, ", ")
}

// knock times every verb through every door. The gated runs stand at their
// gates, and whatever else gets a slot keeps it, so the queue stays as it is.
func (b *bench) knock(s scene) map[string]samples {
	b.open(primesim.Script{Default: primesim.Play{Mishaps: []primesim.Mishap{{At: "seed", Kind: primesim.Hold}}}}, len(doorNames)*doorRounds)
	defer b.prime.Close()
	defer b.service.Process.Kill() //nolint:errcheck // the test's end kills it anyway
	var gated []string
	for range len(doorNames) * doorRounds {
		b.send("feature-factory", "--gated #"+b.nextIssue())
		gated = append(gated, runID.FindString(b.hear(func(text string) bool { return strings.Contains(text, " waiting: ") })))
	}
	b.startRuns(s.queued)
	long := b.startRuns(1)[0]
	for range s.resumes {
		b.cancel(long)
		b.do(desk.Command{Verb: desk.Resume, Run: long})
	}
	b.cancel(long)

	took := map[string]samples{}
	doors := []door{b.meshDoor, b.startMCP().door, b.cliDoor}
	for i, gate := range gated {
		call := func(verb, id, text string) (answer string) {
			key := doorNames[i%len(doors)] + verb
			took[key] = append(took[key], timed(func() { answer = b.want(doors[i%len(doors)](verb, id, text), "ff-") }))
			return answer
		}
		words := prose("Keep the export small.", s.text)
		id := runID.FindString(call("run", "", prose("Add export number "+b.nextIssue()+" to the orders page", s.text)))
		call("status", id, "")
		call("list", "", "")
		call("steer", id, words)
		call("cancel", id, "")
		b.awaitState(id, run.Ended)
		call("resume", id, words)
		b.cancel(id)
		call("result", long, "")

		var batch []string
		for range s.batch {
			batch = append(batch, "#"+b.nextIssue())
		}
		call("batch", "", strings.Join(batch, " "))
		for _, ref := range batch {
			b.cancel(ref)
		}

		call("changes", gate, words)
		b.awaitState(gate, run.Waiting)
		call("approve", gate, "")
		b.awaitState(gate, run.Waiting)
		call("stop", gate, "")
		b.awaitState(gate, run.Ended)
		b.startRuns(1) // for the one that takes its slot
	}
	return took
}

func (b *bench) cancel(name string) {
	b.awaitState(b.do(desk.Command{Verb: desk.Cancel, Run: name}).Runs[0].ID, run.Ended)
}

// meshDoor takes the first notify for the answer to a start or a revision, whose ack is the result.
func (b *bench) meshDoor(verb, id, text string) string {
	var first string
	switch verb {
	case "run":
		first, _, _ = strings.Cut(text, " to the")
	case "batch":
		first = "references have a run"
	case "revise":
		first, text = text, verb+" "+id+" "+text
	default:
		return b.exchange("feature-factory", strings.TrimSpace(verb+" "+id+" "+text))
	}
	ack := "[ack #" + b.send("feature-factory", text)
	return b.hear(func(heard string) bool { return strings.Contains(heard, first) || strings.HasPrefix(heard, ack) })
}

func (b *bench) cliDoor(verb, id, text string) string {
	switch verb {
	case "run", "batch":
		return b.output("run", "--detach", text)
	case "revise":
		return b.output(verb, "--detach", id, text)
	}
	return b.output(slices.DeleteFunc([]string{verb, id, text}, func(arg string) bool { return arg == "" })...)
}

// A stdioClient speaks to `feature-factory mcp` with nothing of its own to measure.
type stdioClient struct {
	*bench
	in    io.Writer
	out   *json.Decoder
	calls int
}

type fields = map[string]any

func (b *bench) startMCP() *stdioClient {
	cmd := b.command("mcp")
	in, err := cmd.StdinPipe()
	must(b.t, err)
	out, err := cmd.StdoutPipe()
	must(b.t, err)
	must(b.t, cmd.Start())
	b.t.Cleanup(func() {
		in.Close()
		must(b.t, cmd.Wait())
	})
	c := &stdioClient{bench: b, in: in, out: json.NewDecoder(out)}
	c.call("initialize", fields{"protocolVersion": "2025-06-18", "capabilities": fields{}, "clientInfo": fields{"name": "bench", "version": "1"}})
	must(b.t, json.NewEncoder(in).Encode(fields{"jsonrpc": "2.0", "method": "notifications/initialized"}))
	return c
}

func (c *stdioClient) call(method string, params fields) string {
	c.calls++
	must(c.t, json.NewEncoder(c.in).Encode(fields{"jsonrpc": "2.0", "id": c.calls, "method": method, "params": params}))
	for {
		var answer struct {
			ID            int
			Result, Error json.RawMessage
		}
		must(c.t, c.out.Decode(&answer))
		if answer.Error != nil || strings.Contains(string(answer.Result), `"isError":true`) {
			c.t.Fatalf("%s: %s%.500s", method, answer.Error, answer.Result)
		}
		if answer.ID == c.calls {
			return string(answer.Result)
		}
	}
}

func (c *stdioClient) tool(name string, arguments fields) string {
	return c.call("tools/call", fields{"name": name, "arguments": arguments})
}

func (c *stdioClient) door(verb, id, text string) string {
	switch verb {
	case "run", "batch":
		return c.tool("start_run", fields{"request": text})
	case "status":
		return c.tool("get_run", fields{"run": id})
	case "list":
		return c.tool("list_runs", nil)
	case "result":
		return c.call("resources/read", fields{"uri": "feature-factory://runs/" + id + "/report"})
	case "cancel":
		return c.tool("cancel_run", fields{"run": id})
	case "steer", "resume", "revise":
		return c.tool(verb+"_run", fields{"run": id, "text": text})
	default:
		return c.tool("answer_gate", fields{"run": id, "decision": verb, "text": text})
	}
}
