package markdown

import (
	"testing"

	"feature-factory/prime/desk"
	"feature-factory/prime/queue"
	"feature-factory/prime/run"
)

func TestAPoolIsWordedWithoutItsMachinesNames(t *testing.T) {
	t.Parallel()
	for _, tt := range []struct {
		word   func(desk.View, func(string) string) string
		state  run.State
		change func(*desk.View)
		want   string
	}{
		{Status, run.Working, func(v *desk.View) { v.Silent = true }, "Its machine gives no sign of life"},
		{Status, run.Working, func(v *desk.View) { v.CancelPending = true }, "A cancel is requested"},
		{Status, run.Queued, func(v *desk.View) { v.WhyQueued = queue.NoShare }, "share of the operator's daily cap"},
		{Status, run.Queued, func(v *desk.View) {
			v.WhyQueued = queue.Unclaimed
			v.PreflightFailure = "only attic has the tag macos, and it is drained"
		}, "It waits for a machine to take it. The operator must look at that"},
		{Result, run.Ended, func(v *desk.View) {
			v.Outcome = run.Failed
			v.Reason = "its machine, attic, was forgotten"
			v.Lost = true
			v.Retriable = true
		}, "Its machine is gone, with all that it had not pushed.\n\nIt cannot be resumed. To start afresh"},
	} {
		v := view(tt.state, tt.change)
		v.Machine = "attic"
		text := tt.word(v, public)
		wants(t, text, tt.want)
		lacks(t, text, "attic")
	}
}
