package e2e

import (
	"testing"

	"feature-factory/cmd/feature-factory/e2e/rig"
	primesim "feature-factory/prime/agent/sim"
)

func TestMCPGivesStats(t *testing.T) {
	t.Parallel()
	c := connectMCP(rig.New(t, primesim.Script{Default: rig.Meeting("build-api", primesim.EndBlocked)}))
	rig.Match(t, c.call("get_stats", toolArgs{}).text, "No ticket has been asked for")
	id := c.call("start_run", toolArgs{"request": "#42"}).ID
	c.follow(id, 0, func(out toolResult) bool { return out.Outcome != "" })
	rig.Match(t, c.call("get_stats", toolArgs{"since": "7d"}).Message, `(?s)Tickets asked: 1 .*- build, blocked: 1 \(\S+\): `+id)
}
