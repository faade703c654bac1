// Package profiles says what a run may spend and which models do its work.
//
// A run profile belongs to the operator: an ask can tighten it and never loosen
// it. The models of the specialists, the agents that a driver calls on, belong to
// the feature skill's own profile file. This package never writes that file, and
// reads it as "the adapter" does: the npm package that installs the skill in Prime.
package profiles

import (
	"cmp"
	"errors"
	"fmt"
	"time"
)

// Default names the profile of a run that chooses none.
const Default = "default"

// NoCostCap as a budget's Cost lifts that cap. Unlike zero, it is not filled in
// from the default profile.
const NoCostCap = -1

// A Budget caps a run. A zero field is unset.
type Budget struct {
	Turns         int           `json:"turns,omitempty"`         // the driver's own model calls
	Continuations int           `json:"continuations,omitempty"` // nudges to an idle driver
	Tokens        int           `json:"tokens,omitempty"`        // the driver's input, output and cache writes
	Time          time.Duration `json:"time,omitempty"`          // working time: not queued, waiting for a person or asleep
	Cost          float64       `json:"cost,omitempty"`          // US dollars, specialists included
}

// Or fills b's unset fields from base.
func (b Budget) Or(base Budget) Budget {
	return Budget{
		Turns:         cmp.Or(b.Turns, base.Turns),
		Continuations: cmp.Or(b.Continuations, base.Continuations),
		Tokens:        cmp.Or(b.Tokens, base.Tokens),
		Time:          cmp.Or(b.Time, base.Time),
		Cost:          cmp.Or(b.Cost, base.Cost),
	}
}

// Within returns the lower of each pair of caps. No cap counts as the highest.
func (b Budget) Within(limit Budget) Budget {
	return Budget{
		Turns:         lower(b.Turns, limit.Turns),
		Continuations: lower(b.Continuations, limit.Continuations),
		Tokens:        lower(b.Tokens, limit.Tokens),
		Time:          lower(b.Time, limit.Time),
		Cost:          lower(b.Cost, limit.Cost),
	}
}

// lower returns the lower of two caps. Either may be unset or [NoCostCap], and of those two the latter wins.
func lower[T int | float64 | time.Duration](a, b T) T {
	if a > 0 && b > 0 {
		return min(a, b)
	}
	return cmp.Or(max(a, b), a, b)
}

// A Profile shapes a run. A zero field is unset.
type Profile struct {
	Mode       Mode   `json:"mode,omitempty"`
	MaxRetries int    `json:"max_retries,omitempty"` // unset leaves it to the repository
	Budget     Budget `json:"budget"`
	Model      string `json:"model,omitempty"`    // the driver's, as provider/id; unset is Prime's default
	Thinking   string `json:"thinking,omitempty"` // the driver's; one of [ThinkingLevels]
	Follow     Follow `json:"follow,omitzero"`
	Stack      Switch `json:"stack,omitempty"` // whether a run starts on the branch of the one that it comes after
	Needs      string `json:"needs,omitempty"` // the tags that its machine must have; sorted, and joined by commas
}

// A Switch is a setting that is on or off. Unlike false, its zero value is filled in from the default profile.
type Switch string

// These are the positions of a switch.
const (
	On  Switch = "on"
	Off Switch = "off"
)

// ThinkingLevels lists the levels that Prime knows.
var ThinkingLevels = []string{"off", "minimal", "low", "medium", "high", "xhigh", "max"}

// Builtin returns the profiles that exist without configuration. Only the
// default one sets a cost cap, so that the others inherit the operator's own.
func Builtin() map[string]Profile {
	full := Budget{Turns: 600, Continuations: 200, Tokens: 6_000_000, Time: 6 * time.Hour}
	small := Budget{Turns: 200, Continuations: 50, Tokens: 2_000_000, Time: 2 * time.Hour}
	return map[string]Profile{
		Default:   {Mode: Autonomous, Budget: full.Or(Budget{Cost: 100})},
		"quick":   {Mode: Autonomous, Budget: small, MaxRetries: 2},
		"careful": {Mode: Gated, Budget: full},
	}
}

// Or fills p's unset fields from base.
func (p Profile) Or(base Profile) Profile {
	return Profile{
		Mode:       cmp.Or(p.Mode, base.Mode),
		MaxRetries: cmp.Or(p.MaxRetries, base.MaxRetries),
		Budget:     p.Budget.Or(base.Budget),
		Model:      cmp.Or(p.Model, base.Model),
		Thinking:   cmp.Or(p.Thinking, base.Thinking),
		Follow:     p.Follow.Or(base.Follow),
		Stack:      cmp.Or(p.Stack, base.Stack),
		Needs:      cmp.Or(p.Needs, base.Needs),
	}
}

// Within returns p with no cap above limit's, with limit's gates if it has none
// of its own, and with limit's value wherever it has none.
func (p Profile) Within(limit Profile) Profile {
	if p.Mode == Autonomous {
		p.Mode = limit.Mode
	}
	p.MaxRetries = lower(p.MaxRetries, limit.MaxRetries)
	p.Budget = p.Budget.Within(limit.Budget)
	return p.Or(limit)
}

// Tighten returns p as an ask wants it. It fails if that would raise a limit
// or take away the gates.
func (p Profile) Tighten(want Profile) (Profile, error) {
	if want.Mode == Autonomous && p.Mode != Autonomous {
		return p, fmt.Errorf("--autonomous would remove the gates of a %s profile", p.Mode)
	}
	return want.Or(p), errors.Join(
		checkLimit("--max-turns", want.Budget.Turns, p.Budget.Turns),
		checkLimit("--max-continuations", want.Budget.Continuations, p.Budget.Continuations),
		checkLimit("--max-tokens", want.Budget.Tokens, p.Budget.Tokens),
		checkLimit("--timeout", want.Budget.Time, p.Budget.Time),
		checkLimit("--max-cost", want.Budget.Cost, p.Budget.Cost),
		checkLimit("--max-retries", want.MaxRetries, p.MaxRetries),
	)
}

func checkLimit[T int | float64 | time.Duration](option string, want, limit T) error {
	if limit > 0 && want > limit {
		return fmt.Errorf("%s %v is above the profile's limit of %v", option, want, limit)
	}
	return nil
}
