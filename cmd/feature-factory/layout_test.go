package main

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const module = "feature-factory/"

// layers are the top-level folders. A package may import only from its own layer and those after it.
var layers = []string{"cmd", "skills", "mesh", "prime", "profiles"}

// behindTheDesk holds the packages through which a run can be changed with no permission check.
var behindTheDesk = []string{"prime/supervisor", "prime/runs", "prime/commands", "prime/scheduler"}

// mayNotImport holds the import prefixes that a package must avoid although its layer allows them. Its tests may use them.
var mayNotImport = map[string][]string{
	// The mesh's client knows nothing of runs.
	"mesh/repowire": {"mesh/ask", "mesh/peer", "mesh/wording", "prime/desk", "prime/run"},
	// Prime's client knows nothing of the feature skill.
	"prime/agent": {"prime/factory", "prime/run"},
	// The guard must work when the service cannot, so it shares nothing with it that can fail.
	"prime/guard": {"prime/journal", "prime/runs", "prime/supervisor"},
	// One machine's code knows of a pool only through package machines.
	"prime/desk":       {"prime/pool"},
	"prime/supervisor": {"prime/pool"},
	"prime/pool/store": {"prime/journal", "prime/runs"},
	// A door reaches runs only through the desk.
	"mesh/peer":                     behindTheDesk,
	"cmd/feature-factory/mcpserver": behindTheDesk,
	"cmd/feature-factory/onevent":   behindTheDesk,
	"cmd/feature-factory/web":       behindTheDesk,

	"cmd/feature-factory/tracker":          behindTheDesk,
	"cmd/feature-factory/tracker/intake":   behindTheDesk,
	"cmd/feature-factory/tracker/markdown": slices.Concat(behindTheDesk, []string{"prime/github"}),
	"cmd/feature-factory/tracker/report":   behindTheDesk,
	// The rest only parse, word or decide, or serve those that do.
	"mesh/ask":         {"mesh/"},
	"mesh/wording":     {"mesh/peer", "mesh/repowire", "prime/github"},
	"prime/run":        {"prime/journal", "prime/guard", "prime/github"},
	"prime/pull":       {"prime/github", "prime/run"},
	"prime/pullreader": {"prime/run"},
	"prime/queue":      {"prime/journal", "prime/guard", "prime/github"},
	"prime/stats":      {"prime/journal", "prime/guard", "prime/github"},
}

func TestImportsFollowTheFlow(t *testing.T) {
	t.Parallel()
	const format = `{{$p := .ImportPath}}{{range .Imports}}{{$p}} {{.}} code
{{end}}{{range .TestImports}}{{$p}} {{.}} test
{{end}}{{range .XTestImports}}{{$p}} {{.}} test
{{end}}`
	out, err := exec.Command("go", "list", "-tags=bench,realprime", "-f", format, module+"...").Output()
	if err != nil || !strings.Contains(string(out), module+"prime/run") {
		t.Fatalf("go list: %v\n%s", err, out)
	}
	layer := func(path string) int { return slices.Index(layers, strings.Split(path, "/")[0]) }
	for line := range strings.Lines(string(out)) {
		fields := strings.Fields(line)
		if len(fields) != 3 || !strings.HasPrefix(fields[1], module) {
			continue
		}
		from, to := strings.TrimPrefix(fields[0], module), strings.TrimPrefix(fields[1], module)
		matches := func(prefix string) bool { return strings.HasPrefix(to, prefix) }
		barred := fields[2] == "code" && slices.ContainsFunc(mayNotImport[from], matches)
		if barred || layer(from) < 0 || layer(to) < layer(from) {
			t.Errorf("%s imports %s", from, to)
		}
	}
}

func TestMeshAndPrimeHoldPackagesOnly(t *testing.T) {
	t.Parallel()
	for _, layer := range []string{"mesh", "prime"} {
		if loose, _ := filepath.Glob("../../" + layer + "/*.*"); len(loose) > 0 {
			t.Errorf("loose files: %v", loose)
		}
	}
}
