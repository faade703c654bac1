package desk

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"feature-factory/prime/admission"
	"feature-factory/prime/factory"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/profiles"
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

// An Amendment is what an ask has changed of a run that was there before it. The zero value is nothing.
type Amendment struct {
	After   []string // the runs that it now waits for as well
	Freed   bool     // it waits for no merge any more
	Urgent  bool
	Lowered bool            // one of its caps is lower
	Follow  profiles.Follow // those of its fields that are new
}

// amendmentBetween returns what an ask has changed of a run, given the run before the ask and after it.
func amendmentBetween(before, now run.Run) (c Amendment) {
	waited := before.Prerequisites.Unmerged()
	c.After = slices.DeleteFunc(now.Prerequisites.Unmerged(), func(id string) bool { return slices.Contains(waited, id) })
	c.Freed = len(before.Prerequisites.After) > 0 && len(now.Prerequisites.After) == 0
	c.Urgent = now.Queueing.Urgent && !before.Queueing.Urgent
	c.Lowered = before.State != run.Ended && now.Profile.Budget != before.Profile.Budget
	if until := now.Profile.Follow.Until; until != before.Profile.Follow.Until {
		c.Follow.Until = until
	}
	if reviewer := now.Profile.Follow.Reviewer; reviewer != before.Profile.Follow.Reviewer {
		c.Follow.Reviewer = reviewer
	}
	return c
}

// IsID reports whether s is the id of a run or of an ask, in any letter case.
func IsID(s string) bool {
	s = strings.ToLower(s)
	if digits, ok := strings.CutPrefix(s, "ask-"); ok {
		s = "ff-" + digits
	}
	return run.IsID(s)
}

// onlyID returns the first id in a text that has no words but ids, and otherwise
// "". Such a text names work that exists, and describes none.
func onlyID(text string) string {
	var first string
	isSeparator := func(r rune) bool { return r != '-' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	for word := range strings.FieldsFuncSeq(text, isSeparator) {
		if !IsID(word) {
			return ""
		}
		first = cmp.Or(first, word)
	}
	return strings.ToLower(first)
}

// soleRun returns the id or the pull request's URL that is all of a text, and otherwise "".
func soleRun(text string) string {
	if link, ok := factory.ParsePull(text); ok {
		return link
	}
	id := onlyID(text)
	rest := strings.Replace(strings.ToLower(text), id, "", 1)
	if id == "" || onlyID(rest) != "" {
		return ""
	}
	return id
}

// checkIdea refuses an idea that only names a run.
func checkIdea(text string) error {
	if id := onlyID(text); id != "" {
		return refusal.New("%s is an id, not work to build", id).
			Then("To go on with its run: resume %s. To lower one of its caps: run --max-cost USD %[1]s. "+
				"--until, --reviewer, --after and --urgent can be given in the same way, and no other option can.", id)
	}
	if link, ok := factory.ParsePull(text); ok {
		return refusal.New("%s is a pull request, not work to build", link).
			Then("If a run opened it, have it changed with: revise %s <text>", link)
	}
	return nil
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

// amendedRun returns the name of the run that a start only amends, or "" if it asks for work.
func amendedRun(c call) string {
	if c.References != nil || !onlyAmend(c.Options) {
		return ""
	}
	return soleRun(c.Text)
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
