package stats

import (
	"math"
	"strconv"
)

// Money counts millionths of a US dollar, so that sums are exact in any order. In JSON it is dollars.
type Money int64

const perDollar = 1e6

// Dollars returns the amount in dollars.
func (m Money) Dollars() float64 { return float64(m) / perDollar }

// String returns the amount in dollars, as a plain number.
func (m Money) String() string { return strconv.FormatFloat(m.Dollars(), 'f', -1, 64) }

// MarshalJSON writes the amount in dollars.
func (m Money) MarshalJSON() ([]byte, error) { return []byte(m.String()), nil }

// UnmarshalJSON reads what MarshalJSON wrote.
func (m *Money) UnmarshalJSON(data []byte) error {
	dollars, err := strconv.ParseFloat(string(data), 64)
	*m = moneyOf(dollars)
	return err
}

func moneyOf(dollars float64) Money { return Money(math.Round(dollars * perDollar)) }
