package profiles

import (
	"strings"
	"testing"
	"time"
)

func TestOr(t *testing.T) {
	t.Parallel()
	base := Profile{Gated, 1, Budget{2, 3, 4, 5, 6}, "a/b", "low", Follow{UntilGreen, "e", 1, 2, 3}, On, "linux"}
	full := Profile{Headless, 7, Budget{8, 9, 10, 11, 12}, "c/d", "max", Follow{UntilMerged, "f", 4, 5, 6}, Off, "macos"}
	if got := (Profile{}).Or(base); got != base {
		t.Errorf("unset fields: got %+v, want %+v", got, base)
	}
	if got := full.Or(base); got != full {
		t.Errorf("set fields: got %+v, want %+v", got, full)
	}
}

func TestWithinTakesTheStricterOfEach(t *testing.T) {
	t.Parallel()
	limit := Profile{Gated, 3, Budget{10, 10, 10, time.Hour, 10}, "a/b", "low", Follow{UntilGreen, "e", 1, 2, 3}, On, "gpu"}
	got := Profile{Mode: Autonomous, Budget: Budget{Turns: 5, Tokens: 20, Cost: NoCostCap}, Model: "c/d"}.Within(limit)
	if want := (Profile{Gated, 3, Budget{5, 10, 10, time.Hour, 10}, "c/d", "low", limit.Follow, On, "gpu"}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	for _, c := range [][3]float64{{5, NoCostCap, 5}, {0, NoCostCap, NoCostCap}, {NoCostCap, 0, NoCostCap}, {0, 0, 0}} {
		if got := (Budget{Cost: c[0]}).Within(Budget{Cost: c[1]}).Cost; got != c[2] {
			t.Errorf("a cost of %v within %v is %v, want %v", c[0], c[1], got, c[2])
		}
	}
}

func TestTighten(t *testing.T) {
	t.Parallel()
	limit := Profile{Mode: Autonomous, MaxRetries: 3, Budget: Budget{10, 10, 10, time.Hour, 10}, Model: "a/b"}
	want := Profile{Mode: Gated, MaxRetries: 3, Budget: Budget{5, 10, 10, time.Hour, 2}, Model: "a/b"}
	got, err := limit.Tighten(Profile{Mode: Gated, Budget: Budget{Turns: 5, Time: time.Hour, Cost: 2}})
	if err != nil || got != want {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
	uncapped := Profile{Budget: Budget{Cost: NoCostCap}}
	if got, err := uncapped.Tighten(Profile{Budget: Budget{Cost: 500}}); err != nil || got.Budget.Cost != 500 {
		t.Errorf("a cap where there was none: %+v, %v", got, err)
	}

	for option, ask := range map[string]Profile{
		"--max-turns":         {Budget: Budget{Turns: 11}},
		"--max-continuations": {Budget: Budget{Continuations: 11}},
		"--max-tokens":        {Budget: Budget{Tokens: 11}},
		"--timeout":           {Budget: Budget{Time: time.Hour + 1}},
		"--max-cost":          {Budget: Budget{Cost: 10.01}},
		"--max-retries":       {MaxRetries: 4},
	} {
		if _, err := limit.Tighten(ask); err == nil || !strings.HasPrefix(err.Error(), option+" ") {
			t.Errorf("raising %s: %v", option, err)
		}
	}
	for _, mode := range []Mode{Gated, Headless} {
		if _, err := (Profile{Mode: mode}).Tighten(Profile{Mode: Autonomous}); err == nil {
			t.Errorf("removed the gates of a %s profile", mode)
		}
	}
}
