package confine

import (
	"errors"
	"os/exec"
	"runtime"
)

// A Policy says what a confined command may reach. Its paths are absolute.
//
// Where paths nest, the innermost decides, so a Read or Write path inside a hidden folder is visible. For one and the
// same path, Hide wins over Write, and Write over Read.
//
// A symbolic link on the way to a path is followed, unless it lies in a folder that is writable or hidden, where a
// confined command may have left it. A Read or Write path behind such a link counts as missing.
type Policy struct {
	// RealHome is the operator's home. It is required.
	RealHome string `json:"real_home"`
	// Home is the folder that the command sees at RealHome, or on macOS as its HOME. It is made if it is missing.
	// Without one, the command gets an empty home that is not kept.
	Home string `json:"home,omitempty"`
	// Caches is the folder behind ~/.cache, ~/go, ~/.npm, ~/.cargo and the like. It is made if it is missing.
	// Without one, those are ordinary folders of the home.
	Caches string `json:"caches,omitempty"`
	// Temp is the folder behind /tmp, or on macOS TMPDIR. It is made if it is missing. Without one, /tmp is in memory.
	Temp string `json:"temp,omitempty"`

	// Read and Write are visible at their own paths. Missing ones are skipped.
	Read  []string `json:"read,omitempty"`
	Write []string `json:"write,omitempty"`
	// Hide is never visible, even inside a folder that is.
	Hide []string `json:"hide,omitempty"`

	// HostNetwork shares the machine's network. On macOS it is always shared.
	HostNetwork bool `json:"host_network,omitempty"`
	// DeniedPorts cannot be connected to on macOS. Linux ignores them.
	DeniedPorts []int `json:"denied_ports,omitempty"`

	Limits Limits `json:"limits,omitzero"`
}

// Wrap rewrites a command that has not been started, so that it runs confined. It also prepares the policy's own
// folders, so call it just before the start, and once the command's Env, Dir, Cancel and SysProcAttr are set.
//
// The command keeps its files, its exit code and its Dir, which must be visible, as must its program. Without a Dir it
// starts in its home. Its environment loses the variables that point at folders which it cannot use.
//
// On Linux the started process is bubblewrap. A signal that ends it kills the command without warning, and a command
// that dies of a signal is reported as having exited with 128 plus the signal's number. See also [Start].
func (p Policy) Wrap(cmd *exec.Cmd) error {
	if cmd.Err != nil {
		return cmd.Err
	}
	if cmd.Process != nil {
		return errors.New("a command cannot be confined once it has started")
	}
	places, err := p.locate()
	if err != nil {
		return err
	}
	if runtime.GOOS == "darwin" {
		return p.wrapInSeatbelt(cmd, places)
	}
	return p.wrapInBubblewrap(cmd, places)
}

// commandLine returns the command's program and arguments, for another program to run.
func commandLine(cmd *exec.Cmd) []string {
	line := []string{cmd.Path}
	if len(cmd.Args) > 1 {
		line = append(line, cmd.Args[1:]...)
	}
	return line
}
