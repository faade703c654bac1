package guard

import (
	"time"

	"golang.org/x/sys/unix"
)

// A Moment is a time that another process can measure from.
type Moment struct {
	Wall   time.Time     `json:"wall"`
	Uptime time.Duration `json:"uptime"` // stands still while the machine sleeps; 0 is unknown
}

// Now returns the present moment.
func Now() Moment {
	var uptime unix.Timespec
	_ = unix.ClockGettime(awakeClock, &uptime) // fails only for a clock that does not exist
	return Moment{time.Now(), time.Duration(uptime.Nano())}
}

// WorkedSince returns how long a driver has worked since m, while nobody was
// looking. One that is busy now has been so all along, and any other stopped when
// it wrote its last message.
func (m Moment) WorkedSince(busy bool, wrote time.Time) time.Duration {
	if m.Wall.IsZero() {
		return 0
	}
	untilWritten, awake := max(wrote.Sub(m.Wall), 0), Now().Uptime-m.Uptime
	switch {
	case m.Uptime == 0 || awake < 0: // the machine has been restarted
		return untilWritten
	case busy:
		return awake
	default:
		return min(untilWritten, awake)
	}
}
