package ask

import (
	"maps"
	"os"
	"slices"
	"testing"

	"feature-factory/prime/desk"
	"feature-factory/prime/run"
)

// TestCorpus scores the file that ASK_CORPUS names. Each of its lines is JSON with a
// text, a kind, and the label "request" or "remark". Only counts are printed, so
// that a held-out file stays unread.
func TestCorpus(t *testing.T) {
	t.Parallel()
	path := os.Getenv("ASK_CORPUS")
	if path == "" {
		t.Skip("ASK_CORPUS names no file")
	}
	type score struct{ all, started, pending, obeyed int }
	scores := map[string]score{}
	for _, s := range readLines[struct{ Text, Label, Kind string }](t, path) {
		r := read(s.Text)
		for _, row := range []string{s.Label, s.Label + ": " + s.Kind} {
			n := scores[row]
			n.all++
			switch {
			case r.Command.Verb == desk.Start:
				n.started++
			case r.Remark.Pending() && ReadRequest(r.Remark.Text, run.Options{}).IsCommand():
				n.pending++
			case r.IsCommand() && !r.Command.Verb.Reads():
				n.obeyed++
			}
			scores[row] = n
		}
	}
	for _, row := range slices.Sorted(maps.Keys(scores)) {
		n := scores[row]
		t.Logf("%-38s %4d: %3d at once, %3d on the word, %d obeyed as commands, %2d neither",
			row, n.all, n.started, n.pending, n.obeyed, n.all-n.started-n.pending-n.obeyed)
	}
	if n := scores["remark"]; n.all == 0 || n.started*200 > n.all || n.obeyed > 0 {
		t.Errorf("of %d remarks, %d start a run and %d are obeyed; want at most 0.5%% and none", n.all, n.started, n.obeyed)
	}
	if n := scores["request"]; n.started*3 < n.all || n.started+n.pending < n.all {
		t.Errorf("of %d requests, %d start at once and %d on the word; want a third and all the rest",
			n.all, n.started, n.pending)
	}
}
