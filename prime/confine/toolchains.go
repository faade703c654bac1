package confine

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"feature-factory/prime/util/searchpath"
	"feature-factory/prime/util/unattended"
)

// packagedFolders hold thousands of programs, whose links lead only to the system's own files.
var packagedFolders = []string{"/usr/bin", "/usr/sbin", "/bin", "/sbin"}

// certificateVariables name the authorities that tools trust, without which no download works behind a company's proxy.
var certificateVariables = []string{
	"SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT", "GIT_SSL_CAINFO",
	"CARGO_HTTP_CAINFO", "SSL_CERT_DIR", "NIX_SSL_CERT_FILE", "AWS_CA_BUNDLE",
}

// Toolchains returns what a policy must let a command read, so that the programs on the PATH of env work, and the named
// programs too. Each of those is a name on that PATH or an absolute path. Pass the operator's env, with its HOME.
//
// It returns installations, and not what lies around them: never the home, a folder such as ~/.local/share or
// ~/.config, or the credentials that tools keep beside their programs. It leaves out a version manager's
// settings if they hold variables or a token. Relative entries of PATH are ignored. It follows links and the first
// lines of scripts, but cannot know what a script goes on to run. It reads every folder on PATH, which takes a few
// milliseconds.
func Toolchains(env []string, programs ...string) []string {
	s := newSurvey(env)
	path := unattended.Getenv(env, "PATH")
	for _, dir := range filepath.SplitList(path) {
		s.addProgramFolder(dir)
	}
	for _, m := range s.managers {
		if searchpath.Find(path, m.program) != "" {
			s.addManager(m)
		}
	}
	for _, name := range []string{"GOROOT", "JAVA_HOME"} {
		s.addProgramFolder(filepath.Join(unattended.Getenv(env, name), "bin"))
	}
	for _, name := range certificateVariables {
		for _, path := range filepath.SplitList(unattended.Getenv(env, name)) {
			s.add(path)
		}
	}
	for _, program := range programs {
		s.addProgram(cmp.Or(searchpath.Find(path, program), program))
	}
	return s.result()
}

// A survey collects the files of toolchains.
type survey struct {
	home     string
	personal []string // personal folders hold much besides programs, so nothing that contains one is collected.
	secrets  []string // secrets are the real paths of credentials, which are left out of whatever is collected.
	managers []manager
	found    map[string]route
	visited  map[string]bool // visited has the real paths of the programs and folders that have been looked into.
}

func newSurvey(env []string) *survey {
	home := unattended.Getenv(env, "HOME")
	personal := []string{"/tmp", "/var/tmp", "/run", runtimeFolder(), "/home"}
	for _, name := range []string{"", ".local/share", ".local/state", ".config", ".cache", ".cargo", ".ssh", "Library"} {
		personal = append(personal, filepath.Join(home, name))
	}
	for _, name := range settingsVariables {
		personal = append(personal, unattended.Getenv(env, name))
	}
	return &survey{
		home:     trace(home).real,
		personal: realPaths(traceAll(personal)),
		secrets:  credentials(env),
		managers: managers(env),
		found:    map[string]route{},
		visited:  map[string]bool{},
	}
}

// add collects a path, and reports whether it exists and may be shown.
// Of a folder with a credential somewhere in it, it collects all the rest.
func (s *survey) add(path string) bool {
	r := trace(path)
	if !filepath.IsAbs(path) || !r.exists() || s.isPersonal(r.real) || withinAny(r.real, s.secrets) {
		return false
	}
	if !holdsAny(r.real, s.secrets) {
		s.found[r.given] = r
	} else if !slices.ContainsFunc(r.links, func(link string) bool { return within(link, r.real) }) { // That would be a loop.
		s.addMatches(path, "*")
	}
	return true
}

func (s *survey) isPersonal(folder string) bool {
	return holdsAny(folder, s.personal)
}

// firstVisit reports whether a real path has yet to be looked into, and notes that it now is.
func (s *survey) firstVisit(path string) bool {
	first := !s.visited[path]
	s.visited[path] = true
	return first
}

// addProgramFolder collects a folder of programs, its installation, and the programs that its links lead to.
func (s *survey) addProgramFolder(dir string) {
	r := trace(dir)
	if !filepath.IsAbs(dir) || !r.isDir() || s.isPersonal(r.real) {
		return
	}
	s.addWithoutSecrets(dir)
	if slices.Contains(packagedFolders, r.real) || !s.firstVisit(r.real) {
		return
	}
	s.addInstallation(r.real)
	entries, _ := os.ReadDir(r.real) // The command could not read such a folder either.
	for _, entry := range entries {
		if entry.Type()&fs.ModeSymlink != 0 {
			s.addProgram(filepath.Join(r.real, entry.Name()))
		}
	}
}

// addProgram collects an executable file, its installation and its interpreter.
func (s *survey) addProgram(path string) {
	r := trace(path)
	if !r.exists() || !r.info.Mode().IsRegular() || r.info.Mode()&0o111 == 0 || !s.add(path) {
		return
	}
	// Python finds its virtual environment by the path that it was started as, which is a link out of that environment.
	if dir := filepath.Dir(r.given); trace(filepath.Join(dir, "..", venvSettings)).exists() {
		s.addProgramFolder(dir)
	}
	if !s.firstVisit(r.real) {
		return
	}
	s.addInstallation(filepath.Dir(r.real))
	line := interpreterLine(r.real)
	if slices.ContainsFunc(line, func(word string) bool { return filepath.Base(word) == "node" }) {
		s.addNodePackage(filepath.Dir(r.real))
	}
	if len(line) > 0 {
		s.addProgram(line[0])
	}
}

// result returns the collected paths in order, without those that the others or the system's folders already show.
func (s *survey) result() []string {
	shown := slices.Clone(systemFolders)
	for _, r := range s.found {
		if r.isDir() {
			shown = append(shown, r.real)
		}
	}
	adds := func(path string) bool {
		return !withinAny(filepath.Dir(path), shown) && !slices.Contains(systemFolders, path)
	}
	var paths []string
	for path, r := range s.found {
		if adds(r.real) || slices.ContainsFunc(r.links, adds) {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}
