package confine

import (
	"cmp"
	"os/exec"
	"path/filepath"
	"slices"

	"feature-factory/prime/util/unattended"
)

const (
	sandboxExec = "/usr/bin/sandbox-exec"
	emptyHome   = "/var/empty"
)

func (p Policy) wrapInSeatbelt(cmd *exec.Cmd, places places) error {
	if err := places.linkIntoHome(); err != nil {
		return err
	}
	home := cmp.Or(places.home, emptyHome)
	env := places.environment(cmd.Environ(), home)
	if places.temp != "" && unattended.Getenv(env, "TMPDIR") == "" {
		env = unattended.With(env, "TMPDIR="+places.temp)
	}
	cmd.Env = env
	cmd.Dir = cmp.Or(cmd.Dir, home)
	cmd.Args = slices.Concat([]string{sandboxExec}, newProfile(places, p.DeniedPorts).options(), []string{"--"}, commandLine(cmd))
	cmd.Path = sandboxExec
	return nil
}

// linkIntoHome does with links what Linux does with mounts. A tool looks under HOME for its cache, and for a file such
// as ~/.npmrc that the policy lists.
func (p places) linkIntoHome() error {
	if p.home == "" {
		return nil
	}
	v := view{}
	v.addPrivate(p.realHome.real, p.home)
	for _, r := range p.listed() {
		for _, home := range []string{p.realHome.given, p.realHome.real} {
			if within(r.given, home) {
				v.add(mount{kind: symlink, path: filepath.Join(p.realHome.real, below(r.given, home)), source: r.real})
			}
		}
	}
	v.addCaches(p)
	v.prune()
	for _, m := range v.sorted()[1:] { // The first is the home itself.
		outer := v.around(m)
		if err := (entry{link: m.source}).place(outer.source, below(m.path, outer.path)); err != nil {
			return err
		}
	}
	return nil
}
