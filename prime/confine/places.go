package confine

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"feature-factory/prime/refusal"
)

// places are a policy's paths as they lie on disk, without those that are missing or behind a link that is not trusted.
type places struct {
	realHome           route
	home, caches, temp string // Each is a folder's real path, or empty.
	read, write, hide  []route
}

// locate finds the policy's paths, and makes its own folders.
func (p Policy) locate() (places, error) {
	if err := p.validate(); err != nil {
		return places{}, err
	}
	found := places{realHome: trace(p.RealHome), read: traceAll(p.Read), write: traceAll(p.Write), hide: traceAll(p.Hide)}
	own := realPaths(traceAll(p.ownFolders()))
	// A planted link can only add a folder here: the outermost writable one, which holds the link, is found without it.
	changeable := slices.Concat(own, realPaths(found.write))
	// A command could close a folder so that the next start misses what it is to protect in there, and then open it again.
	for _, r := range slices.Concat(found.read, found.hide) {
		if r.closed && withinAny(r.real, changeable) {
			return places{}, refusal.New("%s cannot be protected, because a folder above it cannot be entered", r.given).
				Then("Open that folder with `chmod u+rwx`")
		}
	}
	suspect := slices.Concat(changeable, realPaths(found.hide))
	unusable := func(r route) bool { return !r.exists() || plantedLink(r, suspect) != "" }
	found.read = slices.DeleteFunc(found.read, unusable)
	found.write = slices.DeleteFunc(found.write, unusable)
	if withinAny(found.realHome.real, own) || slices.Contains(realPaths(found.listed()), found.realHome.real) {
		return places{}, refusal.New("A confined command has a home of its own, so it cannot be given all of %s", p.RealHome).
			Then("List the folders in it that are needed")
	}
	var err error
	if found.home, err = makeOwnFolder(p.Home, suspect); err != nil {
		return places{}, err
	}
	if found.temp, err = makeOwnFolder(p.Temp, suspect); err != nil {
		return places{}, err
	}
	if found.caches, err = makeOwnFolder(p.Caches, suspect); err != nil {
		return places{}, err
	}
	return found, makeCaches(found.caches)
}

func (p Policy) validate() error {
	for _, path := range slices.Concat([]string{p.RealHome}, p.ownFolders(), p.Read, p.Write, p.Hide) {
		if !filepath.IsAbs(path) {
			return fmt.Errorf("a policy's paths must be absolute, and %q is not", path)
		}
	}
	if trace(p.RealHome).real == "/" {
		return refusal.New("The home directory is /, which cannot be replaced by a private one").Then("Set HOME to a folder")
	}
	return nil
}

// ownFolders returns those of Home, Caches and Temp that are set.
func (p Policy) ownFolders() []string {
	return slices.DeleteFunc([]string{p.Home, p.Caches, p.Temp}, func(path string) bool { return path == "" })
}

// listed returns the paths that are visible as themselves.
func (p places) listed() []route { return slices.Concat(p.read, p.write) }

// writable returns the real paths of all that the command can change.
func (p places) writable() []string {
	return append(realPaths(p.write), p.home, p.caches, p.temp)
}

// makeOwnFolder makes a folder that the command is to write, and returns its real path. It passes over an empty path.
func makeOwnFolder(path string, suspect []string) (string, error) {
	if path == "" {
		return "", nil
	}
	r := trace(path)
	if link := plantedLink(r, suspect); link != "" {
		return "", refusal.New("%s is a symbolic link that a confined command may have made", link).
			Then("Put a folder in its place")
	}
	return r.real, os.MkdirAll(r.real, 0o700)
}

// plantedLink returns the first link of a route that lies in a suspect folder, or "".
func plantedLink(r route, suspect []string) string {
	for _, link := range r.links {
		if withinAny(filepath.Dir(link), suspect) {
			return link
		}
	}
	return ""
}

func traceAll(paths []string) []route {
	var routes []route
	for _, path := range paths {
		routes = append(routes, trace(path))
	}
	return routes
}

func realPaths(routes []route) []string {
	var paths []string
	for _, r := range routes {
		paths = append(paths, r.real)
	}
	return paths
}
