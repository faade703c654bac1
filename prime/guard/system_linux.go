package guard

import "golang.org/x/sys/unix"

const awakeClock = unix.CLOCK_MONOTONIC
