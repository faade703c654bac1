package doctor

import (
	"time"

	"feature-factory/cmd/feature-factory/onevent"
	"feature-factory/mesh/wording"
	"feature-factory/prime/refusal"
)

// checkOnEvent warns if events wait because the operator's command has failed for them. It does not run the command.
func (c *checker) checkOnEvent(store onevent.Store) []Finding {
	if c.Config.OnEvent == "" || c.Config.Pool.IsMember() {
		return nil
	}
	t := topic{"on_event", "The command of on_event"}
	undelivered, err := onevent.Undelivered(store)
	if err != nil {
		return t.warn(err)
	}
	if len(undelivered) == 0 {
		return t.ok("no event waits for it")
	}
	waited := wording.Span(time.Since(undelivered[0].Since))
	const cause = "it has been failing for %s, and you have not been told of %d of the events"
	return t.warn(refusal.New(cause, waited, len(undelivered)).
		Then("The service's log has its exit status, and %s any output. Each event is tried for a day.", c.Paths.EventOutput()))
}
