package confinement

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"feature-factory/prime/clone"
	"feature-factory/prime/confine"
	"feature-factory/prime/factory"
	"feature-factory/prime/processes"
	"feature-factory/prime/proxy"
	"feature-factory/prime/settings"
	"feature-factory/prime/util/files"
	"feature-factory/prime/warden"
	"feature-factory/profiles"
)

// sandbox returns what every confined command of the run may reach.
func (l Launch) sandbox(programs []string) *warden.Sandbox {
	dir, r, allowed := l.Settings.Dir, l.Run, l.confine()
	own, borrowed := dir.Work(r)
	s := &warden.Sandbox{
		Policy: confine.Policy{
			RealHome:    l.realHome(),
			Home:        dir.Home(r.ID),
			Caches:      dir.Caches(r.Repo),
			Temp:        processes.TempDir(r.ID, l.Env),
			Read:        slices.Concat([]string{borrowed, dir.GitSettings(r.ID)}, confine.Toolchains(l.Env, programs...), allowed.Read),
			Write:       slices.Concat([]string{own}, allowed.Write),
			Hide:        l.private(),
			HostNetwork: allowed.HostNetwork,
			Limits:      confine.DefaultLimits(),
		},
		Network: proxy.Rules{Ports: allowed.Ports, Hosts: allowed.Hosts, Upstream: proxy.UpstreamFrom(l.Env)},
	}
	if l.Settings.Closed != nil {
		for _, server := range l.Settings.Closed() {
			l.shutOut(s, server)
		}
	}
	return s
}

// shutOut keeps a sandbox from a server and from its keys, whatever the settings list.
func (l Launch) shutOut(s *warden.Sandbox, server settings.Server) {
	for _, key := range server.Keys {
		if filepath.IsAbs(key) && key != os.DevNull {
			s.Policy.Hide = append(s.Policy.Hide, key)
		}
	}
	for _, endpoint := range server.Endpoints {
		if filepath.IsAbs(endpoint) {
			s.Policy.Hide = append(s.Policy.Hide, l.socketPaths(endpoint)...)
		} else if _, port, err := net.SplitHostPort(endpoint); err == nil {
			number, _ := strconv.Atoi(port) // The server's client has checked it.
			s.Policy.DeniedPorts = append(s.Policy.DeniedPorts, number)
			s.Network.Closed = append(s.Network.Closed, proxy.Server{Name: server.Name, Address: endpoint})
		}
	}
}

// commonFolders may hold a server's socket, but hold too much else to be hidden.
var commonFolders = []string{"/", "/tmp", "/private/tmp", "/var/tmp", "/run", "/var/run"}

// socketPaths returns what hides a socket. That includes its folder, since a server that restarts makes the socket anew.
func (l Launch) socketPaths(socket string) []string {
	folder := filepath.Dir(socket)
	if slices.Contains(commonFolders, folder) || holds([]string{folder}, l.realHome()) {
		return []string{socket}
	}
	return []string{folder, socket}
}

// neverShown has the places in a home where gh and git keep tokens, and the skill that teaches an agent to hand its work to us.
var neverShown = []string{".config/gh", ".config/git/credentials", ".git-credentials", ".agents/skills/feature-factory"}

// private returns what the run must not see, even where it lies in a folder of the system's or in one that is listed.
func (l Launch) private() []string {
	s := l.Settings
	paths := slices.Concat([]string{s.Dir.Path, s.Dir.Sockets, s.EnvFile, l.Run.Repo}, s.Private)
	for _, name := range neverShown {
		paths = append(paths, filepath.Join(l.realHome(), name))
	}
	// These matter on macOS, where /tmp is the machine's own.
	paths = append(paths, factory.Getenv(l.Env, "SSH_AUTH_SOCK"), "/tmp/tmux-"+strconv.Itoa(os.Getuid()))
	for _, repo := range s.Repos {
		paths = append(paths, repo.EnvFile)
	}
	return slices.DeleteFunc(paths, func(path string) bool { return !filepath.IsAbs(path) })
}

// addSessionFiles adds what a driver needs beside the run's work.
func (l Launch) addSessionFiles(policy *confine.Policy) error {
	dir, r := l.Settings.Dir, l.Run
	policy.Read = slices.Concat(policy.Read, l.skills(), dir.RequestFiles(r.Request, l.realHome()), []string{dir.SkillMask(r.ID)})
	if earlier := r.Build().RetryOf; earlier != "" { // The driver is told to look at that run's work.
		policy.Read = append(policy.Read, dir.OwnCheckout(earlier))
	}
	var err error
	for _, folder := range dir.SessionFolders(r.ID) {
		policy.Write = append(policy.Write, folder)
		err = errors.Join(err, os.MkdirAll(folder, 0o700))
	}
	return err
}

// skills returns the folders of the skills that the settings name, and of the feature skill with its CLI.
func (l Launch) skills() []string {
	named := l.Settings.SkillsFor(l.Run.Host)
	var folders []string
	for _, skill := range slices.Concat(named, profiles.FindSkills(l.Run.Repo, l.realHome(), named)) {
		if filepath.Base(skill) == "SKILL.md" {
			skill = filepath.Dir(skill)
		}
		physical, err := filepath.EvalSymlinks(skill) // A sandbox follows no link that lies in the user's checkout.
		if err != nil || !filepath.IsAbs(skill) {
			continue
		}
		folders = append(folders, skill, physical, packageOf(physical))
		if cli := profiles.FactoryPackage(skill); cli != "" {
			folders = append(folders, filepath.Dir(cli), cli) // The second may be a link out of the first.
		}
	}
	return slices.DeleteFunc(folders, func(folder string) bool { return folder == "" })
}

// packageOf returns the npm package that has a skill in its folder "skills", or "". The skill runs scripts from there.
func packageOf(skill string) string {
	root, _, found := strings.Cut(skill, "/skills/")
	if !found || !files.Exists(filepath.Join(root, "package.json")) {
		return ""
	}
	return root
}

// confineGit returns the git settings of a confined run. Signing is turned off, and noted as refused, unless the
// run can see the key, since it could otherwise make no commit.
func (l Launch) confineGit(git clone.Settings) clone.Settings {
	git = git.Confined()
	key, signs := git.SigningKey(l.realHome())
	allowed := l.confine()
	needed, setting := slices.Concat(allowed.Read, allowed.Write), "confine.read: ["+key+"]"
	private, isPublic := strings.CutSuffix(key, ".pub")
	switch {
	case key == "":
		setting = "confine: off"
	case isPublic:
		setting = "confine.read: [" + key + ", " + private + "]"
	case filepath.Base(key) == ".gnupg": // GnuPG writes its locks there.
		needed = allowed.Write
		setting = "confine.write: [" + key + "]"
	}
	if !signs || holds(needed, key) && holds(needed, private) {
		return git
	}
	l.folder().NoteRefusal("to sign its commits with your key", setting)
	return git.Unsigned()
}

// holds reports whether a file is one of the paths, or lies in one.
func holds(paths []string, file string) bool {
	return slices.ContainsFunc(paths, func(path string) bool { return strings.HasPrefix(file+"/", path+"/") })
}
