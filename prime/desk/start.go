package desk

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"unicode"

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
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return r != '-' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		if !IsID(word) {
			return ""
		}
		first = cmp.Or(first, word)
	}
	return strings.ToLower(first)
}

// checkIdea refuses an idea that is only an id.
func checkIdea(text string) error {
	if id := onlyID(text); id != "" {
		return refusal.New("%s is an id, and no work to build", id).Then("%s To resume its run: resume %s", toLowerACap, id)
	}
	return nil
}

const toLowerACap = "To lower a cap, ask for the same work again, word for word, with the lower one."

func (d Desk) start(ctx context.Context, c call) (Reply, error) {
	if id := onlyID(c.Text); id != "" && c.References == nil && c.Options == (run.Options{Urgent: true}) {
		return d.urgeByAsk(ctx, c, id)
	}
	after, err := d.dependencies(c)
	if err != nil {
		return Reply{}, err
	}
	order := supervisor.Order{Options: c.Options, Text: c.Text, Attachments: c.Attachments, After: after}
	references := c.References
	switch {
	case listed(c.Options.Follow.Reviewer, d.Name):
		return Reply{}, refusal.New("the factory cannot review its own work").Then("Name another peer with --reviewer.")
	case len(references) > maxBatch:
		return Reply{}, refusal.New("it names %d references, over the limit of %d", len(references), maxBatch).Then("Split it into several asks.")
	case len(references) > 1:
		order.Batch = supervisor.Batch{}
	case len(references) == 0:
		if err := checkIdea(c.Text); err != nil {
			return Reply{}, err
		}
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
