package repowire

import (
	"context"
	"slices"
	"strings"
	"time"
)

type schedule struct {
	To     string    `json:"to_peer"`
	Kind   Kind      `json:"kind"`
	Text   string    `json:"text"`
	FireAt time.Time `json:"fire_at"`
	Cron   string    `json:"cron"`
}

// Scheduled returns the texts of the scheduled asks to us that may be firing now.
//
// Such an ask looks like any other, so its text is the only way to know it. The
// daemon drops a one-off schedule once it has our receipt, so call this from
// [Handler.Receive].
func (c *Client) Scheduled(ctx context.Context) (texts []string, err error) {
	var out struct {
		Schedules []schedule `json:"schedules"`
	}
	err = c.session.Load().get(ctx, "/schedules", &out)
	self, _ := c.Self()
	for _, each := range out.Schedules {
		ours := slices.Contains([]string{self.ID, self.Name}, strings.TrimPrefix(each.To, "@"))
		// A recurring one may already show its next time.
		if ours && each.Kind == Ask && (each.Cron != "" || !each.FireAt.After(time.Now())) {
			texts = append(texts, each.Text)
		}
	}
	return texts, err
}
