package run

import (
	"testing"

	"feature-factory/prime/pull"
)

func TestAFollowerWaitsForTheUpkeepOnceTheBranchBelowHasMoved(t *testing.T) {
	t.Parallel()
	own := pull.Request{Status: pull.Open, Head: "own", Base: "feature/1"}
	kept := Upkept{Own: PositionOf(own), Below: Position{Status: pull.Open, Head: "red", Base: "main"}}
	c := Common{Stack: Stack{On: "ff-1", Base: own.Base, Taken: "red", Kept: kept}}
	for tip, want := range map[string]bool{"": false, "red": false, "repaired": true} {
		if got := c.inStack(pull.Snapshot{Pull: own, BaseTip: tip}).Stack.Unkept; got != want {
			t.Errorf("with the tip %q below, it waits: %v", tip, got)
		}
	}
}
