package stats

import (
	"slices"
	"time"
)

// maxPeriods is how many periods a report's time is cut into at most, unless they are years.
const maxPeriods = 15

// A calendar cuts time into days, weeks, months or years.
type calendar struct {
	unit   string
	layout string // names a period by its first day
	starts []time.Time
}

// newCalendar returns the finest calendar that covers first and now in a few periods. It is in now's zone.
func newCalendar(first, now time.Time) calendar {
	first = first.In(now.Location())
	year, month, day := first.Date()
	monday := day - (int(first.Weekday())+6)%7
	at := func(year int, month time.Month, day int) time.Time {
		return time.Date(year, month, day, 0, 0, 0, 0, now.Location())
	}
	var c calendar
	for _, kind := range []struct {
		unit, layout string
		start        func(n int) time.Time
	}{
		{"day", time.DateOnly, func(n int) time.Time { return at(year, month, day+n) }},
		{"week", time.DateOnly, func(n int) time.Time { return at(year, month, monday+7*n) }},
		{"month", "2006-01", func(n int) time.Time { return at(year, month+time.Month(n), 1) }},
		{"year", "2006", func(n int) time.Time { return at(year+n, time.January, 1) }},
	} {
		if kind.unit != "year" && !kind.start(maxPeriods).After(now) {
			continue
		}
		c = calendar{unit: kind.unit, layout: kind.layout, starts: []time.Time{kind.start(0)}}
		for n := 1; !kind.start(n).After(now); n++ {
			c.starts = append(c.starts, kind.start(n))
		}
		break
	}
	return c
}

// index returns which period has that moment, in Unix milliseconds. The last one has all of the future.
func (c calendar) index(moment int64) int {
	after, _ := slices.BinarySearchFunc(c.starts, moment, func(start time.Time, moment int64) int {
		if start.UnixMilli() <= moment {
			return -1
		}
		return 1
	})
	return max(after-1, 0)
}
