package profiles

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
)

// FindSkills returns the real path of every skill named feature that Prime
// would find for a session in repo, which may be empty. It looks in the extra
// paths, then in the project's and the user's skill folders, settings and
// packages. Patterns in the settings that filter those places are not applied.
// It asks npm for its global folder if the user's settings list an npm package.
func FindSkills(repo, home string, extra []string) []string {
	s := skillSearch{home: home, seen: map[string]bool{}}
	for _, path := range extra {
		s.visit(s.resolve(repo, path), anyMarkdown)
	}
	if repo != "" && repo != home {
		s.visitSettings(filepath.Join(repo, primeDir), projectSettings)
		for _, dir := range ancestors(repo) {
			s.visit(filepath.Join(dir, ".agents", "skills"), onlyFolders)
			if _, err := os.Stat(filepath.Join(dir, ".git")); err == nil {
				break
			}
		}
	}
	s.visitSettings(filepath.Join(home, primeDir), userSettings)
	s.visit(filepath.Join(home, ".agents", "skills"), onlyFolders)
	return s.found
}

// A settingsLevel says whose settings a directory has.
type settingsLevel int

const (
	projectSettings settingsLevel = iota
	userSettings
)

// A skillForm says what counts as a skill at the top of a tree.
type skillForm int

const (
	onlyFolders skillForm = iota // A skill is a folder with a SKILL.md.
	anyMarkdown                  // Any Markdown file is a skill too.
)

type skillSearch struct {
	home  string
	seen  map[string]bool // seen has real paths, so that a link finds no skill twice and a loop of links ends.
	found []string
}

// primeSettings is the part of Prime's settings.json that adds skills.
type primeSettings struct {
	Skills     []string       `json:"skills"`
	Packages   []primePackage `json:"packages"`
	NPMCommand []string       `json:"npmCommand"`
}

type primePackage struct {
	Source string   `json:"source"`
	Skills []string `json:"skills"` // present and empty turns the package's skills off
}

// UnmarshalJSON also accepts a bare source.
func (p *primePackage) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, &p.Source) == nil {
		return nil
	}
	type plain primePackage
	return json.Unmarshal(data, (*plain)(p))
}

// visitSettings searches the skills in one of Prime's settings directories, and those that its settings.json names.
func (s *skillSearch) visitSettings(dir string, level settingsLevel) {
	settings := readJSON[primeSettings](filepath.Join(dir, "settings.json"))
	for _, path := range settings.Skills {
		s.visitGlob(dir, path)
	}
	s.visit(filepath.Join(dir, "skills"), anyMarkdown)

	// Starting npm takes a good part of a second, so it is done at most once, and only for an npm package.
	modulesDir := sync.OnceValue(func() string {
		if level == userSettings {
			return s.globalModules(settings.NPMCommand)
		}
		return filepath.Join(dir, "npm", "node_modules")
	})
	for _, pkg := range settings.Packages {
		if pkg.Skills != nil && len(pkg.Skills) == 0 {
			continue
		}
		spec, isNPM := strings.CutPrefix(pkg.Source, "npm:")
		remote := gitRemote(pkg.Source)
		switch {
		case isNPM:
			if at := strings.LastIndex(spec, "@"); at > 0 {
				spec = spec[:at]
			}
			if modules := modulesDir(); modules != "" {
				s.visitPackage(filepath.Join(modules, spec))
			}
		case remote != "":
			s.visitPackage(filepath.Join(dir, "git", remote))
		default:
			s.visitPackage(s.resolve(dir, pkg.Source))
		}
	}
}

// gitRemote returns host/path for a package source that is a git URL.
func gitRemote(source string) string {
	form := regexp.MustCompile(`^(?:git:(?:\w+://)?|\w+://)/*(?:[^@/]+@)?([^:/]+)(?::\d+/|[:/])([^@#]+?)(?:\.git)?(?:[@#].*)?$`)
	if m := form.FindStringSubmatch(source); m != nil {
		return m[1] + "/" + m[2]
	}
	return ""
}

// globalModules returns where npm installs global packages, or "" if it will not say.
func (s *skillSearch) globalModules(npm []string) string {
	if len(npm) == 0 {
		npm = []string{"npm"}
	}
	ctx, cancel := context.WithTimeout(context.Background(), 20*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, npm[0], slices.Concat(npm[1:], []string{"root", "-g"})...)
	cmd.Env = append(os.Environ(), "HOME="+s.home, "npm_config_update_notifier=false")
	out, err := cmd.StdoutPipe()
	if err != nil || cmd.Start() != nil {
		return ""
	}
	// A child of npm's may keep the pipe open, so only the answer's line is read, and only until the time is up.
	context.AfterFunc(ctx, func() { _ = out.Close() })
	answer, _ := bufio.NewReader(out).ReadString('\n') // A failure shows in the exit status.
	if cmd.Wait() != nil {
		return ""
	}
	return strings.TrimSpace(answer)
}

func (s *skillSearch) visitPackage(dir string) {
	type manifest struct {
		Pi *struct{ Skills []string } `json:"pi"`
	}
	paths := []string{"skills"}
	if pi := readJSON[manifest](filepath.Join(dir, "package.json")).Pi; pi != nil {
		paths = pi.Skills
	}
	for _, path := range paths {
		s.visitGlob(dir, path)
	}
}

func (s *skillSearch) visitGlob(base, pattern string) {
	pattern = s.resolve(base, pattern)
	matches, _ := filepath.Glob(pattern)
	for _, path := range append(matches, pattern) {
		s.visit(path, anyMarkdown)
	}
}

// visit searches a file or a tree. A folder with a SKILL.md is one skill, and Prime looks no deeper.
func (s *skillSearch) visit(path string, form skillForm) {
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil || s.seen[resolved] {
		return
	}
	s.seen[resolved] = true
	entries, err := os.ReadDir(resolved)
	if err != nil {
		if strings.HasSuffix(path, ".md") && skillName(path) == "feature" {
			s.found = append(s.found, resolved)
		}
		return
	}
	if slices.ContainsFunc(entries, func(e os.DirEntry) bool { return e.Name() == "SKILL.md" }) {
		s.visit(filepath.Join(path, "SKILL.md"), onlyFolders)
		return
	}
	for _, e := range entries {
		name := e.Name()
		skipped := name[0] == '.' || name == "node_modules" || form == onlyFolders && strings.HasSuffix(name, ".md")
		if !skipped {
			s.visit(filepath.Join(path, name), onlyFolders)
		}
	}
}

func skillName(path string) string {
	data, err := os.ReadFile(path)
	if err != nil {
		return ""
	}
	declared := frontMatter(strings.ReplaceAll(string(data), "\r\n", "\n"))["name"]
	return cmp.Or(strings.Trim(declared, `"'`), filepath.Base(filepath.Dir(path)))
}

func (s *skillSearch) resolve(base, path string) string {
	path = ExpandHome(path, s.home)
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(base, path)
}

// readJSON returns as much of the file as can be read: to Prime, a broken one adds no skills.
func readJSON[T any](path string) T {
	var v T
	if data, err := os.ReadFile(path); err == nil {
		_ = json.Unmarshal(data, &v)
	}
	return v
}
