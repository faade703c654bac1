package confine

import (
	"path/filepath"
	"slices"
)

// addNodePackage collects the package that holds a script in a real folder, and the modules that Node would find from
// there. That matters for a program that is linked from a working copy: an installed one has it all in node_modules.
func (s *survey) addNodePackage(dir string) {
	if slices.Contains(names(dir), "node_modules") {
		return
	}
	for ; !s.isPersonal(dir); dir = filepath.Dir(dir) {
		if trace(filepath.Join(dir, "package.json")).exists() {
			s.addWithoutSecrets(dir)
			break
		}
	}
	for ; !s.isPersonal(dir); dir = filepath.Dir(dir) {
		s.addNodeModules(filepath.Join(dir, "node_modules"))
	}
}

// addNodeModules also collects the packages of a workspace, which are links out of node_modules.
func (s *survey) addNodeModules(modules string) {
	if !s.add(modules) || !s.firstVisit(modules) {
		return
	}
	for _, manifest := range matches(modules, "*/package.json", "@*/*/package.json") {
		if pkg := trace(filepath.Dir(manifest)).real; !within(pkg, modules) {
			s.addWithoutSecrets(pkg)
		}
	}
}
