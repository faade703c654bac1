package desk

import (
	"strings"
	"testing"

	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
)

func TestAStrayOptionIsRefusedWithTheCommandThatAppliesIt(t *testing.T) {
	t.Parallel()
	const id = "ff-3f9a2c1d"
	for _, tt := range []struct {
		verb       Verb
		text, want string
	}{
		{Revise, "--urgent Use cents", ": urgent RUN"},
		{Retry, "—urgent", ": urgent RUN"},
		{Resume, "--urgent", ": urgent RUN"},
		{Steer, "--urgent", ": urgent " + id},
		{Revise, "--max-cost 5 Use cents", ": run --max-cost 5 " + id},
		{Steer, "--reviewer=bob", ": run --reviewer bob " + id},
		{Resume, "--max-cost 50", ": run --max-cost 50 <the same request>"},
		{Resume, "--max-cost", ": run --max-cost USD <the same request>"},
		{Steer, "--max-cost", ": run --max-cost USD " + id},
		{Retry, "--gated", ": retry " + id},
		{Revise, "--base dev Use cents", ": revise " + id + " <text>"},
	} {
		c := call{Command: Command{Verb: tt.verb, Text: tt.text}, run: run.Run{Common: run.Common{ID: id}}}
		err := refuseOption(c)
		if !refusal.Is(err) || !strings.HasSuffix(err.Error(), tt.want) {
			t.Errorf("%s %s: got %v, want a refusal that ends %q", tt.verb, tt.text, err, tt.want)
		}
	}
	if err := refuseOption(call{Command: Command{Verb: Revise, Text: "Add an --urgent flag"}}); err != nil {
		t.Errorf("an option inside the text is refused: %v", err)
	}
}
