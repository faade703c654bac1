package profiles

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
)

// An agent is the front matter of one file in the feature skill's agents directory.
type agent struct{ name, role, effort string }

// usualAgents are the ones that the feature skill ships.
var usualAgents = []agent{
	{"backend-builder", "builder", "medium"},
	{"codebase-researcher", "research", "medium"},
	{"design-interpreter", "design", "high"},
	{"frontend-builder", "builder", "medium"},
	{"implementation-validator", "reviewer", "xhigh"},
	{"spec-writer", "planning", "xhigh"},
	{"story-reader", "story", "low"},
	{"story-writer", "story", "high"},
	{"test-verifier", "test", "medium"},
	{"work-decomposer", "planning", "xhigh"},
	{"work-reviewer", "reviewer", "high"},
}

// labels lists the entries that can apply to a, most specific first.
func (a agent) labels() []string {
	return []string{"profiles." + a.name, "profiles." + cmp.Or(a.role, a.name), "profiles.default", "profile"}
}

// FactoryPackage returns the folder of the npm package feature-factory that Node
// would find from the first skill that has one, or "" if none has.
func FactoryPackage(skills ...string) string {
	for _, skill := range skills {
		resolved, err := filepath.EvalSymlinks(skill)
		if skill == "" || err != nil { // An empty path would resolve to the working directory.
			continue
		}
		for _, parent := range ancestors(resolved) {
			pkg := filepath.Join(parent, "node_modules", "feature-factory")
			if _, err := os.Stat(filepath.Join(pkg, "package.json")); err == nil {
				return pkg
			}
		}
	}
	return ""
}

// ancestors lists path and every directory above it.
func ancestors(path string) []string {
	path, _ = filepath.Abs(path)
	paths := []string{path}
	for path != filepath.Dir(path) {
		path = filepath.Dir(path)
		paths = append(paths, path)
	}
	return paths
}

func readAgents(dir string) []agent {
	var agents []agent
	files, _ := os.ReadDir(dir) // The adapter, too, takes an unreadable directory as empty.
	for _, file := range files {
		stem, ok := strings.CutSuffix(file.Name(), ".md")
		if !ok {
			continue
		}
		if data, err := os.ReadFile(filepath.Join(dir, file.Name())); err == nil {
			meta := frontMatter(string(data))
			agents = append(agents, agent{cmp.Or(meta["name"], stem), meta["role"], meta["effort"]})
		}
	}
	return agents
}

// frontMatter reads "key: value" lines as the adapter does, which is not as
// YAML: quotes and comments stay in the value, and a line ending in CRLF is lost.
func frontMatter(text string) map[string]string {
	meta := map[string]string{}
	lines := strings.Split(text, "\n")
	isFence := func(line string) bool { return strings.Trim(line, " \t\r\ufeff") == "---" }
	if !isFence(lines[0]) {
		return meta
	}
	for _, line := range lines[1:] {
		if isFence(line) {
			break
		}
		key, value, _ := strings.Cut(line, ":")
		value = strings.Trim(value, " \t")
		if value != "" && !strings.Contains(value, "\r") {
			meta[key] = value
		}
	}
	return meta
}
