package journal

import (
	"time"

	"feature-factory/prime/queue"
)

// SpendByDay returns what all runs together have spent on each of the n calendar days
// that end with last, in its location. A day runs from one midnight to the next.
func (j *Journal) SpendByDay(last time.Time, n int) ([]queue.Spend, error) {
	year, month, day := last.Date()
	midnight := func(i int) int64 {
		return queue.MinuteOf(time.Date(year, month, day-n+1+i, 0, 0, 0, 0, last.Location()))
	}
	spans := make([][2]int64, n)
	for i := range spans {
		spans[i] = [2]int64{midnight(i), midnight(i + 1)}
	}
	return queryAll[queue.Spend](j, `SELECT (SELECT json_object('cost', total(cost), 'unpriced', coalesce(sum(unpriced), 0))
			FROM (SELECT * FROM spend UNION ALL SELECT * FROM spend_away) WHERE minute >= value ->> 0 AND minute < value ->> 1)
		FROM json_each(?) ORDER BY key`, asJSON{spans})
}
