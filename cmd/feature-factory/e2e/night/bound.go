package night

import "time"

// lowerBound returns a time before which no scheduler could have all tickets green that need no person, even one that knew
// every duration. It is the longest chain, or else the work over the slots with the checks that must follow the last of it.
func (b backlog) lowerBound() time.Duration {
	var longest, work time.Duration
	lastChecks := nightLasts
	for _, t := range b {
		if !t.needsPerson() {
			longest = max(longest, t.earliestGreen())
			work += t.slotTime()
			lastChecks = min(lastChecks, t.checks)
		}
	}
	return max(longest, work/slots+lastChecks)
}

// slotTime returns how long the ticket and its revisions must hold a slot.
func (t *ticket) slotTime() time.Duration {
	total := t.build
	for _, repair := range t.repairs {
		total += repair + revisionTasks
	}
	if t.fix > 0 {
		total += t.fix + revisionTasks
	}
	return total
}

// earliestGreen returns when the ticket would first be green if its chain never waited for a slot or a poll.
// It allows for no rerun of a check that is really red, and for no fix that a later link need not wait for.
func (t *ticket) earliestGreen() time.Duration {
	var pushed time.Duration // These count from the opening of its pull request.
	if t.fix > 0 && t.review < t.checks {
		pushed = t.review + t.fix + revisionTasks
	}
	failed := t.checks
	for _, repair := range t.repairs {
		pushed = max(pushed, failed) + repair + revisionTasks
		failed = pushed + t.checks
	}
	green := t.build + pushed + t.checks
	if t.flaky {
		green += t.checks
	}
	if t.below != nil {
		green += t.below.earliestGreen()
	}
	return green
}
