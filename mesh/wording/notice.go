package wording

import (
	"strings"

	"feature-factory/prime/queue"
	"feature-factory/prime/run"
)

// A notice is for someone who has not asked for it and sees nothing around it, as in a chat
// or a mail. So one about a run has the run's title, and each says what to do next.

// ResultNotice words how a run ended.
func (v View) ResultNotice() string {
	_, details, _ := strings.Cut(v.Result(""), "\n")
	return lines(v.Line(), v.subject(), details)
}

// HoldNotice words an event that says why a run is held, or cannot start.
func (v View) HoldNotice(e run.Event) string {
	return lines(v.ID+" queued: "+Event(e), v.subject(), "To see every run that waits for this: "+v.door.command("digest"))
}

// CapNotice words that the daily cap has stopped the queue.
func CapNotice(load queue.Load) string {
	return lines(heading("the queue is stopped by the daily cap ("+cappedSpend(load)+" in 24 h)"), Relief(load.Relief))
}

// FrozenNotice words that the queue is paused because the journal is behind.
func (d Door) FrozenNotice(reason string) string {
	return lines(heading("the queue is paused "+inline(reason, 900)), "Then: "+d.command("resume all"))
}
