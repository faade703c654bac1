package markdown

import (
	"fmt"
	"strings"

	"feature-factory/prime/queue"
)

// place words a place in the queue. Each start moves every place, so a far one is
// given only roughly, and one start changes the words of fewer than ten runs.
func place(n int) string {
	for _, ahead := range []int{100, 20, 5} {
		if n-1 > ahead {
			return fmt.Sprintf("behind more than %d others", ahead)
		}
	}
	switch {
	case n <= 1:
		return "first in line"
	case n == 2:
		return "behind 1 other"
	default:
		return fmt.Sprintf("behind %d others", n-1)
	}
}

// queuedFor words what a queued run waits for.
func (s subject) queuedFor() string {
	seeWhy := s.inShell("status") + " shows why."
	var alsoStuck string
	if s.PreflightFailure != "" {
		alsoStuck = "The operator must look at that, and " + seeWhy
	}
	switch s.WhyQueued {
	case "":
		return "It is about to start."
	case queue.NoSlot:
		return "It waits for a free slot."
	case queue.Unclaimed:
		return sentences("It waits for a machine to take it.", alsoStuck)
	case queue.NoShare:
		return "It waits for its machine's share of the operator's daily cap, and will go on by itself."
	case queue.Revising:
		return "It waits for another revision of its pull request."
	case queue.Ticket:
		return sentences("Its ticket is being read.", alsoStuck)
	case queue.Blocked:
		return sentences("Its issue is blocked by "+few(s.BlockedBy, s.blocker)+".", alsoStuck)
	case queue.After:
		return sentences(s.prerequisite()+" "+s.awaited()+".", alsoStuck)
	case queue.Paused:
		return "It waits for the operator, who has paused the queue."
	case queue.DailyCap:
		return "It waits at the operator's daily cap, and will go on by itself."
	default:
		return "It waits for the operator, and " + seeWhy
	}
}

// prerequisite words what a run needs of those that it comes after, and leaves it to the caller to name them.
func (s subject) prerequisite() string {
	switch {
	case !s.Stacks:
		return "It waits for the merge of"
	case len(s.Awaits) > 1:
		return "It waits for the merge of all but one of"
	default:
		return "It waits to be stacked on"
	}
}

// blocker names an issue that blocks the run's own. One in another repository may be private.
func (s subject) blocker(name string) string {
	repo, _, _ := strings.Cut(s.Issue, "#")
	if !strings.HasPrefix(name, repo+"#") {
		return "an issue of another repository"
	}
	return s.quote.issueLink(name)
}

// awaited names the pull requests whose merges the run waits for. One in another repository may be private.
func (s subject) awaited() string {
	var names []string
	for _, a := range s.Awaits {
		if a.PRURL != "" && a.Repo == "" {
			names = append(names, s.quote.pullLink(a.PRURL))
		} else {
			names = append(names, "the pull request of run `"+a.ID+"`")
		}
	}
	return few(names, func(name string) string { return name })
}
