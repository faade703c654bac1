package home

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const (
	pythonVariable = "PRIME_AGENT_KERNEL_PYTHON"
	venvVariable   = "PRIME_AGENT_KERNEL_VENV"

	// privateVenv is the environment that Prime manages in a run. The operator's is seen at the usual path.
	privateVenv = agentFolder + "/run-venv"
	venvConfig  = "pyvenv.cfg"
	// venvVersion is the file by which Prime tells whether an environment is fresh.
	venvVersion = ".bootstrap-version"
)

// addKernel provides the Python of Prime's kernel.
//
// A Python that the operator has named is only read by Prime, so it is shared. One that Prime manages is rebuilt in
// place when it is stale, and only Prime can tell when that is. So the run gets a small environment of its own, which
// imports from the operator's and has the same version file. If that is fresh, Prime uses it at once. If it is stale
// or the operator has none, Prime builds a whole one in its place, with uv and the repository's cache.
func (s *sharing) addKernel(private privateHome) error {
	h := s.home
	if python := h.getenv(pythonVariable); python != "" {
		s.addPython(h.resolve(python, h.Real))
		return nil
	}
	s.add(filepath.Join(h.Real, ".local/bin/uv")) // Prime looks here even if it is not on PATH.
	// The lock of a build that was cut off names a process id, which a new sandbox gives to another process.
	if err := private.remove(privateVenv + ".bootstrap.lock"); err != nil {
		return err
	}
	venv := h.resolve(cmp.Or(h.getenv(venvVariable), agentFolder+"/kernel-venv"), h.Real)
	layer, found := layerOver(venv)
	if !found {
		return nil
	}
	s.addPython(filepath.Join(venv, "bin/python"))
	if private.isFolder(privateVenv) { // A reopened run keeps what it has installed or built.
		return nil
	}
	for name, content := range layer.files {
		if err := private.write(privateVenv+"/"+name, content); err != nil {
			return err
		}
	}
	return private.link(privateVenv+"/bin/python", layer.python)
}

// A layer is a virtual environment that has no packages, and imports those of another.
type layer struct {
	python string
	files  map[string][]byte
}

// layerOver returns a layer over a virtual environment, and whether that is one which Prime has finished building.
func layerOver(venv string) (layer, bool) {
	python, pythonErr := filepath.EvalSymlinks(filepath.Join(venv, "bin/python"))
	config, configErr := os.ReadFile(filepath.Join(venv, venvConfig))
	version, versionErr := os.ReadFile(filepath.Join(venv, venvVersion))
	libraries, _ := os.ReadDir(filepath.Join(venv, "lib")) // Without it there are no entries.
	if errors.Join(pythonErr, configErr, versionErr) != nil {
		return layer{}, false
	}
	l := layer{python: python, files: map[string][]byte{venvConfig: config, venvVersion: version}}
	for _, library := range libraries {
		if strings.HasPrefix(library.Name(), "python") {
			packages := filepath.Join("lib", library.Name(), "site-packages")
			quoted, _ := json.Marshal(filepath.Join(venv, packages)) // A JSON string is a Python string too.
			// Unlike a bare path, addsitedir also finds the skills that are installed as editable packages.
			l.files[packages+"/operator.pth"] = fmt.Appendf(nil, "import site; site.addsitedir(%s)\n", quoted)
		}
	}
	return l, true
}

// addPython collects a Python's installation, and the one that it is based on if it is a virtual environment.
func (s *sharing) addPython(python string) {
	programs := []string{filepath.Dir(python)}
	if target, err := filepath.EvalSymlinks(python); err == nil {
		programs = append(programs, filepath.Dir(target))
	}
	config, _ := os.ReadFile(filepath.Join(python, "../..", venvConfig)) // Only a virtual environment has one.
	for line := range strings.Lines(string(config)) {
		if base, found := strings.CutPrefix(line, "home = "); found {
			programs = append(programs, strings.TrimSpace(base))
		}
	}
	s.add(python)
	for _, dir := range programs {
		if filepath.Base(dir) != "bin" {
			continue
		}
		// The folder above is not shared whole, since it may be ~/.local.
		for _, part := range []string{"bin", "lib", "lib64", venvConfig} {
			s.add(filepath.Join(dir, "..", part))
		}
	}
}
