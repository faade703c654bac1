package wording

import (
	"fmt"
	"strings"
	"time"

	"feature-factory/prime/queue"
)

// Span words a length of time as people say it: 45s, 12m, 6h, 1h04m.
func Span(d time.Duration) string {
	minutes := int(d.Round(time.Minute).Minutes())
	switch {
	case d < time.Minute:
		return fmt.Sprintf("%ds", int(d.Seconds()))
	case minutes < 60:
		return fmt.Sprintf("%dm", minutes)
	case minutes%60 == 0:
		return fmt.Sprintf("%dh", minutes/60)
	default:
		return fmt.Sprintf("%dh%02dm", minutes/60, minutes%60)
	}
}

// Count words a number of tokens: 950, 27k, 1.9M.
func Count(n int) string {
	switch {
	case n < 1000:
		return fmt.Sprint(n)
	case n < 999_500:
		return fmt.Sprintf("%.0fk", float64(n)/1e3)
	default:
		return strings.TrimSuffix(fmt.Sprintf("%.1f", float64(n)/1e6), ".0") + "M"
	}
}

// Cost words a spend. Tokens that have no price never pass for free ones.
func Cost(s queue.Spend) string {
	switch {
	case s.Unpriced == 0:
		return Dollars(s.Cost)
	case s.Cost == 0:
		return Count(s.Unpriced) + " tokens with no price"
	default:
		return fmt.Sprintf("%s and %s tokens with no price", Dollars(s.Cost), Count(s.Unpriced))
	}
}

// ShortCost is [Cost] for a table, or for a line that counts the tokens already.
func ShortCost(s queue.Spend) string {
	switch {
	case s.Unpriced == 0:
		return Dollars(s.Cost)
	case s.Cost == 0:
		return "no price"
	default:
		return Dollars(s.Cost) + " + no price"
	}
}

// Dollars words an amount of money.
func Dollars(cost float64) string { return fmt.Sprintf("$%.2f", cost) }

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
