package wording

import (
	"fmt"

	"feature-factory/prime/queue"
)

// ServiceDown begins every view of unfinished runs that does not come from the service.
const ServiceDown = "The service is not running, or does not answer: no queued run starts, and no asker is told. " +
	"`feature-factory serve --configured` starts it."

// Outage returns [ServiceDown] if that matters to any run, and otherwise "".
func Outage(load queue.Load) string {
	if load.Down == "" || load.Unfinished() == 0 && load.Unread == "" {
		return ""
	}
	return ServiceDown + unread(load)
}

func unread(load queue.Load) string {
	if load.Unread == "" {
		return ""
	}
	return "\nOnly the runs that have a session are known, because the journal cannot be read: " + inline(load.Unread, 600)
}

func (v View) outage() string {
	if !v.Unwatched {
		return ""
	}
	return ServiceDown
}

// DoneWithoutService follows the reply to a command that has stopped something while the service was down.
func DoneWithoutService(load queue.Load) string {
	const format = "Done without the service, because %s. It will tell the askers when it is back."
	return fmt.Sprintf(format, inline(load.Down, 600)) + unread(load)
}
