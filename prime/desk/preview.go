package desk

import (
	"context"

	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/supervisor"
)

// A Preview is what an ask would do about one piece of work.
type Preview struct {
	Reference string // as it was written; "" for an idea
	How       supervisor.How
	Run       View   // as it would then be; one that would be created has no id
	Problem   string // why it would be refused; How and Run are then unset
}

// Preview returns what a [Start] would do now, and changes nothing. It is refused if all of that would be.
func (d Desk) Preview(ctx context.Context, caller Caller, cmd Command) ([]Preview, error) {
	row, _ := Start.Row()
	c := call{Command: cmd, caller: caller, asker: d.asker(caller, cmd.Given)}
	if err := d.permit(row, c); err != nil {
		return nil, err
	}
	if err := d.checkReviewer(c); err != nil {
		return nil, err
	}
	if name := amended(c); name != "" {
		r, how, err := d.previewAmendment(ctx, c, name)
		return []Preview{{How: how, Run: d.View(r)}}, err
	}
	orders, err := d.orders(ctx, c)
	if err != nil {
		return nil, err
	}

	var previews []Preview
	var refused []error
	for _, order := range orders {
		preview := Preview{Reference: order.Reference.Text}
		switch r, how, err := d.Supervisor.Preview(ctx, c.asker, order); {
		case refusal.Is(err):
			preview.Problem, refused = err.Error(), append(refused, err)
		case err != nil:
			return nil, err
		default:
			preview.How, preview.Run = how, d.View(r)
		}
		previews = append(previews, preview)
	}
	if len(refused) == len(orders) {
		return nil, refused[0]
	}
	return previews, nil
}

func (d Desk) previewAmendment(ctx context.Context, c call, name string) (run.Run, supervisor.How, error) {
	c, order, err := d.amendment(c, name)
	if err != nil {
		return run.Run{}, "", err
	}
	return d.PreviewAmendment(ctx, c.asker, c.run.ID, order)
}
