package home

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"feature-factory/prime/util/lazy"
	"feature-factory/prime/util/searchpath"
)

const (
	npmSource lazy.Regexp = `^npm:\s*((?:@[^@/]+/)?[^@/\s]+)`
	// gitSource is a package that Prime keeps in the agent folder.
	gitSource lazy.Regexp = `^\s*(git|github|https?|ssh):`
	npmPrefix lazy.Regexp = `(?m)^\s*prefix\s*=\s*"?([^"\r\n]+)`
)

// addPackages collects Prime's packages. Each that it finds is named by its path in settings, because npm, which Prime
// would ask for the path, does not see the operator's ~/.npmrc in a run.
func (s *sharing) addPackages(settings object) {
	packages := list(settings, "packages")
	for i, entry := range packages {
		switch entry := entry.(type) {
		case string:
			packages[i] = s.addPackage(entry, settings)
		case object:
			entry["source"] = s.addPackage(text(entry, "source"), settings)
		}
	}
}

// addPackage returns the source that the run's settings are to have.
func (s *sharing) addPackage(source string, settings object) string {
	h := s.home
	if source == "" || gitSource.Matches(source) {
		return source
	}
	path := h.resolve(source, h.agentDir())
	if groups := npmSource.Groups(source); groups != nil {
		modules := h.globalModules(list(settings, "npmCommand"))
		if modules == "" {
			return source
		}
		path = filepath.Join(modules, groups[1])
	}
	if !s.add(path) {
		return source
	}
	s.addDependencies(path, map[string]bool{})
	return path
}

// gitPackages returns the clones in the agent folder, by their paths from it. It leaves out one whose remote's address
// holds a GitHub token.
func (h Home) gitPackages() []string {
	var clones []string
	_ = fs.WalkDir(os.DirFS(h.agentDir()), "git", func(name string, entry fs.DirEntry, _ error) error {
		if entry == nil || !entry.IsDir() {
			return nil // What cannot be read cannot be shared.
		}
		config, err := os.ReadFile(filepath.Join(h.agentDir(), name, ".git/config"))
		if err == nil && !h.holdsGitHubToken(string(config)) {
			clones = append(clones, name)
		}
		if err == nil {
			return fs.SkipDir
		}
		return nil
	})
	return clones
}

// addDependencies collects the modules that a package needs from outside its folder, where Node would find them.
func (s *sharing) addDependencies(pkg string, visited map[string]bool) {
	pkg, err := filepath.EvalSymlinks(pkg)
	if err != nil || visited[pkg] {
		return
	}
	visited[pkg] = true
	manifest, _ := readObject(filepath.Join(pkg, "package.json")) // A package need not have one.
	for name := range child(manifest, "dependencies") {
		module := findModule(pkg, name)
		if module != "" && !within(module, pkg) && s.add(module) {
			s.addDependencies(module, visited)
		}
	}
}

func findModule(from, name string) string {
	for dir := from; dir != "/" && filepath.IsLocal(name); dir = filepath.Dir(dir) {
		module := filepath.Join(dir, "node_modules", name)
		if _, err := os.Stat(module); err == nil {
			return module
		}
	}
	return ""
}

// globalModules returns what `npm root -g` prints, without the time that it takes, or "" if that cannot be told.
// A Node that a version manager picks keeps its modules in the manager's folder, which a run sees as a toolchain.
func (h Home) globalModules(npmCommand []any) string {
	if len(npmCommand) > 0 && npmCommand[0] == "bun" {
		return filepath.Join(h.resolve(cmp.Or(h.getenv("BUN_INSTALL"), ".bun"), h.Real), "install/global/node_modules")
	}
	prefix := cmp.Or(h.getenv("npm_config_prefix"), h.getenv("NPM_CONFIG_PREFIX"), h.npmrcPrefix())
	if prefix != "" {
		return filepath.Join(h.resolve(prefix, h.Real), "lib/node_modules")
	}
	node, err := filepath.EvalSymlinks(searchpath.Find(h.getenv("PATH"), "node"))
	if err != nil || !filepath.IsAbs(node) || len(npmCommand) > 0 {
		return ""
	}
	return filepath.Join(node, "../../lib/node_modules")
}

func (h Home) npmrcPrefix() string {
	npmrc, _ := os.ReadFile(h.resolve(cmp.Or(h.getenv("NPM_CONFIG_USERCONFIG"), ".npmrc"), h.Real)) // Many have none.
	groups := npmPrefix.Groups(string(npmrc))
	if groups == nil {
		return ""
	}
	return strings.ReplaceAll(groups[1], "${HOME}", h.Real)
}
