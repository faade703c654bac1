package desk

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"feature-factory/prime/admission"
	"feature-factory/prime/factory"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/runs"
)

// maxBatch keeps one ask from holding up all the others, and its summary within a message.
const maxBatch = 50

// An Admission is what became of one piece of work in a command.
type Admission struct {
	Run string // "" if it has none, which only a batch allows
	How admission.How

	Changed    Amendment `json:",omitzero"`  // what it has changed of the run that it has joined
	Dependants []string  `json:",omitempty"` // the runs after it that have been queued again with it
	Shared     bool      // the ask's text goes to this run and to the others of its batch
	Unstacked  bool      `json:",omitempty"` // the ask has --stack, but its run comes after no other

	Reference string // in a batch, as it was written
	Problem   string // why it has no run
	Fault     bool   // Problem is a fault, and no refusal
}

// submission returns what a call asks of each of its runs in the checkout at root.
func (d Desk) submission(c call, root string) (admission.Submission, error) {
	after, err := d.resolveAfter(c, root)
	return admission.Submission{
		Options:     c.Options,
		Text:        c.Text,
		Attachments: c.Attachments,
		Order:       c.Order,
		After:       after,
		Free:        strings.EqualFold(c.Options.After, afterNone),
	}, err
}

// An item is one piece of work in a call.
type item struct {
	admission.Submission
	key     string // tells it from the others of its call, if that is repeated; "" for the first
	problem error  // why it cannot be submitted
}

// chains reports whether each ticket of a call comes after the one before it. A label's issues are in no such order.
func chains(c call) bool { return c.Options.Stack && c.Options.Label == "" }

// stacksOnNothing reports whether a call for the one run r has a --stack that is of no effect.
func stacksOnNothing(c call, r run.Run) bool {
	isBlocked := c.Order != nil && c.Order.Blocked // It comes after the runs of the issues that block it.
	return chains(c) && len(c.References) <= 1 && len(r.Prerequisites.After) == 0 && !isBlocked
}

// above returns the item as the next link of a chain. Only the first link has the call's own --after.
func (it item) above(below Admission) item {
	it.After = []string{below.Run}
	it.Free = false
	if below.Run == "" {
		it.problem = refusal.New("it was to be stacked on %s, which was refused", below.Reference)
	}
	return it
}

// items returns one item for each reference of a call, or for each issue with its label, or one for its idea.
func (d Desk) items(ctx context.Context, c call) ([]item, error) {
	if c.Options.Label != "" {
		return d.labelled(ctx, c)
	}
	references := c.References
	switch {
	case len(references) > maxBatch:
		return nil, refusal.New("it names %d references, over the limit of %d", len(references), maxBatch).
			Then("Split it into several asks.")
	case len(references) == 0:
		if err := checkIdea(c.Text); err != nil {
			return nil, err
		}
		references = []factory.Reference{{}} // An idea has the zero reference.
	}
	var items []item
	for i, ref := range references {
		var root string
		if c.Options.After != "" {
			// If there is none, the submission itself is refused.
			root, _ = d.read.Planner.ChooseCheckout(ctx, c.asker, admission.Submission{Options: c.Options, Reference: ref})
		}
		submission, err := d.submission(c, root)
		if err != nil {
			return nil, err
		}
		submission.Reference = ref
		items = append(items, item{Submission: submission})
		if i > 0 {
			items[i].key = strconv.Itoa(i)
		}
	}
	return items, nil
}

// checkReviewer refuses a call that names the service itself as its reviewer.
func (d Desk) checkReviewer(c call) error {
	if containsName(c.Options.Follow.Reviewer, d.Name) {
		return refusal.New("the factory cannot review its own work").Then("Name another peer with --reviewer.")
	}
	return nil
}

func (d Desk) start(ctx context.Context, c call) (Reply, error) {
	if err := cmp.Or(d.checkFront(), d.checkReviewer(c)); err != nil {
		return Reply{}, err
	}
	if name := amendedRun(c); name != "" {
		return d.amend(ctx, c, name)
	}
	items, err := d.items(ctx, c)
	if err != nil {
		return Reply{}, err
	}

	liveBefore := d.read.Runs.Live()
	sharesText := len(items) > 1 && c.Text != ""
	var admitted []run.Run
	var admissions []Admission
	var firstErr error
	for _, item := range items {
		each := Admission{Reference: item.Reference.Text}
		if chains(c) && len(admissions) > 0 {
			item = item.above(admissions[len(admissions)-1])
		}
		result, err := d.submit(ctx, c.asker, item)
		if err != nil {
			firstErr = cmp.Or(firstErr, err)
			each.Problem = err.Error()
			each.Fault = !refusal.Is(err)
			admissions = append(admissions, each)
			continue
		}
		each.Run = result.Run.ID
		each.How = result.How
		each.Dependants = result.Dependants
		each.Unstacked = stacksOnNothing(c, result.Run)
		each.Shared = sharesText && result.How == admission.Created
		if j := slices.IndexFunc(liveBefore, func(r *run.Run) bool { return r.ID == each.Run }); j >= 0 {
			each.Changed = amendmentBetween(*liveBefore[j], result.Run)
		}
		admitted = append(admitted, result.Run)
		admissions = append(admissions, each)
	}
	if len(admitted) == 0 {
		return Reply{}, firstErr
	}
	d.awaitClaims(ctx, admitted)
	for i, r := range admitted { // The first of a batch may have had its ticket read by now, and have left the queue.
		if now, err := d.Get(r.ID); err == nil && r.State == run.Queued {
			admitted[i] = now
		}
	}
	reply := d.replyAbout(admitted...)
	reply.Admissions = admissions
	return reply, nil
}

func (d Desk) submit(ctx context.Context, asker runs.Asker, item item) (admission.Result, error) {
	if item.problem != nil {
		return admission.Result{}, item.problem
	}
	if item.key != "" {
		asker = asker.For(item.key)
	}
	return d.service.Admitter.Start(ctx, asker, item.Submission)
}

// admissionReply returns the reply for a verb that has made or joined one run. It passes on any error.
func (d Desk) admissionReply(result admission.Result, err error) (Reply, error) {
	if err != nil {
		return Reply{}, err
	}
	reply := d.replyAbout(result.Run)
	reply.Admissions = []Admission{{Run: result.Run.ID, How: result.How, Dependants: result.Dependants}}
	return reply, nil
}
