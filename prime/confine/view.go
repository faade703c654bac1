package confine

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// systemFolders are visible to every command on Linux. Of Nix and Guix only the stores are, since their daemons' sockets
// lie beside them.
var systemFolders = []string{
	"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/opt", "/sys", "/nix/store", "/gnu/store",
	"/var/lib/ca-certificates",
}

// rootSecrets belong to root, so a command of root's could read them without any capability.
var rootSecrets = []string{"/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-", "/etc/ssh", "/etc/ssl/private"}

type mountKind int

const (
	unmounted mountKind = iota // This is the sandbox's empty root.
	readOnly
	writable
	hidden
	inMemory
	symlink
	devices
	processes
)

// A mount is one thing that a command finds at a path.
type mount struct {
	kind   mountKind
	path   string
	source string // source is the real path that is shown, hidden or linked to, if there is one.
	file   bool   // file says that source is not a folder.
}

// showsFiles reports whether the mount shows files of the machine's.
func (m mount) showsFiles() bool { return m.kind == readOnly || m.kind == writable }

// showsItself reports whether it shows them at their own path.
func (m mount) showsItself() bool { return m.showsFiles() && m.source == m.path }

// A view is the file system that a command sees on Linux, by path.
type view map[string]mount

// newView lays out a sandbox. For one path, what is added later replaces what was added before.
func newView(p places, hostNetwork bool) view {
	v := view{}
	v.show(readOnly, traceAll(systemFolders))
	if hostNetwork {
		v.show(readOnly, traceAll([]string{"/etc/resolv.conf"})) // It is often a link into /run.
	}
	v.add(mount{kind: devices, path: "/dev"})
	v.add(mount{kind: processes, path: "/proc"})
	v.addPrivate("/run", "")
	v.addPrivate(runtimeFolder(), "")
	v.addPrivate("/var/tmp", "")
	v.addPrivate("/tmp", p.temp)
	v.addPrivate(p.realHome.real, p.home)
	v.addAliases(p.realHome)
	v.show(readOnly, p.read)
	v.show(writable, p.write)
	v.addCaches(p)
	v.hide(p.hide)
	if os.Geteuid() == 0 {
		v.show(readOnly, traceAll([]string{"/proc/sys"})) // Root needs no capability to change the kernel's settings.
		v.hide(traceAll(rootSecrets))
	}
	v.prune()
	v.pin()
	return v
}

func (v view) add(m mount) { v[m.path] = m }

// addPrivate puts a folder of the command's own at path, or one in memory if source is empty.
func (v view) addPrivate(path, source string) {
	if source == "" {
		v.add(mount{kind: inMemory, path: path})
		return
	}
	v.add(mount{kind: writable, path: path, source: source})
}

// show mounts each file at its real path only, so that one mount is enough to hide something in it.
func (v view) show(kind mountKind, routes []route) {
	for _, r := range routes {
		if r.exists() {
			v.add(mount{kind: kind, path: r.real, source: r.real, file: !r.isDir()})
			v.addAliases(r)
		}
	}
}

// addAliases links a route's other names to its real one. The links that were met are not copied as they are, because
// an operator's ~/.config that is a link would then replace the private folder of that name.
func (v view) addAliases(r route) {
	for _, alias := range r.aliases {
		if _, taken := v[alias]; !taken {
			v.add(mount{kind: symlink, path: alias, source: r.real})
		}
	}
}

// addCaches leaves alone a cache that the policy lists by name.
func (v view) addCaches(p places) {
	if p.caches == "" {
		return
	}
	for _, name := range cacheFolders() {
		path := filepath.Join(p.realHome.real, name)
		if _, taken := v[path]; !taken {
			v.addPrivate(path, filepath.Join(p.caches, name))
		}
	}
}

// hide covers each place at which one of the files would otherwise show.
func (v view) hide(routes []route) {
	for _, r := range routes {
		for _, m := range v.sorted() {
			if !r.exists() || !m.showsFiles() || !within(r.real, m.source) {
				continue
			}
			if path := filepath.Join(m.path, below(r.real, m.source)); v.at(path) == m {
				v.add(mount{kind: hidden, path: path, source: r.real, file: !r.isDir()})
			}
		}
	}
}

// prune drops the mounts that add nothing to the one around them. Besides costing time, a mount inside a writable
// folder stops renames and hard links across its edge, which git needs.
func (v view) prune() {
	for _, m := range v.sorted() {
		outer := v.around(m)
		repeated := m.showsItself() && outer.showsItself() && m.kind == outer.kind
		linkShows := m.kind == symlink && (outer.showsItself() || outer.kind == symlink)
		if repeated || linkShows {
			delete(v, m.path)
		}
	}
}

// pin mounts on itself each folder between a writable mount and a source that lies in it. A mount point cannot be
// renamed, so a command can neither move a hidden file to where the next start misses it, nor swap a source for a link.
func (v view) pin() {
	mounts := v.sorted()
	for _, outer := range mounts {
		for _, m := range mounts {
			if outer.kind == writable && m.kind != symlink && within(m.source, outer.source) {
				v.pinWay(outer, m)
			}
		}
	}
}

func (v view) pinWay(outer, m mount) {
	path, source := outer.path, outer.source
	for _, name := range names(below(m.source, outer.source)) {
		path = filepath.Join(path, name)
		source = filepath.Join(source, name)
		there, taken := v[path]
		if !taken {
			v.add(mount{kind: writable, path: path, source: source, file: m.file && source == m.source})
		} else if there.kind != writable || there.source != source {
			return
		}
	}
}

// at returns the mount through which a path is seen.
func (v view) at(path string) mount {
	for {
		if m, found := v[path]; found || path == "/" {
			return m
		}
		path = filepath.Dir(path)
	}
}

// around returns the mount that holds the mount point of m.
func (v view) around(m mount) mount {
	if m.path == "/" {
		return mount{}
	}
	return v.at(filepath.Dir(m.path))
}

// sorted returns the mounts, each after those around it.
func (v view) sorted() []mount {
	var mounts []mount
	for _, path := range slices.Sorted(maps.Keys(v)) {
		mounts = append(mounts, v[path])
	}
	return mounts
}
