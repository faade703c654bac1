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

// converse plays an agent that asks for the impossible and then for a feature, and prints what it gets.
func (s *scratch) converse(ctx context.Context, ep repowire.Endpoint) error {
	agent, err := meshsim.Join(ctx, ep, meshsim.AgentConfig{Name: "shop-claude-code", Path: s.repo})
	if err != nil {
		return err
	}
	defer agent.Close()

	began := time.Now()
	show := func(kind, text string) {
		fmt.Fprintf(s.out, "%4.1fs  %-6s  %s\n", time.Since(began).Seconds(), kind, strings.ReplaceAll(text, "\n", "\n"+strings.Repeat(" ", 15)))
	}
	for _, text := range []string{"run: --base staging Export orders as CSV", "run: --until green Export orders as CSV"} {
		// The factory may still be joining.
		id, err := backoff.Retry(ctx, func() (string, error) { return agent.Ask(ctx, name, text) },
			backoff.WithBackOff(backoff.NewConstantBackOff(20*time.Millisecond)), backoff.WithMaxElapsedTime(30*time.Second))
		if err != nil {
			return err
		}
		show("ask", text)
		for acked := false; !acked; {
			frame, err := agent.Next(ctx)
			if err != nil {
				return err
			}
			var reply string
			if reply, acked = strings.CutPrefix(frame.Text, fmt.Sprintf("[ack #%s from @%s] ", id, name)); acked {
				show("ack", reply)
			} else {
				show(frame.Type, frame.Text)
			}
		}
	}
	return nil
}
