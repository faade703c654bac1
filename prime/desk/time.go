package desk

import (
	"fmt"
	"strings"
	"time"

	"feature-factory/prime/util/clip"
	"feature-factory/profiles"
)

// ParseTime reads a point in time, in now's zone unless it has its own. A length
// of time counts back from now, a day stands for its beginning, and a time of day
// for the last time that the clock showed it.
func ParseTime(s string, now time.Time) (time.Time, error) {
	text := strings.ToUpper(strings.TrimSpace(s))
	at := func(daysAgo, hour, minute int) time.Time {
		return time.Date(now.Year(), now.Month(), now.Day()-daysAgo, hour, minute, 0, 0, now.Location())
	}
	switch text {
	case "TODAY":
		return at(0, 0, 0), nil
	case "YESTERDAY":
		return at(1, 0, 0), nil
	}
	if span, err := profiles.ParseDuration(strings.TrimSuffix(text, " AGO")); err == nil {
		return now.Add(-span), nil
	}
	if clock, err := time.Parse("15:04", text); err == nil {
		if today := at(0, clock.Hour(), clock.Minute()); !today.After(now) {
			return today, nil
		}
		return at(1, clock.Hour(), clock.Minute()), nil
	}
	for _, layout := range []string{time.DateOnly, "2006-01-02 15:04", "2006-01-02T15:04", time.RFC3339} {
		t, err := time.ParseInLocation(layout, text, now.Location())
		if err == nil && t.Year() > 1 { // The year 1 would pass for no time at all.
			return t, nil
		}
	}
	const examples = "8h, 2d, today, yesterday, 18:00, 2026-03-01 or 2026-03-01T18:00:00Z"
	return time.Time{}, fmt.Errorf("%q is not a time such as %s", clip.Head(s, 64), examples)
}

// IsTime reports whether [ParseTime] can read s.
func IsTime(s string) bool {
	_, err := parseMoment(s)
	return err == nil
}

// parseMoment checks a time, and leaves it as it was written. Only the desk reads the clock.
func parseMoment(s string) (string, error) {
	_, err := ParseTime(s, time.Time{})
	return s, err
}
