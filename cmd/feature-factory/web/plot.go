package web

import (
	"math"
	"time"

	"feature-factory/prime/queue"
)

// These are the plot's measures, in the units of its viewBox.
const (
	plotWidth  = 280.0
	plotHeight = 96.0
	barGap     = 4.0
)

// A plot is the spend by day, laid out for SVG.
type plot struct {
	Bars  []bar
	Total queue.Spend
	Peak  float64
	Cap   float64 // It is 0 if there is no daily cap.
	CapY  float64
}

// A bar is one day.
type bar struct {
	Day                 time.Time
	Spend               queue.Spend
	X, Y, Width, Height float64
	Capped              bool
}

func newPlot(days []queue.Spend, today time.Time, limit float64) plot {
	p := plot{Cap: limit}
	for _, day := range days {
		p.Peak = max(p.Peak, day.Cost)
	}
	tenths := func(x float64) float64 { return math.Round(x*10) / 10 }
	height := func(cost float64) float64 { return tenths(plotHeight * cost / max(p.Peak, limit, 0.01)) }
	p.CapY = tenths(plotHeight - height(limit))
	step := plotWidth / float64(len(days))
	for i, day := range days {
		h := max(height(day.Cost), 1) // A day without spend still gets a sliver of a bar.
		p.Total = p.Total.Plus(day)
		p.Bars = append(p.Bars, bar{
			Day: today.AddDate(0, 0, i+1-len(days)), Spend: day, Capped: limit > 0 && day.Cost >= limit,
			X: tenths(float64(i)*step + barGap/2), Y: tenths(plotHeight - h), Width: tenths(step - barGap), Height: h,
		})
	}
	return p
}
