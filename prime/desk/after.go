package desk

import (
	"slices"
	"strings"

	"feature-factory/prime/refusal"
)

// maxAfter is how many runs one ask may come after.
const maxAfter = 20

// afterNone is the value of --after that ends a run's wait.
const afterNone = "none"

// resolveAfter returns the ids of the runs that an ask is to come after. A ticket
// that has a run in several repositories is taken to be that of the checkout at root.
func (d Desk) resolveAfter(c call, root string) (ids []string, err error) {
	names := strings.FieldsFunc(c.Options.After, func(r rune) bool { return r == ',' })
	if len(names) > maxAfter {
		return nil, refusal.New("--after names %d runs, over the limit of %d", len(names), maxAfter).
			Then("Name only the last of each chain.")
	}
	if strings.EqualFold(c.Options.After, afterNone) {
		return nil, nil
	}
	for _, name := range names {
		r, err := d.findFor(c.caller, name, root)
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
