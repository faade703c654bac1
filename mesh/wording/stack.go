package wording

import (
	"cmp"
	"fmt"

	"feature-factory/prime/desk"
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
	case s.Trouble != "":
		return "It needs a person: " + s.Trouble
	case len(s.Conflicts) > 0 && v.State == run.Ended:
		return fmt.Sprintf("It conflicts with %s in %s. To repair it: %s", s.Base, few(s.Conflicts), v.door.command("run --until green "+v.ID))
	case len(s.Conflicts) > 0:
		return fmt.Sprintf("It conflicts with %s in %s.", s.Base, few(s.Conflicts))
	default:
		return fmt.Sprintf("It stands on %s. Merge that first, and this one is then retargeted to %s.", cmp.Or(s.PRURL, s.On), v.Base)
	}
}

func safeStack(s desk.Stack) *desk.Stack {
	s.PRURL = inline(s.PRURL, 200)
	s.Base = inline(s.Base, 200)
	s.Conflicts = inlineAll(s.Conflicts, maxPath)
	s.Trouble = inline(s.Trouble, 900)
	return &s
}
