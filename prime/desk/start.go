package desk

import (
	"context"
	"fmt"

	"feature-factory/mesh/ask"
	"feature-factory/prime/factory"
	"feature-factory/prime/refusal"
	"feature-factory/prime/supervisor"
)

// maxBatch keeps one ask from holding up all the others, and its summary within a message.
const maxBatch = 50

// A Ticket is what became of one piece of work in a request.
type Ticket struct {
	Run       string               `json:"run,omitempty"`
	Admission supervisor.Admission `json:"admission,omitempty"`
	Refusal   string               `json:"refusal,omitempty"` // in a batch, why this piece has no run
}

func (d Desk) start(ctx context.Context, c supervisor.Caller, req Request) (Reply, error) {
	order := supervisor.Order{Options: req.Options, Text: req.Text, Attachments: req.Attachments}
	if len(req.References) > 1 {
		return d.startBatch(ctx, c, order, req.References)
	}
	if len(req.References) == 1 {
		order.Reference = req.References[0]
	}
	r, how, err := d.Start(ctx, c, order)
	if err != nil {
		return Reply{}, err
	}
	v := d.View(r)
	reply := Reply{Text: v.Status(), Runs: []ask.View{v}, Tickets: []Ticket{{Run: r.ID, Admission: how}}}
	switch how {
	case supervisor.Joined:
		reply.Text = v.Joined()
	case supervisor.Existing:
		reply.Text += ask.DoneBefore
	}
	return reply, nil
}

func (d Desk) startBatch(ctx context.Context, c supervisor.Caller, order supervisor.Order, refs []factory.Reference) (Reply, error) {
	if len(refs) > maxBatch {
		return Reply{}, refusal.New("it names %d references, over the limit of %d", len(refs), maxBatch).Then("Split it into several asks.")
	}
	order.Batch = supervisor.Batch{}
	var reply Reply
	var refusals []string
	var first error
	for i, ref := range refs {
		order.Reference = ref
		each := c
		if i > 0 && c.Key != "" {
			each.Key = fmt.Sprintf("%s/%d", c.Key, i)
		}
		r, how, err := d.Start(ctx, each, order)
		if err != nil {
			if first == nil {
				first = err
			}
			refusals = append(refusals, ref.Text+" "+ask.Refusal(err))
			reply.Tickets = append(reply.Tickets, Ticket{Refusal: refusals[len(refusals)-1]})
			continue
		}
		reply.Runs = append(reply.Runs, d.View(r))
		reply.Tickets = append(reply.Tickets, Ticket{Run: r.ID, Admission: how})
	}
	if len(reply.Runs) == 0 {
		return Reply{}, first
	}
	reply.Text = ask.Batch(reply.Runs, refusals)
	return reply, nil
}
