package guard

import (
	"os"

	"golang.org/x/sys/unix"
)

const awakeClock = unix.CLOCK_UPTIME_RAW

func self() (string, error) { return os.Executable() }

// rename does nothing, since macOS names a process after its file.
func rename() {}
