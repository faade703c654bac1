package excerpt

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode"
)

// Each line gets a cost, and the cheapest are shown. A line that reports trouble has a cost of its
// own. Any line costs at most as much as a nearby one, plus a cost for the distance between them.
const (
	// afterCost is added for each line below a cheaper one. It is low, since details follow a failure's heading.
	afterCost = 2
	// beforeCost is added for each line above a cheaper one.
	beforeCost = 8
	// detourCost is added for crossing routine lines, which mostly separate one test from the next.
	detourCost = 20

	// endCost is added for each line above the log's end, where the totals are.
	endCost = 5
	// routineEndCost is endCost for a routine line. The last of them may name a test that hangs.
	routineEndCost = 60

	// laterCost is added for each failure that came before.
	laterCost = 2
	// repeatCost is added for each earlier failure that differs only in its numbers.
	repeatCost = 15
	// suspectCost is the cost of a line that is only suspect. It is added again for each earlier line like it.
	suspectCost = 70

	// Once a failure is recognised, lines that cost more than this are left out even if there is room. They would only mislead.
	maxCost = 300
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
			worthIt = !recognised && costs[i] <= maxCost
		case l.hasPassed(): // A step may hide its tests' failure, for a later one to report.
			worthIt = !recognised && costs[i] <= maxCost
			costs[i] += passedCost
		default:
			costs[i] = min(costs[i], (last.place-l.place)*endCost)
			worthIt = !recognised || costs[i] <= maxCost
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
			clear(repeats)
			failures = 0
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
		down[i] = min(down[i], down[above]+distanceCost(lines[above], lines[i], afterCost))
	}
	for n := len(telling) - 2; n >= 0; n-- {
		i, below := telling[n], telling[n+1]
		up[i] = min(up[i], up[below]+distanceCost(lines[i], lines[below], beforeCost))
	}
	for i := range down {
		down[i] = min(down[i], up[i])
	}
	return down
}

// distanceCost returns the cost of the distance between two lines that are not routine.
func distanceCost(above, below line, perLine int) int {
	apart := below.place - above.place
	switch {
	case above.step != below.step:
		return maxCost + 1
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
