package queue

import (
	"slices"
	"testing"
	"time"
)

var midnight = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func dollars(cost float64) Spend { return Spend{Cost: cost} }

func TestTokensThatHaveNoPriceHaveACapOfTheirOwn(t *testing.T) {
	t.Parallel()
	now := midnight.Add(3 * time.Hour)
	almost := Day{Cap: 300, TokenCap: 1000}.Add(midnight, Spend{Cost: 5, Unpriced: 200}).Add(now, Spend{Unpriced: 799})
	reached := almost.Add(now, Spend{Unpriced: 1}).At(now)
	under := func(limit int) bool {
		return Day{TokenCap: limit, Minutes: reached.Minutes, Reached: true}.At(now).Reached
	}
	if almost.At(now).Reached || !reached.Reached || under(-1) {
		t.Errorf("the cap does not hold at its thousandth token, and only while it is set")
	}
	r := reached.Relief()
	if r.Cap != 0 || r.Setting() != "max_daily_tokens" || under(r.TokenCap) || !under(r.TokenCap-1) || reached.At(r.At).Reached {
		t.Errorf("the relief is %+v", r)
	}
}

func TestTheDayIsTheLast24Hours(t *testing.T) {
	t.Parallel()
	// The spends are not added in order of time.
	day := Day{}.Add(midnight.Add(time.Hour), dollars(2)).Add(midnight.Add(59*time.Second), dollars(1)).Add(midnight, dollars(4))
	for after, want := range map[time.Duration]float64{
		time.Hour: 7, Window + 59*time.Second: 7, Window + time.Minute: 2, Window + time.Hour: 2, Window + 61*time.Minute: 0,
	} {
		if got := day.At(midnight.Add(after)).Spent().Cost; got != want {
			t.Errorf("after %v it has $%v, want $%v", after, got, want)
		}
	}
	before := slices.Clone(day.Minutes)
	day.Add(midnight, dollars(1))
	if !slices.Equal(day.Minutes, before) {
		t.Errorf("adding to a copy changed it to %v", day.Minutes)
	}
}

func TestTheDailyCapStandsUntilATenthIsFree(t *testing.T) {
	t.Parallel()
	almost := Day{Cap: 1}
	for minute := range 99 {
		almost = almost.Add(midnight.Add(time.Duration(minute)*time.Minute), dollars(0.01))
	}
	now := midnight.Add(2 * time.Hour)
	reached := almost.Add(now, dollars(0.01)).At(now)
	under := func(limit float64) Day { return Day{Cap: limit, Minutes: reached.Minutes, Reached: true}.At(now) }
	aged := func(cents int) Day { return reached.At(midnight.Add(Window + time.Duration(cents)*time.Minute)) }
	for name, c := range map[string]struct {
		day  Day
		want bool
	}{
		"a cent short":       {almost.At(now), false},
		"to the cent":        {reached, true},
		"nine cents aged":    {aged(9), true},
		"ten cents aged":     {aged(10), false},
		"spent again, after": {aged(10).Add(now, dollars(0.09)).At(midnight.Add(Window + 10*time.Minute)), false},
		"raised a little":    {under(1.1), true},
		"raised enough":      {under(1.12), false},
		"lifted":             {under(-1), false},
		"lowered":            {Day{Cap: 0.5, Minutes: almost.Minutes}.At(now), true},
	} {
		if c.day.Reached != c.want {
			t.Errorf("%s: reached is %v with $%v of $%v", name, c.day.Reached, c.day.Spent().Cost, c.day.Cap)
		}
	}
}

func TestEitherReliefIsJustEnough(t *testing.T) {
	t.Parallel()
	now := midnight.Add(3 * time.Hour)
	day := Day{Cap: 30}.Add(midnight, dollars(1)).Add(midnight.Add(time.Hour), dollars(2)).Add(now, dollars(27.5)).At(now)
	day.Cap = 32
	r := day.At(now).Relief()
	under := func(limit float64) bool { return Day{Cap: limit, Minutes: day.Minutes, Reached: true}.At(now).Reached }
	if r.Cap != 33.89 || under(r.Cap) || !under(r.Cap-0.01) || day.At(r.At).Reached || !day.At(r.At.Add(-time.Second)).Reached {
		t.Errorf("the relief is %+v", r)
	}
	if r := day.At(r.At).Relief(); r != (Relief{}) {
		t.Errorf("with the cap not reached, it is %+v", r)
	}
}
