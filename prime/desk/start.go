package desk

import (
	"cmp"
	"context"
	"fmt"

	"feature-factory/prime/factory"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/supervisor"
)

// maxBatch keeps one ask from holding up all the others, and its summary within a message.
const maxBatch = 50

// An Admission is what became of one piece of work in a command.
type Admission struct {
	Run string // "" if it has none, which only a batch allows
	How supervisor.How

	Reference string // in a batch, as it was written
	Problem   string // why it has no run
	Fault     bool   // Problem is a fault, and no refusal
}

func (d Desk) start(ctx context.Context, c call) (Reply, error) {
	order := supervisor.Order{Options: c.Options, Text: c.Text, Attachments: c.Attachments}
	references := c.References
	switch {
	case len(references) > maxBatch:
		return Reply{}, refusal.New("it names %d references, over the limit of %d", len(references), maxBatch).Then("Split it into several asks.")
	case len(references) > 1:
		order.Batch = supervisor.Batch{}
	case len(references) == 0:
		references = make([]factory.Reference, 1) // an idea
	}

	var runs []run.Run
	var admissions []Admission
	var first error
	for i, ref := range references {
		asker := c.asker
		if order.Reference = ref; i > 0 && asker.Key != "" {
			asker.Key = fmt.Sprintf("%s/%d", asker.Key, i)
		}
		r, how, err := d.Start(ctx, asker, order)
		if first = cmp.Or(first, err); err != nil {
			admissions = append(admissions, Admission{Reference: ref.Text, Problem: err.Error(), Fault: !refusal.Is(err)})
			continue
		}
		runs, admissions = append(runs, r), append(admissions, Admission{Run: r.ID, How: how, Reference: ref.Text})
	}
	if len(runs) == 0 {
		return Reply{}, first
	}
	reply := d.about(runs...)
	reply.Admissions = admissions
	return reply, nil
}
