package confine

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"feature-factory/prime/refusal"
	"feature-factory/prime/util/searchpath"
	"feature-factory/prime/util/unattended"
)

// isolation always includes a user namespace, also for root, who would otherwise keep the machine's own.
var isolation = []string{
	"--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--cap-drop", "ALL", "--die-with-parent",
}

var loaderVariables = []string{"LD_AUDIT", "LD_LIBRARY_PATH", "LD_PRELOAD"}

func (p Policy) wrapInBubblewrap(cmd *exec.Cmd, places places) error {
	bwrap, err := findBubblewrap(places)
	if err != nil {
		return err
	}
	dir, err := filepath.Abs(cmp.Or(cmd.Dir, p.RealHome))
	if err != nil {
		return err
	}
	v := newView(places, p.HostNetwork)
	mounts, err := v.prepare()
	if err != nil {
		return err
	}
	sandbox := slices.Concat([]string{bwrap}, isolation, mounts, []string{"--chdir", dir})
	if !p.HostNetwork {
		sandbox = append(sandbox, "--unshare-net")
	}

	env, loaderOptions := deferLoaderVariables(places.environment(cmd.Environ(), p.RealHome))
	cmd.Env = unattended.With(env, "XDG_RUNTIME_DIR="+runtimeFolder())
	cmd.Args = slices.Concat(p.Limits.outside(), sandbox, loaderOptions, newSession(), p.Limits.inside(), commandLine(cmd))
	cmd.Path = cmd.Args[0]
	cmd.Dir = "/" // The command's Dir may exist only in the sandbox.
	tieToParent(cmd)
	return nil
}

// newSession returns the words that end bubblewrap's options and give the command a session of its own.
// Bubblewrap's own option is the second choice. It takes the sandbox out of the process group a moment before it ties
// the sandbox to its parent, and a cancellation in that moment would miss it.
func newSession() []string {
	if setsid := searchpath.Find(systemPath, "setsid"); setsid != "" {
		return []string{"--", setsid, "--"}
	}
	return []string{"--new-session", "--"}
}

// deferLoaderVariables turns the loader's variables into options, which set them only inside the sandbox.
// They could otherwise load a library that a command wrote into bubblewrap itself.
func deferLoaderVariables(env []string) (rest, options []string) {
	for _, variable := range env {
		name, value, _ := strings.Cut(variable, "=")
		if slices.Contains(loaderVariables, name) {
			options = append(options, "--setenv", name, value)
		} else {
			rest = append(rest, variable)
		}
	}
	return rest, options
}

func findBubblewrap(p places) (string, error) {
	bwrap := searchpath.Find(os.Getenv("PATH"), "bwrap")
	if bwrap == "" {
		return "", refusal.New("Commands cannot be confined, because bubblewrap is not installed").
			Then("Install the package bubblewrap, as with `sudo apt install bubblewrap` or `sudo dnf install bubblewrap`")
	}
	r := trace(bwrap)
	if withinAny(r.real, p.writable()) || plantedLink(r, p.writable()) != "" {
		return "", refusal.New("A confined command could replace %s, which runs outside the sandbox", bwrap).
			Then("Install bubblewrap elsewhere, or do not make that folder writable")
	}
	return bwrap, nil
}

// runtimeFolder is XDG_RUNTIME_DIR. Outside the sandbox systemd-run finds its manager there, and inside it is empty.
func runtimeFolder() string {
	return fmt.Sprintf("/run/user/%d", os.Geteuid())
}

// prepare returns bubblewrap's options for the view. It makes the mount points that lie in the command's own folders
// itself, because bubblewrap would follow a link that an earlier command left there.
func (v view) prepare() ([]string, error) {
	var options, seals []string
	for _, m := range v.sorted() {
		outer := v.around(m)
		if outer.kind == writable && !outer.showsItself() {
			if err := m.placeIn(outer); err != nil {
				return nil, err
			}
			if m.kind == symlink {
				continue
			}
		}
		options = append(options, m.options()...)
		if m.kind == hidden && !m.file {
			seals = append(seals, "--remount-ro", m.path)
		}
	}
	if v.at("/").kind == unmounted {
		seals = append(seals, "--remount-ro", "/")
	}
	// The seals come last, since mount points are still to be made in those folders.
	return append(options, seals...), nil
}

func (m mount) placeIn(outer mount) error {
	point := entry{file: m.file}
	if m.kind == symlink {
		point.link = m.source
	}
	return point.place(outer.source, below(m.path, outer.path))
}

func (m mount) options() []string {
	switch {
	case m.kind == readOnly:
		return []string{"--ro-bind", m.source, m.path}
	case m.kind == writable:
		return []string{"--bind", m.source, m.path}
	case m.kind == symlink:
		return []string{"--symlink", m.source, m.path}
	case m.kind == devices:
		return []string{"--dev", m.path}
	case m.kind == processes:
		return []string{"--proc", m.path}
	case m.file: // A device cannot be opened through such a mount, so reading the hidden file fails.
		return []string{"--ro-bind", os.DevNull, m.path}
	}
	return []string{"--tmpfs", m.path}
}
