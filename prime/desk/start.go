package desk

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"feature-factory/prime/factory"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/supervisor"
	"feature-factory/profiles"
)

// maxBatch keeps one ask from holding up all the others, and its summary within a message.
const maxBatch = 50

// An Admission is what became of one piece of work in a command.
type Admission struct {
	Run string // "" if it has none, which only a batch allows
	How supervisor.How

	Changed Amendment `json:",omitzero"` // of the run that it has joined
	Shared  bool      // the run gets words that every run of its batch gets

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

func changes(before, now run.Run) (c Amendment) {
	waited := before.Prerequisites.Unmerged()
	c.After = slices.DeleteFunc(now.Prerequisites.Unmerged(), func(id string) bool { return slices.Contains(waited, id) })
	c.Freed = len(before.Prerequisites.After) > 0 && len(now.Prerequisites.After) == 0
	c.Urgent = now.Queueing.Urgent && !before.Queueing.Urgent
	c.Lowered = before.State != run.Ended && now.Terms.Budget != before.Terms.Budget
	if until := now.Terms.Follow.Until; until != before.Terms.Follow.Until {
		c.Follow.Until = until
	}
	if reviewer := now.Terms.Follow.Reviewer; reviewer != before.Terms.Follow.Reviewer {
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
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return r != '-' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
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
	} else if id := onlyID(text); id != "" && onlyID(strings.Replace(strings.ToLower(text), id, "", 1)) == "" {
		return id
	}
	return ""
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

// order returns what a call asks of each of its runs in the checkout at root.
func (d Desk) order(c call, root string) (supervisor.Order, error) {
	after, err := d.dependencies(c, root)
	return supervisor.Order{
		Options: c.Options, Text: c.Text, Attachments: c.Attachments, After: after, Free: strings.EqualFold(c.Options.After, afterNone),
	}, err
}

// orders returns an order for each reference of a call, or one for its idea.
func (d Desk) orders(ctx context.Context, c call) ([]supervisor.Order, error) {
	references := c.References
	switch {
	case len(references) > maxBatch:
		return nil, refusal.New("it names %d references, over the limit of %d", len(references), maxBatch).Then("Split it into several asks.")
	case len(references) == 0:
		if err := checkIdea(c.Text); err != nil {
			return nil, err
		}
		references = make([]factory.Reference, 1) // an idea
	}
	var orders []supervisor.Order
	for _, ref := range references {
		var root string
		if c.Options.After != "" {
			root = d.RootFor(ctx, c.asker, supervisor.Order{Options: c.Options, Reference: ref})
		}
		order, err := d.order(c, root)
		if err != nil {
			return nil, err
		}
		order.Reference = ref
		orders = append(orders, order)
	}
	return orders, nil
}

func (d Desk) checkReviewer(c call) error {
	if listed(c.Options.Follow.Reviewer, d.Name) {
		return refusal.New("the factory cannot review its own work").Then("Name another peer with --reviewer.")
	}
	return nil
}

// amended returns the name of the run that a start only amends, or "" if it asks for work.
func amended(c call) string {
	if c.References != nil || !amends(c.Options) {
		return ""
	}
	return soleRun(c.Text)
}

func (d Desk) start(ctx context.Context, c call) (Reply, error) {
	if err := d.checkReviewer(c); err != nil {
		return Reply{}, err
	}
	if name := amended(c); name != "" {
		return d.amend(ctx, c, name)
	}
	orders, err := d.orders(ctx, c)
	if err != nil {
		return Reply{}, err
	}

	live := d.Live()
	var runs []run.Run
	var admissions []Admission
	var first error
	for i, order := range orders {
		asker, ref := c.asker, order.Reference
		if i > 0 && asker.Key != "" {
			asker.Key = fmt.Sprintf("%s/%d", asker.Key, i)
		}
		r, how, err := d.Start(ctx, asker, order)
		if first = cmp.Or(first, err); err != nil {
			admissions = append(admissions, Admission{Reference: ref.Text, Problem: err.Error(), Fault: !refusal.Is(err)})
			continue
		}
		admission := Admission{Run: r.ID, How: how, Reference: ref.Text, Shared: len(orders) > 1 && c.Text != "" && how == supervisor.Created}
		if j := slices.IndexFunc(live, func(before *run.Run) bool { return before.ID == r.ID }); j >= 0 {
			admission.Changed = changes(*live[j], r)
		}
		runs, admissions = append(runs, r), append(admissions, admission)
	}
	if len(runs) == 0 {
		return Reply{}, first
	}
	reply := d.about(runs...)
	reply.Admissions = admissions
	return reply, nil
}
