package github

import (
	"errors"
	"net/http"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	gh "github.com/google/go-github/v93/github"
)

// replyWith is a reply from a server whose clock is a day ahead, and which resets its limit in an hour.
func replyWith(status, remaining int) *gh.Response {
	theirs := time.Now().Add(24 * time.Hour)
	return &gh.Response{
		Response: &http.Response{StatusCode: status, Header: http.Header{"Date": {theirs.UTC().Format(http.TimeFormat)}}},
		Rate:     gh.Rate{Limit: 5000, Remaining: remaining, Reset: gh.Timestamp{Time: theirs.Add(time.Hour)}},
	}
}

func TestPaceAllowsABurstAndStaysUnderTheSecondaryLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var p pace
		atOnce, inAMinute := 0, 0
		for start := time.Now(); time.Since(start) < time.Minute; inAMinute++ {
			if err := p.admit(t.Context(), request{}); err != nil {
				t.Fatal(err)
			}
			if time.Since(start) == 0 {
				atOnce++
			}
		}
		if atOnce < 50 || inAMinute < 400 || inAMinute > 700 {
			t.Errorf("%d requests went at once, and %d in a minute", atOnce, inAMinute)
		}
	})
}

func TestWritesAreASecondApartAndQueriesAreNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var p pace
		start := time.Now()
		for i, test := range []struct {
			request request
			want    time.Duration
		}{
			{request{method: http.MethodPost}, 0},
			{request{}, 0},
			{request{method: http.MethodPost, query: true}, 0},
			{request{method: http.MethodPatch}, time.Second},
			{request{method: http.MethodPost}, 2 * time.Second},
		} {
			if err := p.admit(t.Context(), test.request); err != nil || time.Since(start) != test.want {
				t.Errorf("request %d went after %v with %v, want %v", i, time.Since(start), err, test.want)
			}
		}
	})
}

func TestAShortPauseIsWaitedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		refusal := replyWith(http.StatusForbidden, 4000)
		refusal.Header.Set("Retry-After", "2")
		var p pace
		p.limited(refusal)
		start := time.Now()
		if err := p.admit(t.Context(), request{}); err != nil || time.Since(start) != 2*time.Second {
			t.Errorf("the next request went after %v with %v", time.Since(start), err)
		}
	})
}

func TestPaceSlowsAsTheLimitIsSpent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, test := range []struct {
			status, remaining int
			want              time.Duration
		}{
			{200, 4000, 0},
			{200, 2440, 2500 * time.Millisecond},
			{304, 2440, 0},
			{200, 1001, longestWait},
			{304, 1000, time.Hour},
			{401, 0, 0},
		} {
			var p pace
			p.answered(replyWith(test.status, test.remaining))
			if got := max(time.Until(p.pause.until), 0); got != test.want {
				t.Errorf("after a %d with %d left the pause is %v, want %v", test.status, test.remaining, got, test.want)
			}
		}
	})
}

func TestPausesGrowUntilGitHubAnswers(t *testing.T) {
	for name, test := range map[string]struct {
		mishap func(*pace)
		unit   time.Duration
		want   []time.Duration
	}{
		"a secondary limit": {
			func(p *pace) { p.limited(replyWith(403, 4000)) }, time.Minute, []time.Duration{1, 2, 4, 8, 16, 30, 30, 1},
		},
		"an outage": {(*pace).failed, time.Second, []time.Duration{1, 2, 4, 8, 16, 32, 60, 1}},
	} {
		synctest.Test(t, func(t *testing.T) {
			var p pace
			var got []time.Duration
			for i := range test.want {
				if i == len(test.want)-1 {
					p.answered(replyWith(200, 4000))
				}
				test.mishap(&p)
				wait := time.Until(p.pause.until)
				got = append(got, wait/test.unit)
				if _, refused := errors.AsType[pause](p.admit(t.Context(), request{})); refused != (wait > longestWait) {
					t.Errorf("%s: in a pause of %v, refused=%t", name, wait, refused)
				}
				time.Sleep(time.Until(p.pause.until))
			}
			if !slices.Equal(got, test.want) {
				t.Errorf("%s: the pauses are %d, want %d", name, got, test.want)
			}
		})
	}
}

// A refusal for the rate's sake brings the pause that GitHub names, or else one of our own that ends.
func FuzzRateHeaders(f *testing.F) {
	f.Add("90", "Sat, 01 Jan 2000 00:00:00 GMT", 5000, 0, int32(946688400))
	f.Add("Sat, 01 Jan 2000 00:01:00 GMT", "", 1, -1, int32(0))
	f.Fuzz(func(t *testing.T, retryAfter, date string, limit, remaining int, reset int32) {
		synctest.Test(t, func(t *testing.T) {
			resp := &gh.Response{
				Response: &http.Response{
					StatusCode: http.StatusOK, Header: http.Header{"Retry-After": {retryAfter}, "Date": {date}},
				},
				Rate: gh.Rate{Limit: limit, Remaining: remaining, Reset: gh.Timestamp{Time: time.Unix(int64(reset), 0)}},
			}
			var p pace
			p.answered(resp)
			if wait := time.Until(p.pause.until); wait > time.Hour {
				t.Errorf("an answer brings a pause of %v", wait)
			}
			p.limited(resp)
			wait := time.Until(p.pause.until)
			if n, err := strconv.ParseUint(retryAfter, 10, 31); err == nil && wait != time.Duration(n)*time.Second {
				t.Errorf("the pause is %v, want %d s", wait, n)
			}
			if _, told := seconds(resp.Header, "Retry-After"); !told && (wait < time.Second || wait > time.Hour) {
				t.Errorf("our own pause is %v", wait)
			}
		})
	})
}
