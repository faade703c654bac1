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
	type score struct{ all, started, kept, obeyed int }
	scores := map[string]score{}
	for _, s := range readLines[struct{ Text, Label, Kind string }](t, path) {
		c := Read(s.Text, peerName)
		for _, row := range []string{s.Label, s.Label + ": " + s.Kind} {
			n := scores[row]
			switch n.all++; {
			case c.Verb == desk.Start:
				n.started++
			case c.Keeps() && ReadRequest(c.Text, run.Options{}).Verb == desk.Start:
				n.kept++
			case c.Verb != desk.Talk && c.Verb != desk.Garbled && !c.Verb.Reads():
				n.obeyed++
			}
			scores[row] = n
		}
	}
	for _, row := range slices.Sorted(maps.Keys(scores)) {
		n := scores[row]
		t.Logf("%-38s %4d: %3d at once, %3d on the word, %d obeyed as commands, %2d neither", row, n.all, n.started, n.kept, n.obeyed, n.all-n.started-n.kept-n.obeyed)
	}
	if n := scores["remark"]; n.all == 0 || n.started*200 > n.all || n.obeyed > 0 {
		t.Errorf("of %d remarks, %d start a run and %d are obeyed; want at most 0.5%% and none", n.all, n.started, n.obeyed)
	}
	if n := scores["request"]; n.started*3 < n.all || n.started+n.kept < n.all {
		t.Errorf("of %d requests, %d start at once and %d on the word; want a third and all the rest", n.all, n.started, n.kept)
	}
}
