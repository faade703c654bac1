package confine

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const venvSettings = "pyvenv.cfg"

// prefixParts are what any installation keeps beside its bin folder.
var prefixParts = []string{"lib", "lib32", "lib64", "libexec", "include", "share"}

// layouts says what else belongs to an installation, by a file that only its kind has. Parts are patterns.
var layouts = []struct {
	mark  string
	parts []string
}{
	{mark: venvSettings, parts: []string{venvSettings}},
	{mark: "src/runtime", parts: []string{"."}},                                 // This is Go.
	{mark: "lib/modules", parts: []string{"conf", "jmods", "legal", "release"}}, // This is Java.
	{mark: "bin/m2.conf", parts: []string{"boot", "conf/logging"}},              // This is Maven. Its other settings hold keys.
	{mark: "conda-meta", parts: []string{"etc", "ssl", "*-conda*-linux-*"}},
	{mark: "Cellar", parts: []string{"Cellar", "Homebrew", "etc", "opt"}},
	{mark: "install/global", parts: []string{"install/global"}}, // This is Bun.
}

// workingCopyNames are patterns for what a working copy holds beside its programs.
var workingCopyNames = []string{".env", ".env.*", ".envrc", ".git", ".netrc", ".npmrc", ".pypirc"}

// addInstallation collects what the programs in a real folder were installed with.
func (s *survey) addInstallation(dir string) {
	for _, m := range s.managers {
		if within(dir, trace(m.folder).real) {
			s.addManager(m)
		}
	}
	if project, _, found := strings.Cut(dir+"/", "/node_modules/"); found {
		s.add(filepath.Join(project, "node_modules"))
		return
	}
	prefix := filepath.Dir(dir)
	switch {
	case filepath.Base(dir) != "bin" && filepath.Base(dir) != "sbin":
	case prefix == trace(filepath.Join(s.home, ".local")).real: // Here `pip install --user` keeps its packages.
		s.addMatches(prefix, "lib/python*")
	case !s.isPersonal(prefix) && !withinAny(dir, packagedFolders):
		s.addPrefix(prefix)
		s.addProgramFolder(dir)
	}
}

func (s *survey) addPrefix(prefix string) {
	if !s.firstVisit(prefix + "/") { // The slash tells this visit from one to a folder of programs.
		return
	}
	s.secrets = append(s.secrets, realPaths(traceAll(matches(prefix, "etc/npmrc")))...)
	s.addMatches(prefix, prefixParts...)
	for _, layout := range layouts {
		if trace(filepath.Join(prefix, layout.mark)).exists() {
			s.addMatches(prefix, layout.parts...)
		}
	}
	// A virtual environment may hold a copy of Python and no link to it, but still needs that Python's library.
	settings, _ := os.ReadFile(filepath.Join(prefix, venvSettings)) // Most installations have none.
	for line := range strings.Lines(string(settings)) {
		if base, found := strings.CutPrefix(line, "home = "); found {
			s.addProgramFolder(strings.TrimSpace(base))
		}
	}
}

// addWithoutSecrets collects a folder. If that is a working copy, it collects only the entries without a leading dot.
func (s *survey) addWithoutSecrets(dir string) {
	if s.isPersonal(trace(dir).real) {
		return
	}
	if len(matches(dir, workingCopyNames...)) == 0 {
		s.add(dir)
		return
	}
	s.addMatches(dir, "[^.]*")
}

func (s *survey) addMatches(dir string, patterns ...string) {
	for _, path := range matches(dir, patterns...) {
		s.add(path)
	}
}

// matches returns the paths in dir that fit any of the patterns. The name of dir is not taken for a pattern.
func matches(dir string, patterns ...string) []string {
	quoted := strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`).Replace(dir)
	var paths []string
	for _, pattern := range patterns {
		found, _ := filepath.Glob(filepath.Join(quoted, pattern)) // This fails only for a malformed pattern.
		paths = slices.Concat(paths, found)
	}
	return paths
}

// interpreterLine returns the words after a script's #!, or none if the file is no script.
func interpreterLine(path string) []string {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, 256)) // The kernel reads no more.
	line, _, _ := strings.Cut(string(head), "\n")
	if words, found := strings.CutPrefix(line, "#!"); found {
		return strings.Fields(words)
	}
	return nil
}
