package desk

import (
	"slices"
	"testing"

	"feature-factory/prime/run"
)

func TestAWriterHasASayOverOneRepositoryAndNoOther(t *testing.T) {
	t.Parallel()
	writer := Caller{Role: Writer, Principal: run.Writer("ann"), Dir: "/shop"}
	here, elsewhere := stored("ff-00000001", "/shop", asker), stored("ff-00000002", "/depot", writer.Principal)
	// The mesh's list of who may ask says nothing of GitHub.
	d := newDesk(t, Access{Peers: []string{asker.Name}}, here, elsewhere)

	reply, err := d.Do(t.Context(), writer, Command{Verb: List})
	if err != nil || numbers(reply.Runs) != "1" {
		t.Errorf("the list has %q, %v", numbers(reply.Runs), err)
	}
	for _, verb := range []Verb{Status, Cancel} {
		if _, err := d.Do(t.Context(), writer, Command{Verb: verb, Run: elsewhere.ID}); !isRefusal(err, "there is no run") {
			t.Errorf("%s of another repository's run: %v", verb, err)
		}
	}
	for _, c := range []Command{{Verb: Pause}, {Verb: Clean, All: true}, {Verb: Resume, All: true}, {Verb: Cancel, All: true}} {
		if _, err := d.Do(t.Context(), writer, c); !isRefusal(err, "every repository") {
			t.Errorf("%s: %v", c.Verb, err)
		}
	}
	_, err = d.Do(t.Context(), writer, Command{Verb: Cancel, Run: here.ID})
	must(t, err)
}

func TestTheNumbersOfReleasedRolesStay(t *testing.T) {
	t.Parallel()
	if got := []Role{Stranger, Peer, Person, Insider, Operator}; !slices.Equal(got, []Role{0, 1, 2, 3, 4}) {
		t.Errorf("they are %v", got)
	}
}
