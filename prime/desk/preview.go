package desk

import (
	"cmp"
	"context"
	"slices"

	"feature-factory/prime/admission"
	"feature-factory/prime/refusal"
)

// A Preview is what an ask would do about one piece of work.
type Preview struct {
	Reference string // as it was written; "" for an idea
	How       admission.How
	Run       View   // as it would then be; one that would be created has no id
	Problem   string // why it would be refused; How and Run are then unset
}

// Preview returns what a [Start] would do now, and changes nothing.
// A single piece of work that would be refused is an error, whereas each piece of a batch has its own Problem.
func (d Desk) Preview(ctx context.Context, caller Caller, cmd Command) ([]Preview, error) {
	row, _ := Start.Row()
	c := call{Command: cmd, caller: caller, asker: d.asker(caller, cmd.Given)}
	if err := d.permit(row, c); err != nil {
		return nil, err
	}
	if err := cmp.Or(d.checkFront(), d.checkReviewer(c)); err != nil {
		return nil, err
	}
	if name := amendedRun(c); name != "" {
		result, err := d.previewAmendment(ctx, c, name)
		if err != nil {
			return nil, err
		}
		return []Preview{{How: result.How, Run: d.View(result.Run)}}, nil
	}
	items, err := d.items(ctx, c)
	if err != nil {
		return nil, err
	}

	var previews []Preview
	for _, item := range items {
		preview := Preview{Reference: item.Reference.Text}
		var result admission.Result
		err := item.problem
		if err == nil {
			result, err = d.read.Planner.Preview(ctx, c.asker, item.Submission)
		}
		switch {
		case refusal.Is(err) && len(items) > 1:
			preview.Problem = err.Error()
		case err != nil:
			return nil, err
		default:
			preview.How = result.How
			preview.Run = d.View(result.Run)
		}
		previews = append(previews, preview)
	}
	return previews, nil
}

// CheckReplacement refuses a [Start] whose options would be refused once the live run with that id has been
// cancelled to make way for it. [Desk.Preview] cannot tell, since that run still has the ticket.
func (d Desk) CheckReplacement(ctx context.Context, caller Caller, cmd Command, id string) error {
	row, _ := Start.Row()
	c := call{Command: cmd, caller: caller, asker: d.asker(caller, cmd.Given)}
	if err := cmp.Or(d.permit(row, c), d.checkReviewer(c)); err != nil {
		return err
	}
	items, err := d.items(ctx, c)
	if err != nil {
		return err
	}
	for _, item := range items {
		if slices.Contains(item.After, id) {
			return refusal.New("--after names %s, which this run would replace", id).Then("Leave that out.")
		}
		if err := d.read.Planner.CheckOptions(ctx, c.asker, item.Submission); err != nil {
			return err
		}
	}
	return nil
}

func (d Desk) previewAmendment(ctx context.Context, c call, name string) (admission.Result, error) {
	c, submission, err := d.amendment(c, name)
	if err != nil {
		return admission.Result{}, err
	}
	return d.read.Planner.PreviewAmendment(ctx, c.asker, c.run.ID, submission)
}
