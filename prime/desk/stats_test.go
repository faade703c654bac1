package desk

import (
	"testing"

	"feature-factory/prime/run"
	"feature-factory/prime/stats"
)

func TestStatsHaveTheRightsOfADigest(t *testing.T) {
	t.Parallel()
	runs := []run.Run{
		ended(1, "/shop", run.Principal{}, run.Blocked, 1),
		ended(2, "/private", asker, run.Failed, 1),
		ended(3, "/private", run.Principal{}, run.Failed, 1),
	}
	for i := range runs {
		runs[i].Spend.Used.Cost = float64(int(1) << i)
	}
	d := newDesk(t, Access{Approver: "lead", Peers: []string{asker.Name, "other"}}, runs...)
	for _, c := range []struct {
		caller Caller
		cost   float64
	}{
		{operator, 7}, {Caller{Role: Insider}, 7}, {peerNamed("lead"), 7}, {askingPeer, 3}, {peerNamed("other"), 1},
	} {
		reply, err := d.Do(t.Context(), c.caller, Command{Verb: Stats})
		must(t, err)
		digest, err := d.Do(t.Context(), c.caller, Command{Verb: Digest})
		must(t, err)
		got := reply.Stats.Total.Cost.Dollars()
		if got != c.cost || got != digest.Summary.Cost || reply.Stats.Earlier != (stats.Earlier{}) {
			t.Errorf("%v sees $%v, and $%v in a digest, want $%v", c.caller, got, digest.Summary.Cost, c.cost)
		}
	}
	if _, err := d.Do(t.Context(), peerNamed("outsider"), Command{Verb: Stats}); !isRefusal(err, "not among the peers") {
		t.Errorf("an outsider gets %v", err)
	}
	if _, err := d.Do(t.Context(), operator, Command{Verb: Stats, Text: "soon"}); !isRefusal(err, "not a time") {
		t.Errorf("a bad time gets %v", err)
	}
}
