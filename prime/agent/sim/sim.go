package sim

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// A Sim is an installed simulator. Its methods are safe for concurrent use.
type Sim struct {
	Exe  string // Give this path as Prime's executable. Its base is "prime-agent".
	home home
}

// Install makes dir the home of a simulator that the running program will play.
func Install(dir string, s Script) (*Sim, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("find own executable: %w", err)
	}
	return InstallBinary(dir, self, s)
}

// InstallBinary is Install for another program whose main calls Main.
func InstallBinary(dir, binary string, s Script) (*Sim, error) {
	dir, dirErr := filepath.Abs(dir)
	binary, binaryErr := filepath.Abs(binary)
	h := home(dir)
	sim := &Sim{Exe: h.path(exeName), home: h}
	err := errors.Join(dirErr, binaryErr,
		os.MkdirAll(h.path("marks"), 0o700),
		os.MkdirAll(h.path("procs"), 0o700),
		os.MkdirAll(h.path("workers"), 0o700),
		os.Symlink(binary, sim.Exe),
		appendFile(h.path(ledgerFile), nil),
		writeFile(h.path(skillFile), "---\nname: feature\n---\nSimulated.\n"),
		sim.SetScript(s))
	if err != nil {
		return nil, fmt.Errorf("install simulator: %w", err)
	}
	return sim, nil
}

// Dir returns the simulator's home, which a confined one must be allowed to write.
func (s *Sim) Dir() string { return string(s.home) }

// SetScript replaces the script for later sessions and prompts' faults.
// A running supervisor keeps its dialect.
func (s *Sim) SetScript(script Script) error {
	return writeJSON(s.home.path(scriptFile), script)
}

// Release ends one Hold, Children, Spenders, SelfApprove or Quota of a run. If the
// run is in none, the release is kept for its next.
func (s *Sim) Release(factoryID string) error {
	if err := appendFile(s.home.mark("released", factoryID), []byte{0}); err != nil {
		return fmt.Errorf("release %s: %w", factoryID, err)
	}
	s.signal(syscall.SIGUSR1)
	return nil
}

// FillDisk makes every write to a session file fail, as a full disk would, until
// free is called.
func (s *Sim) FillDisk() (free func() error, err error) {
	path := s.home.path(fullFile)
	return func() error { return os.Remove(path) }, appendFile(path, nil)
}

// Live returns the ids of the supervisors, workers and background processes that
// are running. Each holds a lock while it lives, so no id is a stale one.
func (s *Sim) Live() []int {
	var pids []int
	files, _ := os.ReadDir(s.home.path("procs"))
	for _, f := range files {
		if pid := holder(s.home.path("procs", f.Name())); pid > 0 {
			pids = append(pids, pid)
		}
	}
	return pids
}

// Close kills the simulator's processes and lets no more start. The ledger stays.
func (s *Sim) Close() {
	os.Remove(s.home.path(scriptFile))
	for s.signal(syscall.SIGKILL) > 0 {
		time.Sleep(time.Millisecond)
	}
}

func (s *Sim) signal(sig syscall.Signal) int {
	pids := s.Live()
	for _, pid := range pids {
		_ = syscall.Kill(pid, sig) // It may have just exited.
	}
	return len(pids)
}
