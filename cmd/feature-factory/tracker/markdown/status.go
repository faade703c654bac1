package markdown

import (
	"fmt"
	"slices"
	"strings"

	"feature-factory/prime/desk"
	"feature-factory/prime/factory"
	"feature-factory/prime/run"
)

// Status words where a run stands. It is the status comment, and the answer to `/factory status`.
func Status(v desk.View, public func(string) string) string {
	s := subject{v, public}
	return paragraphs(s.standing(), s.machineNote(), s.checklist(), s.pullRequest(),
		sentences("Asked for by "+s.asker()+".", s.usage()))
}

// machineNote words what the state of a live run's machine means for it, and leaves out the machine's name.
func (s subject) machineNote() string {
	switch {
	case s.State == run.Ended:
		return ""
	case s.CancelPending:
		return "A cancel is requested, and is kept until the run's machine hears it. Until then the run may go on."
	case s.Silent:
		return "Its machine gives no sign of life, so it may have gone further than this shows, and no answer can reach it yet."
	default:
		return ""
	}
}

// standing words the run's state, and what it waits for.
func (s subject) standing() string {
	switch s.State {
	case run.Queued:
		return sentences(s.headline("is queued, "+place(s.Place)), s.queuedFor())
	case run.Starting:
		return s.headline("is starting")
	case run.Waiting:
		return sentences(s.headline(s.waitsFor()), "To answer, comment "+s.usualAnswer()+".")
	case run.Following:
		return s.headline("is following its pull request")
	case run.Finishing:
		return s.headline("is finishing")
	case run.Ended:
		return s.headline(s.outcome())
	default:
		return s.headline("is working")
	}
}

var phaseNames = map[factory.Phase]string{
	"story": "Story", "research": "Research", "spec": "Specification", "plan": "Plan",
	"build": "Build", "validate": "Validation", "pr": "Pull request",
}

// checklist words a feature's phases, and what it does in the present one. A revision has none.
func (s subject) checklist() string {
	if s.Revision != nil {
		return ""
	}
	present := slices.Index(factory.Phases, s.Phase)
	if s.PRURL != "" {
		present = len(factory.Phases)
	}
	var items []string
	for i, phase := range factory.Phases {
		switch name := phaseNames[phase]; {
		case i < present:
			items = append(items, "- [x] "+name)
		case i == present:
			items = append(items, fmt.Sprintf("- [ ] **%s**%s", name, unlessEmpty(": %s", s.quote.inline(s.Detail))))
		default:
			items = append(items, "- [ ] "+name)
		}
	}
	return strings.Join(items, "\n")
}
