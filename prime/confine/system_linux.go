package confine

import (
	"fmt"
	"syscall"

	"golang.org/x/sys/unix"
)

func dieWithParent(attributes *syscall.SysProcAttr) {
	attributes.Pdeathsig = syscall.SIGKILL
}

// physicalMemory returns the machine's memory in bytes, or zero if that is unknown.
func physicalMemory() uint64 {
	var info unix.Sysinfo_t
	if unix.Sysinfo(&info) != nil {
		return 0
	}
	return uint64(info.Totalram) * uint64(info.Unit) //nolint:unconvert // Totalram is narrower on 32-bit machines
}

// countsProcessesByNamespace reports whether RLIMIT_NPROC, set in a user namespace, counts only that namespace's
// processes. Before Linux 5.14 it counts the whole account's.
func countsProcessesByNamespace() bool {
	var name unix.Utsname
	if unix.Uname(&name) != nil {
		return false
	}
	var major, minor int
	_, err := fmt.Sscanf(unix.ByteSliceToString(name.Release[:]), "%d.%d", &major, &minor)
	return err == nil && (major > 5 || major == 5 && minor >= 14)
}
