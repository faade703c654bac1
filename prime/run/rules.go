package run

import (
	"time"

	"feature-factory/prime/pull"
)

// These constants limit how often something is tried.
const (
	maxCrashes      = 3  // reopenings in one attempt
	maxFruitless    = 3  // nudges in a row that bring no tool call
	maxStale        = 30 // nudges in a row that leave run.json as it was, which take about 100 minutes
	maxStaleAtFirst = 12 // such nudges while there is no run.json, which take about 20 minutes
	maxStaleGated   = 2  // such nudges before a person is asked, in a gated run
	maxRefusals     = 3  // tries of one message
	maxOutbox       = 32 // messages that wait for one driver
)

// Rules holds how long each kind of silence is tolerated.
type Rules struct {
	NudgeAfter     time.Duration // idle with work left; doubles eight times while run.json stays as it is
	Delivery       time.Duration // idle while the session file lacks a message that Prime took, or any reply to it
	Unreachable    time.Duration // no answer from Prime
	ProviderRetry  time.Duration // the first pause after a provider error; it doubles five times
	ProviderOutage time.Duration
	StallWarning   time.Duration
	StallInterrupt time.Duration
	Grace          time.Duration // for a background command to end before a gate is shown without it
	Release        time.Duration // waiting for a person before giving up the daemon and the slot
	Yield          time.Duration // likewise, if another run could use the slot
	Linger         time.Duration // for the driver to archive after its final status
	RemoteOutage   time.Duration // for a revision to reach the remote and GitHub
	Recheck        time.Duration // between checks of what keeps queued runs from starting
	SlowTracker    time.Duration // reading a ticket before the slots that are kept for its repository's runs go to others
	FreeTry        time.Duration // the first pause after a launch failure; it grows to 120 times that
	PaidTry        time.Duration // likewise where a try costs model calls; it grows to 16 times that
	SecondOpinion  time.Duration // for which one run's launch failure holds others before one of them is tried
	Pull           pull.Pace
}

// DefaultRules returns the rules that the manual describes.
func DefaultRules() Rules {
	return Rules{
		NudgeAfter:     time.Second,
		Delivery:       10 * time.Second,
		Unreachable:    time.Minute,
		ProviderRetry:  10 * time.Second,
		ProviderOutage: 30 * time.Minute,
		StallWarning:   45 * time.Minute,
		StallInterrupt: 2 * time.Hour,
		Grace:          30 * time.Second,
		Release:        30 * time.Minute,
		Yield:          2 * time.Minute,
		Linger:         5 * time.Minute,
		RemoteOutage:   time.Hour,
		Recheck:        time.Second,
		SlowTracker:    3 * time.Second,
		FreeTry:        5 * time.Second,
		PaidTry:        15 * time.Minute,
		SecondOpinion:  30 * time.Minute,
		Pull:           pull.DefaultPace(),
	}
}
