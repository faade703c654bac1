package agent

import (
	"bytes"
	"encoding/binary"
	"math"
	"os"

	"golang.org/x/sys/unix"
)

// processes lists the ids of this user's processes.
func processes() ([]int, error) {
	infos, err := unix.SysctlKinfoProcSlice("kern.proc.uid", os.Geteuid())
	pids := make([]int, len(infos))
	for i := range infos {
		pids[i] = int(infos[i].Proc.P_pid)
	}
	return pids, err
}

// environ returns the NUL-separated environment that pid started with, or
// nothing if it has ended or is not ours to read.
func environ(pid int) []byte {
	// The layout is argc, the executable's path, padding, the arguments, the
	// environment, and after an empty string the loader's own variables.
	data, err := unix.SysctlRaw("kern.procargs2", pid)
	if err != nil || len(data) < 4 {
		return nil
	}
	argc := binary.NativeEndian.Uint32(data)
	_, data, _ = bytes.Cut(data[4:], []byte{0})
	data = bytes.TrimLeft(data, "\x00")
	for range argc {
		_, data, _ = bytes.Cut(data, []byte{0})
	}
	// A process that sets its title, as Node does, pads its arguments with NULs.
	data, _, _ = bytes.Cut(bytes.TrimLeft(data, "\x00"), []byte{0, 0})
	return data
}

// startTime orders processes by age. One that has ended comes last.
func startTime(pid int) int64 {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return math.MaxInt64
	}
	return info.Proc.P_starttime.Nano()
}

// isSandboxed cannot tell, since Seatbelt leaves a process its id.
func isSandboxed(int) bool { return false }
