package mergeorder

import "path"

// paths are what one pull request touches.
type paths struct {
	whole   map[string]bool // These are the files that it changes, and the folders that it removes.
	folders map[string]bool // These hold any of those, at any depth.
}

func newPaths(touched []string) paths {
	p := paths{whole: map[string]bool{}, folders: map[string]bool{}}
	for _, name := range touched {
		p.whole[name] = true
		for folder := path.Dir(name); !p.folders[folder]; folder = path.Dir(folder) {
			p.folders[folder] = true
		}
	}
	return p
}

// meet reports whether two pull requests can conflict: both touch one path, or one touches what is a folder to the other.
// That is so if a file takes a folder's name, and if a folder is renamed while the other adds to it.
func (p paths) meet(q paths) bool { return p.reachInto(q) || q.reachInto(p) }

func (p paths) reachInto(q paths) bool {
	for name := range p.whole {
		if q.whole[name] || q.folders[name] {
			return true
		}
	}
	return false
}
