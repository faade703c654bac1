//go:build bench

package bench

import (
	"encoding/json"
	"io"
	"slices"
	"strings"

	"feature-factory/cmd/feature-factory/e2e/rig"
	primesim "feature-factory/prime/agent/sim"
)

// A door gives a command, and returns its answer. The verb "batch" is a run of several references.
type door func(verb, id, text string) string

// sizes say how much the service and the commands hold.
type sizes struct{ queued, text, batch, resumes int }

var (
	doorNames = []string{"mesh", "MCP", "CLI"}
	doorVerbs = []string{"run", "batch", "status", "list", "steer", "cancel", "resume", "result", "changes", "approve", "stop"}
)

const doorRounds = 5

func (b *bench) doors() {
	small := b.timeVerbs(sizes{queued: 100, text: maxText / 10, batch: 5, resumes: 10})
	large := b.another().timeVerbs(sizes{queued: fullQueue, text: maxText, batch: 50, resumes: 100})
	b.report(row{
		what:     "Each verb through each door, medians",
		figure:   "950 queued, texts of 64 KiB, batches of 50, a run resumed 100 times",
		baseline: "a tenth of each",
	})
	for _, verb := range doorVerbs {
		b.report(row{what: "`" + verb + "`", figure: byDoor(large, verb), baseline: byDoor(small, verb)})
	}
}

// byDoor formats the median of one thing through each door.
func byDoor(took map[string]samples, what string) string {
	var each []string
	for _, name := range doorNames {
		each = append(each, name+" "+ms(took[name+what].median()))
	}
	return strings.Join(each, ", ")
}

// timeVerbs times every verb through every door. The gated runs stand at their
// gates, and whatever else gets a slot keeps it, so the queue stays as it is.
func (b *bench) timeVerbs(s sizes) map[string]samples {
	b.open(primesim.Script{Default: rig.Meeting("seed", primesim.Hold)}, len(doorNames)*doorRounds)
	defer b.End()
	var gated []string
	for range len(doorNames) * doorRounds {
		b.send("feature-factory", "--gated #"+b.nextIssue())
		gated = append(gated, rig.RunID.FindString(b.hearText(" waiting: ")))
	}
	b.startRuns(s.queued)
	long := b.startRuns(1)[0]
	for range s.resumes {
		b.cancel(long)
		b.resume(long)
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
		id := rig.RunID.FindString(call("run", "", prose("Add export number "+b.nextIssue()+" to the orders page", s.text)))
		call("status", id, "")
		call("list", "", "")
		call("steer", id, words)
		call("cancel", id, "")
		b.awaitState(id, "ended")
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
		b.awaitState(gate, "waiting")
		call("approve", gate, "")
		b.awaitState(gate, "waiting")
		call("stop", gate, "")
		b.awaitState(gate, "ended")
		b.startRuns(1) // This replaces the queued run that takes the slot.
	}
	return took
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
		first = text
		text = verb + " " + id + " " + text
	default:
		return b.exchange("feature-factory", strings.TrimSpace(verb+" "+id+" "+text))
	}
	ack := "[ack #" + b.send("feature-factory", text)
	return b.hearFirst(first, ack)
}

func (b *bench) cliDoor(verb, id, text string) string {
	switch verb {
	case "run", "batch":
		return b.Output("run", "--detach", text)
	case "revise":
		return b.Output(verb, "--detach", id, text)
	}
	return b.Output(slices.DeleteFunc([]string{verb, id, text}, func(arg string) bool { return arg == "" })...)
}

// A stdioClient speaks to `feature-factory mcp` without a library, whose own work would be measured too.
type stdioClient struct {
	*bench
	in    io.Writer
	out   *json.Decoder
	calls int
}

type fields = map[string]any

func (b *bench) startMCP() *stdioClient {
	cmd := b.Command("mcp")
	in, err := cmd.StdinPipe()
	rig.Must(b.t, err)
	out, err := cmd.StdoutPipe()
	rig.Must(b.t, err)
	rig.Must(b.t, cmd.Start())
	b.t.Cleanup(func() {
		in.Close()
		rig.Must(b.t, cmd.Wait())
	})
	c := &stdioClient{bench: b, in: in, out: json.NewDecoder(out)}
	c.call("initialize", fields{
		"protocolVersion": "2025-06-18", "capabilities": fields{}, "clientInfo": fields{"name": "bench", "version": "1"},
	})
	rig.Must(b.t, json.NewEncoder(in).Encode(fields{"jsonrpc": "2.0", "method": "notifications/initialized"}))
	return c
}

func (c *stdioClient) call(method string, params fields) string {
	c.calls++
	rig.Must(c.t, json.NewEncoder(c.in).Encode(fields{"jsonrpc": "2.0", "id": c.calls, "method": method, "params": params}))
	for {
		var answer struct {
			ID            int
			Result, Error json.RawMessage
		}
		rig.Must(c.t, c.out.Decode(&answer))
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
