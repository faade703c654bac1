package profiles

import (
	"strings"
	"testing"
	"time"
)

func checkUnit[T comparable](t *testing.T, parse func(string) (T, error), good map[string]T, bad ...string) {
	t.Helper()
	for s, want := range good {
		if got, err := parse(s); got != want || err != nil {
			t.Errorf("%q = %v, %v; want %v", s, got, err, want)
		}
	}
	for _, s := range append(bad, "", " ", "lots", "NaN", "Inf", strings.Repeat("9", 400)) {
		if got, err := parse(s); err == nil || !strings.Contains(err.Error(), "such as") {
			t.Errorf("%q = %v, %v; want an error that says what is accepted", s, got, err)
		}
	}
}

func TestParseCount(t *testing.T) {
	t.Parallel()
	checkUnit(t, ParseCount, map[string]int{
		"600": 600, " 600\r\n": 600, "010": 10, "2M": 2e6, "1.5m": 15e5, "500k": 5e5, "1.1K": 1100, "2 M": 2e6,
		"6,000,000": 6e6, "6_000_000": 6e6,
	}, "0", "-1", "1.5", "1,5", "1,5M", "0.0001k", "1e6", "0x10", "2G", "k")
}

func TestParseDuration(t *testing.T) {
	t.Parallel()
	checkUnit(t, ParseDuration, map[string]time.Duration{
		"90m": 90 * time.Minute, "2H": 2 * time.Hour, "1h30m": 90 * time.Minute, "1.5h": 90 * time.Minute,
		"90 min": 90 * time.Minute, "2 Hours": 2 * time.Hour, "1 hour 30 mins": 90 * time.Minute, "1d": 24 * time.Hour,
		"6h0m0s": 6 * time.Hour, "250ms": 250 * time.Millisecond, ".5h": 30 * time.Minute,
	}, "90", "1h30", "0s", "-1h", "2 months", "1,5h", "h", "999999999d")
}

func TestParseCost(t *testing.T) {
	t.Parallel()
	checkUnit(t, ParseCost, map[string]float64{
		"10": 10, "$10": 10, "2.50": 2.5, "$1,000": 1000, "10 USD": 10, ".5": 0.5,
	}, "0", "$0.00", "-5", "2,50", "€10", "$")
}
