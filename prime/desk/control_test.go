package desk

import (
	"strings"
	"testing"

	"feature-factory/prime/refusal"
)

func TestASteerOfOnlyOptionsIsRefused(t *testing.T) {
	t.Parallel()
	const id = "ff-00000001"
	d := newDesk(t, Access{}, stored(id, "/shop", asker))
	for text, refused := range map[string]bool{
		"--max-cost 5": true, "--max-cost=5 --gated": true, "—timeout 2h": true, "--max-cost": true,
		"--gated needs a line in the manual": false, "--verbose": false, "again": false,
	} {
		_, err := d.Do(t.Context(), operator, Command{Verb: Steer, Run: id, Text: text})
		if (err != nil) != refused || refused && (!refusal.Is(err) || !strings.Contains(err.Error(), "word for word")) {
			t.Errorf("steer %q: %v", text, err)
		}
	}
}
