package e2e

import (
	"strings"
	"testing"

	"feature-factory/cmd/feature-factory/e2e/rig"
	primesim "feature-factory/prime/agent/sim"
)

func TestAHugeDiffIsListedWholeInAShellAndThroughMCP(t *testing.T) {
	t.Parallel()
	parks := primesim.Play{Git: true, Mishaps: []primesim.Mishap{{At: "spec", Kind: primesim.Park}}}
	r := rig.New(t, primesim.Script{Default: parks})
	r.Serve()
	r.Says("run", "42")
	v := r.Status("42")
	rig.Tool(t, v.Sandbox, "sh", "-ec", `seq -f 'package %g of the lock file, at some version' 30000 > a.lock; mkdir zz
		for n in $(seq 350); do seq -f "line %g of $n" 5 > zz/$n.go; done`)

	piped, err := r.Command("diff", "42").Output()
	rig.Must(t, err)
	for door, text := range map[string]string{
		"a shell": r.Says("diff", "42"),
		"a pipe":  string(piped),
		"MCP":     connectMCP(r).try("get_diff", toolArgs{"run": v.ID}, nil).text,
	} {
		top, list, _ := strings.Cut(text, "a.lock | +30000 -0 (cut)")
		list, patch, _ := strings.Cut(list, "diff --git")
		if !strings.Contains(top, "351 files changed, 31750 insertions(+)\nThe patch is cut") {
			t.Errorf("%s begins:\n%.500s", door, text)
		}
		if strings.Count(list, "zz/") < 350 || !strings.Contains(patch, "+line 5 of 9\n") {
			t.Errorf("%s lists %d small files, or lacks the patch of the smallest", door, strings.Count(list, "zz/"))
		}
	}

	type totals struct{ Files, Added, Removed int }
	var w struct {
		Totals totals
		Files  []struct{}
		Cut    bool
		Patch  string
	}
	r.Decode(&w, "diff", "42", "--json")
	if w.Totals != (totals{Files: 351, Added: 31750}) || len(w.Files) != 351 || !w.Cut || len(w.Patch) > 1<<20 {
		t.Errorf("--json has %+v in %d files, and %d bytes", w.Totals, len(w.Files), len(w.Patch))
	}
}
