package wording

import (
	"cmp"
	"fmt"

	"feature-factory/prime/desk"
	"feature-factory/prime/pull"
	"feature-factory/prime/run"
)

// from words the branch that a run builds on.
func (v View) from() string {
	if v.Stack == nil || v.Stack.Base == v.Base {
		return v.Base
	}
	return fmt.Sprintf("%s (stacked, for %s)", v.Stack.Base, v.Base)
}

// stackNote words what a run's pull request stands on, and what a person must do about that. It is "" for nothing.
func (v View) stackNote() string {
	s := v.Stack
	switch {
	case s == nil || v.PRURL == "":
		return ""
	case s.Trouble != "" && v.isStranded() && v.Outcome == run.NeedsHuman: // The reason for its end says it.
		return ""
	case v.Broken != nil && (s.Trouble != "" || len(s.Conflicts) > 0): // [View.Repair] says it.
		return ""
	case s.Trouble != "":
		return "It needs a person: " + s.Trouble
	case len(s.Conflicts) > 0 && v.State == run.Ended:
		repair := v.door.command("run --until green " + v.ID)
		return fmt.Sprintf("It conflicts with %s in %s. To repair it: %s", s.Base, few(s.Conflicts), repair)
	case len(s.Conflicts) > 0:
		return fmt.Sprintf("It conflicts with %s in %s.", s.Base, few(s.Conflicts))
	case s.Base == v.Base:
		return fmt.Sprintf("It stood on %s, which is merged, and is being brought up to date with %s.", cmp.Or(s.PRURL, s.On), v.Base)
	default:
		return fmt.Sprintf("It stands on %s. Merge that first, and this one is then retargeted to %s.", cmp.Or(s.PRURL, s.On), v.Base)
	}
}

// isStacked reports whether a run's pull request goes into the branch of another.
func (v View) isStacked() bool { return v.PRURL != "" && v.Stack != nil && v.Stack.Base != v.Base }

// isStranded reports whether a run's pull request has been merged into a branch from which its work goes no further.
func (v View) isStranded() bool {
	return v.Stack != nil && v.Stack.Trouble != "" && v.Pull != nil && v.Pull.State == pull.Merged
}

func safeStack(s desk.Stack) *desk.Stack {
	s.PRURL = inline(s.PRURL, 200)
	s.Base = inline(s.Base, 200)
	s.Conflicts = inlineAll(s.Conflicts, maxPath)
	s.Trouble = inline(s.Trouble, 900)
	return &s
}
