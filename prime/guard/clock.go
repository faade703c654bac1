package guard

import (
	"time"

	"golang.org/x/sys/unix"
)

// A Moment is a point in time from which another process can measure how long the machine has been awake.
type Moment struct {
	Wall   time.Time     `json:"wall"`
	Uptime time.Duration `json:"uptime"` // Uptime stands still while the machine sleeps. It is 0 if it is unknown.
}

// Now returns the present moment.
func Now() Moment {
	var uptime unix.Timespec
	_ = unix.ClockGettime(awakeClock, &uptime) // This fails only for a clock that does not exist.
	return Moment{time.Now(), time.Duration(uptime.Nano())}
}

// WorkedSince returns how long a driver has worked since m, when it was last polled. A driver that is busy now counts
// as busy for all of that time. An idle one counts as busy until it wrote its last message.
func (m Moment) WorkedSince(busy bool, wrote time.Time) time.Duration {
	if m.Wall.IsZero() {
		return 0
	}
	untilWritten := max(wrote.Sub(m.Wall), 0)
	awake := Now().Uptime - m.Uptime
	switch {
	case m.Uptime == 0 || awake < 0: // The uptime is unknown, or the machine has been restarted.
		return untilWritten
	case busy:
		return awake
	default:
		return min(untilWritten, awake)
	}
}
