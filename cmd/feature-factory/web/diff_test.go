package web

import (
	"os/exec"
	"strings"
	"testing"

	primesim "feature-factory/prime/agent/sim"
)

func TestAPageListsEveryFileOfAHugeDiff(t *testing.T) {
	t.Parallel()
	skipIfShort(t)
	r := newRig(t, primesim.Play{Git: true})
	v := r.atLastGate("42")
	grow := exec.CommandContext(t.Context(), "sh", "-ec", `git reset -q --hard origin/main
		seq -f 'package %g of the lock file, at some version' 30000 > a.lock; mkdir zz
		for n in $(seq 350); do seq -f "line %g of $n" 5 > zz/$n.go; done
		git add a.lock zz; git -c user.name=a -c user.email=a@example.com commit -qm Grow`)
	grow.Dir = v.Sandbox
	must(t, grow.Run())
	for _, path := range []string{"", "/diff"} {
		page := r.request("/runs/"+v.ID+path, nil)
		r.want(page, 200, "<ins>+31750</ins> <del>−0</del>", "351 files changed", "<ins>+30000</ins>", "line 5 of 99")
		top, rest, _ := strings.Cut(page.body, "<code>a.lock</code>")
		if !strings.Contains(top, "Lines are left out of 1 of the 351 files") || strings.Count(rest, "<code>zz/") != 350 {
			t.Errorf("%q lists %d small files, after:\n%s", path, strings.Count(rest, "<code>zz/"), top)
		}
	}
	text := r.request("/runs/"+v.ID+"/patch", nil).body
	top, _, _ := strings.Cut(text, "diff --git")
	if !strings.Contains(top, "The patch is cut") || strings.Count(top, " | +") != 351 {
		t.Errorf("as text it begins:\n%.500s", text)
	}
}
