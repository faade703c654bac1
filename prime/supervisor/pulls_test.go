package supervisor

import (
	"context"
	"testing"

	"feature-factory/prime/github"
	"feature-factory/prime/pull"
	"feature-factory/prime/run"
	"feature-factory/profiles"
)

func TestAnEndedRunsPullRequestIsReadAfresh(t *testing.T) {
	h := newHosted(t, hosting{CI: redWithout("fix.txt")})
	id := h.opened()
	r, _ := h.Get(id)
	r.Terms.Follow.Until, r.Follow.Pull = profiles.UntilGreen, pull.State{Status: github.Open, Head: "an old one", Checks: pull.Checks{Color: pull.Green}}
	is := func(ctx context.Context, status github.State, color pull.Color, trouble string) {
		t.Helper()
		got := h.Pulls(ctx, operator, []run.Run{r})[0]
		if got.Status != status || got.Checks.Color != color || (got.Trouble == "") != (trouble == "") || color != "" && got.Head != h.tip() {
			t.Errorf("got %+v, want %s and %q", got, status, color)
		}
		contains(t, got.Trouble, trouble)
	}
	is(h.ctx, github.Open, pull.Red, "")
	h.push(branch, "fix.txt", "fixed")
	is(h.ctx, github.Open, pull.Green, "")
	late, cancel := context.WithCancel(h.ctx)
	cancel()
	is(late, "", "", "no time")
	h.merge()
	is(h.ctx, github.Merged, "", "")
	h.hub.SetOutage(true)
	is(h.ctx, "", "", "GitHub")
}
