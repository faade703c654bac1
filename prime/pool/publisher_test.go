package pool

import (
	"slices"
	"testing"

	"feature-factory/prime/runs/runstest"
	"feature-factory/prime/supervisor"
)

// The journal has a change a moment before the table does. If that change ends the run, no later pass comes back to it.
func TestAStoredRunIsPublishedAlthoughTheTableHasYetToShowTheChange(t *testing.T) {
	t.Parallel()
	table := runstest.New(t)
	r := table.Add(t, nil).Run()
	p := &publisher{machine: &machine{}, sent: map[string]sent{r.ID: {run: r}}}
	p.View = &supervisor.View{Runs: table.Index}

	if ids := p.outdated(nil); len(ids) > 0 {
		t.Errorf("it would publish %q, though nothing has changed", ids)
	}
	if ids := p.outdated([]string{r.ID}); !slices.Equal(ids, []string{r.ID}) {
		t.Errorf("it would publish %q, want %s", ids, r.ID)
	}
}
