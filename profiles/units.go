package profiles

import (
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// A separator counts only between groups of three digits: "1,5" is one and a
// half in much of the world, and must not become a limit of fifteen.
const number = `((?:[0-9]{1,3}(?:[,_][0-9]{3})+|[0-9]+)(?:\.[0-9]+)?|\.[0-9]+)`

var (
	countPattern = regexp.MustCompile(`^` + number + ` *([km]?)$`)
	spanPattern  = regexp.MustCompile(`^` + number + ` *([a-z]+) *`)
	costPattern  = regexp.MustCompile(`^\$? *` + number + ` *(?:usd)?$`)
)

// ParseCount reads a positive whole number, such as 600, 500k, 1.5M or 6,000,000.
func ParseCount(s string) (int, error) {
	if m := countPattern.FindStringSubmatch(fold(s)); m != nil {
		scale := map[string]int64{"": 1, "k": 1e3, "m": 1e6}[m[2]]
		n := decimal(m[1])
		n.Mul(n, big.NewRat(scale, 1))
		if count, err := strconv.Atoi(n.RatString()); err == nil && count > 0 {
			return count, nil
		}
	}
	return 0, fmt.Errorf("%q is not a positive whole number such as 600, 500k or 1.5M", s)
}

// ParseDuration reads a positive length of time, such as 90m, 1h30m, 1.5h,
// "2 hours" or 1d. A bare number is refused, because its unit would be a guess.
func ParseDuration(s string) (time.Duration, error) {
	var total float64
	rest := fold(s)
	for {
		m := spanPattern.FindStringSubmatch(rest)
		if m == nil || timeUnit(m[2]) == 0 {
			break
		}
		n, _ := decimal(m[1]).Float64()
		total += math.Round(n * float64(timeUnit(m[2])))
		rest = rest[len(m[0]):]
	}
	if rest != "" || total <= 0 || total >= math.MaxInt64 {
		return 0, fmt.Errorf("%q is not a positive time with a unit, such as 90m, 2h, 1h30m or 1d", s)
	}
	return time.Duration(total), nil
}

// ParseCost reads a positive amount of US dollars, such as 10, $10 or 2.50.
func ParseCost(s string) (float64, error) {
	if m := costPattern.FindStringSubmatch(fold(s)); m != nil {
		if cost, _ := decimal(m[1]).Float64(); cost > 0 && !math.IsInf(cost, 0) {
			return cost, nil
		}
	}
	return 0, fmt.Errorf("%q is not a positive amount of US dollars such as 10, $10 or 2.50", s)
}

// ExpandHome puts home in place of a leading "~" or "~/" in a path that no shell
// has seen. Another user's "~name" is left alone, and so is any path if home is "".
func ExpandHome(path, home string) string {
	if home == "" || path != "~" && !strings.HasPrefix(path, "~/") {
		return path
	}
	return home + path[1:]
}

func fold(s string) string { return strings.ToLower(strings.TrimSpace(s)) }

// decimal parses a match of [number] exactly, so that 1.1k comes out as a whole number.
func decimal(s string) *big.Rat {
	n := new(big.Rat)
	n.SetString(strings.NewReplacer(",", "", "_", "").Replace(s))
	return n
}

func timeUnit(name string) time.Duration {
	switch name {
	case "ms":
		return time.Millisecond
	case "s", "sec", "secs", "second", "seconds":
		return time.Second
	case "m", "min", "mins", "minute", "minutes":
		return time.Minute
	case "h", "hr", "hrs", "hour", "hours":
		return time.Hour
	case "d", "day", "days":
		return 24 * time.Hour
	}
	return 0
}
