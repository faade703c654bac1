package guard

import (
	"os"

	"golang.org/x/sys/unix"
)

const awakeClock = unix.CLOCK_MONOTONIC

// self returns a path to the running program, which works even if its file has been replaced or deleted.
func self() (string, error) { return "/proc/self/exe", nil }

// rename keeps `killall feature-factory`, which is meant for the service, from ending the guard too.
func rename() { _ = os.WriteFile("/proc/self/comm", []byte("ff-guard"), 0) }
