package main

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const module = "feature-factory/"

// Imports point from each wing to those after it.
var wings = []string{"cmd", "skills", "mesh", "prime", "profiles"}

// These packages are kept from more than their wing is. Tests are not held to this.
var mayNotImport = map[string][]string{
	"mesh/repowire":    {"mesh/ask", "mesh/peer", "mesh/wording", "prime/desk", "prime/run"}, // it knows nothing of runs
	"mesh/ask":         {"mesh/"},                                                            // it only reads
	"mesh/wording":     {"mesh/peer", "mesh/repowire", "prime/github"},                       // it only words
	"prime/agent":      {"prime/factory", "prime/run"},                                       // it knows nothing of the factory
	"prime/guard":      {"prime/journal", "prime/supervisor"},                                // it shares nothing that can fail
	"prime/run":        {"prime/journal", "prime/guard", "prime/github"},
	"prime/pull":       {"prime/github", "prime/run"},
	"prime/pullreader": {"prime/run"},
	"prime/queue":      {"prime/journal", "prime/guard", "prime/github"},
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
	wing := func(path string) int { return slices.Index(wings, strings.Split(path, "/")[0]) }
	for line := range strings.Lines(string(out)) {
		fields := strings.Fields(line)
		if len(fields) != 3 || !strings.HasPrefix(fields[1], module) {
			continue
		}
		from, to := strings.TrimPrefix(fields[0], module), strings.TrimPrefix(fields[1], module)
		barred := fields[2] == "code" && slices.ContainsFunc(mayNotImport[from], func(prefix string) bool { return strings.HasPrefix(to, prefix) })
		if barred || wing(from) < 0 || wing(to) < wing(from) {
			t.Errorf("%s imports %s", from, to)
		}
	}
}

func TestTheWingsHoldPackagesOnly(t *testing.T) {
	t.Parallel()
	for _, wing := range []string{"mesh", "prime"} {
		if loose, _ := filepath.Glob("../../" + wing + "/*.*"); len(loose) > 0 {
			t.Errorf("loose files: %v", loose)
		}
	}
}
