package pull

// Stacking says how a pull request stands in a stack. It is zero for one that stands on no other.
type Stacking struct {
	Stacked bool   // It goes into another pull request's branch.
	Unkept  bool   // The stack's upkeep has yet to deal with it as it is now, and may do all that it needs at no cost.
	Trouble string // It says what a person must deal with. The asker has been told.
}

// UntestedText says what can be said of a pull request whose checks are [Untested].
const UntestedText = "verified, untested until it is retargeted"

// Outdated returns the checks of a head on which none has run since its pull request was given another base.
func Outdated() Checks {
	const why = "no check has run since it was given its present base, and only a new commit starts one"
	return Checks{Color: NoChecks, Why: why, Digest: "outdated"}
}

// AsUntested returns the checks as those of a stacked pull request that no test is going to judge where it stands.
func (c Checks) AsUntested() Checks {
	c.Color = Untested
	c.Why = ""
	return c
}

// noTestIsComing reports whether a stacked pull request has gone without tests for so long that
// its workflows must be only for the trunk. If that is wrong, a later poll finds the tests.
func (d *decision) noTestIsComing() bool {
	c := d.Checks
	onlyLacksChecks := c.Color == NoChecks || c.Color == Pending && len(c.Running)+len(c.Failed) == 0
	return d.snapshot.Stack.Stacked && onlyLacksChecks && d.waited(d.Changed, d.pace.Lag)
}

// awaitUpkeep deals with a stacked pull request that is not yet, or no longer, the follower's to look after.
func (d *decision) awaitUpkeep() Need {
	stack := d.snapshot.Stack
	if stack.Trouble != "" && !stack.Unkept && d.Status == Merged {
		return Need{Kind: Person, Why: stack.Trouble}
	}
	return Need{}
}
