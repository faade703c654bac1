package e2e

import (
	"encoding/json"
	"strings"
	"testing"

	primesim "feature-factory/prime/agent/sim"
	"feature-factory/prime/clone"
	"feature-factory/prime/desk"
)

func TestAHugeDiffIsListedWholeInAShellAndThroughMCP(t *testing.T) {
	t.Parallel()
	r := mcpRig(t)
	parks := primesim.Play{Git: true, Mishaps: []primesim.Mishap{{At: "spec", Kind: primesim.Park}}}
	must(t, r.prime.SetScript(primesim.Script{Default: parks}))
	r.serve()
	r.says(nil, "run", "42")
	v := r.viewOf("42")
	tool(t, v.Sandbox, "sh", "-ec", `seq -f 'package %g of the lock file, at some version' 30000 > a.lock; mkdir zz
		for n in $(seq 350); do seq -f "line %g of $n" 5 > zz/$n.go; done`)

	piped, err := r.command("diff", "42").Output()
	must(t, err)
	for door, text := range map[string]string{
		"a shell": r.says(nil, "diff", "42"),
		"a pipe":  string(piped),
		"MCP":     r.mcpClient(mcpProtocol).try("get_diff", toolArgs{"run": v.ID}, nil).text,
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

	var w desk.Work
	must(t, json.Unmarshal([]byte(r.output("diff", "42", "--json")), &w))
	if w.Totals != (clone.Totals{Files: 351, Added: 31750}) || len(w.Files) != 351 || !w.Cut || len(w.Patch) > 1<<20 {
		t.Errorf("--json has %+v in %d files, and %d bytes", w.Totals, len(w.Files), len(w.Patch))
	}
}
