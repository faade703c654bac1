package github

import (
	"context"
	"fmt"
	"net/http"
	"time"

	gh "github.com/google/go-github/v93/github"

	"feature-factory/prime/util/sleep"
)

const (
	// GitHub's secondary limit is 900 points a minute. We take 600, and a burst.
	pointTime   = time.Second / 10
	burstPoints = 60
	writePoints = 5
	writeGap    = time.Second

	// One part in reserveShare of the primary limit is left to the user's other
	// programs. It is one limit for all of a user's tokens.
	reserveShare = 5

	// longestWait is the longest pause that a call waits for. In a longer one, it fails.
	longestWait = 3 * time.Second

	firstLimitPause, lastLimitPause   = time.Minute, 30 * time.Minute
	firstOutagePause, lastOutagePause = time.Second, time.Minute
)

// A pace says when an account's next request may go.
type pace struct {
	unpaced   bool      // See [Hub.Unpaced].
	spent     time.Time // The points that have been used so far will be available again then.
	nextWrite time.Time
	pause     pause

	// These are the last of each kind of growing pause, and zero once GitHub answers again.
	limitPause, outagePause time.Duration
}

// A pause is a time before which nothing may be sent. It is also the error of a call that will not wait so long.
type pause struct {
	until time.Time
	why   string
}

func (p pause) Error() string {
	return fmt.Sprintf("%s, so it is not asked before %s", p.why, p.until.Format(time.TimeOnly))
}

// wait waits for the end of a short pause, and fails at once on a long one.
func (p pause) wait(ctx context.Context) error {
	switch left := time.Until(p.until); {
	case left > longestWait:
		return p
	case left > 0:
		return sleep.For(ctx, left)
	}
	return nil
}

// admit waits until a request may go, and charges for it.
func (p *pace) admit(ctx context.Context, r request) error {
	if err := p.pause.wait(ctx); err != nil || p.unpaced {
		return err
	}
	write := r.isWrite()
	cost := pointTime
	start := p.spent.Add(-burstPoints * pointTime)
	if write {
		cost = writePoints * pointTime
		start = later(start, p.nextWrite)
	}
	if err := sleep.For(ctx, time.Until(start)); err != nil {
		return err
	}
	p.spent = later(p.spent, time.Now()).Add(cost)
	if write {
		p.nextWrite = time.Now().Add(writeGap)
	}
	return nil
}

// failed notes that GitHub could not be reached, or had a fault.
func (p *pace) failed() {
	if !p.unpaced {
		p.outagePause = min(max(2*p.outagePause, firstOutagePause), lastOutagePause)
		p.pause = pause{time.Now().Add(p.outagePause), "GitHub is not answering"}
	}
}

// limited starts a pause after GitHub has refused a request because of a rate limit.
func (p *pace) limited(resp *gh.Response) {
	length, told := seconds(resp.Header, "Retry-After")
	switch {
	case told:
	case resp.Rate.Limit > 0 && resp.Rate.Remaining == 0:
		length = max(untilReset(resp), time.Second)
	default:
		p.limitPause = min(max(2*p.limitPause, firstLimitPause), lastLimitPause)
		length = p.limitPause
	}
	p.pause = pause{time.Now().Add(length), "GitHub's rate limit is reached"}
}

// answered notes any other reply. Past half of the primary limit, what is left
// above the reserve is spread over the time until the limit is reset.
func (p *pace) answered(resp *gh.Response) {
	p.limitPause = 0
	p.outagePause = 0
	rate := resp.Rate
	spare := rate.Remaining - rate.Limit/reserveShare
	switch {
	case rate.Limit == 0: // An Enterprise Server has no limit by default.
	case resp.StatusCode == http.StatusUnauthorized: // The figures are those of anonymous callers.
	case spare <= 0:
		p.pause = pause{time.Now().Add(untilReset(resp)), "the rest of GitHub's rate limit is left to the token's other users"}
	case rate.Remaining < rate.Limit/2 && resp.StatusCode != http.StatusNotModified && !p.unpaced:
		p.pause = pause{until: time.Now().Add(min(untilReset(resp)/time.Duration(spare), longestWait))}
	}
}

// untilReset returns the time until the limit is reset. It measures by GitHub's clock, since ours may be wrong.
func untilReset(resp *gh.Response) time.Duration {
	now, err := http.ParseTime(resp.Header.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	return min(resp.Rate.Reset.Sub(now), time.Hour)
}

func seconds(h http.Header, name string) (time.Duration, bool) {
	d, err := time.ParseDuration(h.Get(name) + "s")
	return d, err == nil
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
