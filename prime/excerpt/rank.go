package excerpt

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode"
)

// Each line gets a cost, and the cheapest are shown. A line that tells of trouble has a cost of
// its own, and any line costs at most as much as one near it plus the way from there.
const (
	afterCost  = 2  // of each line's way down, since details follow a failure's heading
	beforeCost = 8  // of each line's way up
	detourCost = 20 // of a way that passes routine lines, which mostly part one test from the next

	endCost        = 5  // of each line's way up from the log's end, where the totals are
	routineEndCost = 60 // the same for a routine line: the last may name a test that hangs

	laterCost   = 2  // for each failure that came before
	repeatCost  = 15 // for each earlier failure that differs only in its numbers
	suspectCost = 70 // of a line that is only suspect, and again for each earlier one like it

	// Once a failure is recognised, dearer lines are left out even if there is room. They would only mislead.
	mostCost = 300
	// passedCost puts the lines of a step or a test that passed after all others.
	passedCost = never / 2
	never      = math.MaxInt32 / 2
)

// rank returns the indexes of the lines that are worth showing, best first.
func rank(lines []line) []int {
	costs := spread(lines, ownCosts(lines))
	recognised := slices.ContainsFunc(lines, func(l line) bool {
		return l.kind == failure && !l.hasPassed() && !strings.HasPrefix(l.text, errorMark)
	})
	var shown []int
	for i, l := range lines {
		last := lines[len(lines)-1]
		var worthIt bool
		switch {
		case l.kind == routine:
			costs[i] = (last.number - l.number) * routineEndCost
			worthIt = !recognised && costs[i] <= mostCost
		case l.hasPassed(): // a step may hide its tests' failure, for a later one to report
			worthIt = !recognised && costs[i] <= mostCost
			costs[i] += passedCost
		default:
			costs[i] = min(costs[i], (last.place-l.place)*endCost)
			worthIt = !recognised || costs[i] <= mostCost
		}
		if worthIt {
			shown = append(shown, i)
		}
	}
	slices.SortStableFunc(shown, func(a, b int) int { return cmp.Compare(costs[a], costs[b]) })
	return shown
}

// endOf returns how many lines there are up to the runner's last error, after which it only clears up.
func endOf(lines []line) int {
	for i, l := range slices.Backward(lines) {
		if strings.HasPrefix(l.text, errorMark) {
			return i + 1
		}
	}
	return len(lines)
}

// ownCosts returns the cost of each line by itself.
func ownCosts(lines []line) []int {
	costs := make([]int, len(lines))
	repeats := map[string]int{}
	failures := 0
	var lastStep *outcome
	for i, l := range lines {
		ofFailedTest := l.test != nil && l.test.failed
		ofPassedTest := l.test != nil && l.test.passed
		if l.kind == routine || ofPassedTest || l.kind == other && !ofFailedTest {
			costs[i] = never
			continue
		}
		if l.step != lastStep {
			repeats, failures = map[string]int{}, 0
		}
		lastStep = l.step
		shape := strings.Map(withoutDigits, l.text)
		if l.kind == failure || ofFailedTest {
			costs[i] = failures*laterCost + repeats[shape]*repeatCost
		} else {
			costs[i] = failures*laterCost + (repeats[shape]+1)*suspectCost
		}
		if l.kind == failure && repeats[shape] == 0 {
			failures++
		}
		repeats[shape]++
	}
	return costs
}

func withoutDigits(r rune) rune {
	if unicode.IsDigit(r) {
		return -1
	}
	return r
}

// spread returns the cost of each line that is not routine, by way of its neighbours.
func spread(lines []line, own []int) []int {
	var telling []int
	for i, l := range lines {
		if l.kind != routine {
			telling = append(telling, i)
		}
	}
	down, up := slices.Clone(own), slices.Clone(own)
	for n := 1; n < len(telling); n++ {
		above, i := telling[n-1], telling[n]
		down[i] = min(down[i], down[above]+way(lines[above], lines[i], afterCost))
	}
	for n := len(telling) - 2; n >= 0; n-- {
		i, below := telling[n], telling[n+1]
		up[i] = min(up[i], up[below]+way(lines[i], lines[below], beforeCost))
	}
	for i := range down {
		down[i] = min(down[i], up[i])
	}
	return down
}

// way returns the cost of going between two lines that are not routine.
func way(above, below line, perLine int) int {
	apart := below.place - above.place
	switch {
	case above.step != below.step:
		return mostCost + 1
	case below.number-above.number > apart:
		return apart*perLine + detourCost
	default:
		return apart * perLine
	}
}

// hasPassed reports whether the line is from a step or a test that passed.
func (l line) hasPassed() bool {
	return l.step != nil && l.step.passed || l.test != nil && l.test.passed
}
