package demo

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"

	"feature-factory/mesh/repowire"
	meshsim "feature-factory/mesh/repowire/sim"
)

// converse plays an agent that asks twice, first for a base branch that does not exist, and prints what it gets.
func (s *scratch) converse(ctx context.Context, ep repowire.Endpoint) error {
	agent, err := meshsim.Join(ctx, ep, meshsim.AgentConfig{Name: "shop-claude-code", Path: s.repo})
	if err != nil {
		return err
	}
	defer agent.Close()

	began := time.Now()
	show := func(kind, text string) {
		indented := strings.ReplaceAll(text, "\n", "\n"+strings.Repeat(" ", 15))
		fmt.Fprintf(s.out, "%4.1fs  %-6s  %s\n", time.Since(began).Seconds(), kind, indented)
	}
	for _, text := range []string{"run: --base staging Export orders as CSV", "run: --until green Export orders as CSV"} {
		// The ask is repeated, since the service may still be joining the mesh.
		id, err := backoff.Retry(ctx, func() (string, error) { return agent.Ask(ctx, name, text) },
			backoff.WithBackOff(backoff.NewConstantBackOff(20*time.Millisecond)), backoff.WithMaxElapsedTime(30*time.Second))
		if err != nil {
			return err
		}
		show("ask", text)
		ackPrefix := fmt.Sprintf("[ack #%s from @%s] ", id, name)
		for {
			frame, err := agent.Next(ctx)
			if err != nil {
				return err
			}
			if reply, isAck := strings.CutPrefix(frame.Text, ackPrefix); isAck {
				show("ack", reply)
				break
			}
			show(frame.Type, frame.Text)
		}
	}
	return nil
}
