package desk

import (
	"context"
	"slices"
	"strings"

	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/supervisor"
)

// maxAfter is how many runs one ask may come after.
const maxAfter = 20

// dependencies returns the ids of the runs that an ask is to come after.
func (d Desk) dependencies(c call) (ids []string, err error) {
	names := strings.FieldsFunc(c.Options.After, func(r rune) bool { return r == ',' })
	if len(names) > maxAfter {
		return nil, refusal.New("--after names %d runs, over the limit of %d", len(names), maxAfter).Then("Name only the last of each chain.")
	}
	for _, name := range names {
		r, err := d.Find(c.caller, name)
		if refusal.Is(err) {
			return nil, refusal.New("--after: %v Ask for a run before those that come after it", err)
		} else if err != nil {
			return nil, err
		}
		if !slices.Contains(ids, r.Root()) {
			ids = append(ids, r.Root())
		}
	}
	return ids, nil
}

func (d Desk) urgent(_ context.Context, c call) (Reply, error) {
	if r := c.run; r.State == run.Ended || r.State != run.Queued && !r.Queueing.Urgent {
		return Reply{}, refusal.New("%s is %s, and only a queued run can be moved ahead", r.ID, r.State).Then("To ask for new work ahead of the queue: run: --urgent <request>")
	}
	return d.command(c, run.Reorder{By: c.caller.Party, Urgent: true})
}

// urgeByAsk takes "--urgent" and a run's id as it would the same work asked for again with that option.
func (d Desk) urgeByAsk(ctx context.Context, c call, id string) (Reply, error) {
	var err error
	if c.run, err = d.Find(c.caller, id); err != nil {
		return Reply{}, err
	}
	if err := d.permit(Row{Name: string(Urgent), Right: MayControl}, c); err != nil {
		return Reply{}, err
	}
	reply, err := d.urgent(ctx, c)
	if err == nil {
		reply.Admissions = []Admission{{Run: c.run.ID, How: supervisor.Joined}}
	}
	return reply, err
}

func (d Desk) pause(_ context.Context, c call) (Reply, error) {
	err := d.Pause(c.caller.Party, c.Text)
	return Reply{Load: d.Load()}, err
}

func (d Desk) retry(ctx context.Context, c call) (Reply, error) {
	if err := noOptions(c, "A retry has the terms of the run that it repeats."); err != nil {
		return Reply{}, err
	}
	r, err := d.Retry(ctx, c.asker, c.run.ID, c.Text)
	return d.admitted(r, supervisor.Created, err)
}

// admitted returns the reply of a verb that has made or joined one run.
func (d Desk) admitted(r run.Run, how supervisor.How, err error) (Reply, error) {
	if err != nil {
		return Reply{}, err
	}
	reply := d.about(r)
	reply.Admissions = []Admission{{Run: r.ID, How: how}}
	return reply, nil
}
