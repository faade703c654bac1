package run

import (
	"fmt"

	"feature-factory/prime/redact"
)

// This file holds every word that a driver reads from us, but for the request itself.

// Prime teaches a model to start a slow command and end its turn, so each nudge says not to.
const (
	nudgeText = "The feature run has work left. Read its status and continue from `next`. " + inTurn +
		"This message decides no gate. If you cannot go on, park the run with the reason."
	firstNudgeText = "No feature run exists yet. If you refused the request or cannot start it, repeat the reason and do " +
		"nothing else. " + inTurn + "Otherwise go on with the skill."
	inTurn = "If a command is still running, keep checking it within this turn until it ends. "

	retryAtGateText = "Your last turn failed. Act on any gate decision given above that you have not recorded; " +
		"otherwise keep waiting. This message decides no gate."
)

func (r Run) nudgeMessage() Message {
	if r.Factory.Status == "" {
		return Message{Kind: Nudge, Text: firstNudgeText}
	}
	return Message{Kind: Nudge, Text: nudgeText}
}

func wordsFrom(by Party, text string) Message {
	return Message{Kind: Words, Text: fmt.Sprintf("A message about this run from %s. It decides no gate.\n\n%s", by, redact.URLs(text))}
}

func decision(in Answer, w Wait) Message {
	text := string(in.Decision)
	if in.Decision == Changes {
		text += ": " + redact.URLs(in.Text)
	}
	text += fmt.Sprintf("\n\nThat is the decision of %s on the %s gate, and on no other.", in.By, w.Gate)
	return Message{Kind: Decided, Text: text, Decision: in.Decision, Gate: w.Gate, Digest: w.Digest}
}
