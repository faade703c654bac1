package pgtest

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
)

// janitorScript waits for the end of its input, which comes even if the test is killed. It then stops the
// server whose pid was on the last line, and deletes the folder. A server that is stopping may still write there.
const janitorScript = `
while read -r line; do pid=$line; done
if [ "${pid:-0}" != 0 ]; then kill -QUIT "$pid"; kill -CONT "$pid"; fi
rm -rf "$1" || { sleep 2; rm -rf "$1"; }`

// A scratch is a temporary folder with a janitor: a process that outlives this one just long enough to clear up.
type scratch struct {
	path    string
	janitor *exec.Cmd
	input   io.WriteCloser
}

func newScratch(owner *syscall.Credential) (*scratch, error) {
	// TMPDIR may be closed to the owner, or too long for a socket's path.
	path, err := os.MkdirTemp("/tmp", "pgtest-")
	if err != nil {
		return nil, err
	}
	s := &scratch{path: path, janitor: exec.Command("/bin/sh", "-c", janitorScript, "pgtest", path)}
	s.janitor.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // A signal to the test's group must miss it.
	if s.input, err = s.janitor.StdinPipe(); err != nil {
		return nil, err
	}
	if err := s.janitor.Start(); err != nil {
		return nil, err
	}
	if err := os.Chmod(path, 0o755); err != nil || owner == nil {
		return s, err
	}
	return s, os.Chown(path, int(owner.Uid), int(owner.Gid))
}

// watch tells the janitor which server runs in the folder. Zero means that none does.
func (s *scratch) watch(pid int) { fmt.Fprintln(s.input, pid) }

func (s *scratch) remove() {
	s.input.Close()
	_ = s.janitor.Wait() // A folder that is left behind is no reason to fail a test.
}
