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
)

// maxBatch keeps one ask from holding up all the others, and its summary within a message.
const maxBatch = 50

// An Admission is what became of one piece of work in a command.
type Admission struct {
	Run string // "" if it has none, which only a batch allows
	How admission.How

	Changed Amendment `json:",omitzero"` // what it has changed of the run that it has joined
	Shared  bool      // the ask's text goes to this run and to the others of its batch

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
		After:       after,
		Free:        strings.EqualFold(c.Options.After, afterNone),
	}, err
}

// submissions returns one submission for each reference of a call, or one for its idea.
func (d Desk) submissions(ctx context.Context, c call) ([]admission.Submission, error) {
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
	var submissions []admission.Submission
	for _, ref := range references {
		var root string
		if c.Options.After != "" {
			root = d.read.Planner.CheckoutFor(ctx, c.asker, admission.Submission{Options: c.Options, Reference: ref})
		}
		submission, err := d.submission(c, root)
		if err != nil {
			return nil, err
		}
		submission.Reference = ref
		submissions = append(submissions, submission)
	}
	return submissions, nil
}

// checkReviewer refuses a call that names the service itself as its reviewer.
func (d Desk) checkReviewer(c call) error {
	if containsName(c.Options.Follow.Reviewer, d.Name) {
		return refusal.New("the factory cannot review its own work").Then("Name another peer with --reviewer.")
	}
	return nil
}

func (d Desk) start(ctx context.Context, c call) (Reply, error) {
	if err := d.checkReviewer(c); err != nil {
		return Reply{}, err
	}
	if name := amendedRun(c); name != "" {
		return d.amend(ctx, c, name)
	}
	submissions, err := d.submissions(ctx, c)
	if err != nil {
		return Reply{}, err
	}

	liveBefore := d.read.Runs.Live()
	sharesText := len(submissions) > 1 && c.Text != ""
	var admitted []run.Run
	var admissions []Admission
	var firstErr error
	for i, submission := range submissions {
		asker := c.asker
		if i > 0 {
			asker = asker.For(strconv.Itoa(i))
		}
		each := Admission{Reference: submission.Reference.Text}
		result, err := d.service.Admitter.Start(ctx, asker, submission)
		if err != nil {
			firstErr = cmp.Or(firstErr, err)
			each.Problem = err.Error()
			each.Fault = !refusal.Is(err)
			admissions = append(admissions, each)
			continue
		}
		each.Run = result.Run.ID
		each.How = result.How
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
	reply := d.replyAbout(admitted...)
	reply.Admissions = admissions
	return reply, nil
}

// admissionReply returns the reply for a verb that has made or joined one run. It passes on any error.
func (d Desk) admissionReply(result admission.Result, err error) (Reply, error) {
	if err != nil {
		return Reply{}, err
	}
	reply := d.replyAbout(result.Run)
	reply.Admissions = []Admission{{Run: result.Run.ID, How: result.How}}
	return reply, nil
}
