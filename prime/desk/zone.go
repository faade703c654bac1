package desk

import (
	"os"
	"time"
)

// systemZone is where the package time finds the zone that it calls "Local".
const systemZone = "/etc/localtime"

// A Zone is a caller's time zone, which may differ from the service's. The zero Zone stands for the service's.
type Zone struct {
	Name   string // as [time.Location.String] gives it
	Offset int    // the seconds east of UTC when the command was sent
}

// ZoneOf returns the zone of that time.
func ZoneOf(now time.Time) Zone {
	_, offset := now.Zone()
	return Zone{Name: now.Location().String(), Offset: offset}
}

// apply returns now as the zone's clocks show it. Only its name tells when those are put forward or back,
// so the offset alone is used just where the name means nothing here, or something else.
func (z Zone) apply(now time.Time) time.Time {
	if z == (Zone{}) {
		return now
	}
	if named, err := z.load(); err == nil {
		if _, offset := now.In(named).Zone(); offset == z.Offset {
			return now.In(named)
		}
	}
	return now.In(time.FixedZone("", z.Offset))
}

func (z Zone) load() (*time.Location, error) {
	if z.Name != "Local" {
		return time.LoadLocation(z.Name)
	}
	// The service's own time.Local would not do, since the service may have been started with a TZ.
	data, err := os.ReadFile(systemZone)
	if err != nil {
		return nil, err
	}
	return time.LoadLocationFromTZData(z.Name, data)
}

// nowFor returns the present in the caller's zone, in which the times that it gives are read.
func (d Desk) nowFor(c Caller) time.Time { return c.Zone.apply(d.read.Clock.Now()) }
