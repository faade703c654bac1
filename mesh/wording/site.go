package wording

import (
	"cmp"
	"fmt"

	"feature-factory/prime/run"
)

// This file words where in a pool a run is. Without a pool, none of it adds a word.

// MachineLabel words the run's machine, and says so if that is out of reach. It returns "" if the run has none.
func (v View) MachineLabel() string {
	switch {
	case v.Machine == "":
		return ""
	case v.Lost:
		return v.Machine + " (forgotten)"
	case v.OtherVersion:
		return v.Machine + " (refused)"
	case v.Silent:
		return v.Machine + " (silent)"
	default:
		return v.Machine
	}
}

// where words the run's repository and its machine.
func (v View) where() string { return v.Repo + unlessEmpty(" on %s", v.MachineLabel()) }

// OnMachine adds the run's machine to one of its paths. It does so even if the run is not away,
// since the reader may be at another machine than the one that has answered.
func (v View) OnMachine(path string) string {
	if path == "" {
		return ""
	}
	return path + unlessEmpty(" on %s", v.Machine)
}

// ShellOn names the machine on which a run's remedy is to be run.
func (v View) ShellOn() string { return cmp.Or(v.Machine, "that machine") }

// IsOutOfTouch reports whether the run is live on a silent machine, and so may have gone further than the view shows.
func (v View) IsOutOfTouch() bool { return v.Silent && v.State != run.Ended }

// AwaitsCancel reports whether the run may still be at work, although it has been asked to stop.
func (v View) AwaitsCancel() bool { return v.CancelPending && v.State != run.Ended }

// CancelRequested words in a clause that a cancel has yet to be heard.
func (v View) CancelRequested() string {
	return fmt.Sprintf("a cancel is requested, which %s has yet to hear", cmp.Or(v.Machine, "its machine"))
}

// MachineNote words what the state of a live run's machine means for it, and what to do. It returns "" if all is well.
func (v View) MachineNote() string {
	const kept = "The cancel is kept until it is heard, and until then the run may go on, within its caps."
	cause, remedy := v.Machine+" gives no sign of life", v.door.silenceRemedy(v.Machine)
	if v.OtherVersion {
		cause = v.Machine + " has another version of feature-factory"
		remedy = "Install the front's version there, and restart its service."
	}
	switch {
	case v.State == run.Ended:
		return ""
	case v.CancelPending && v.Silent:
		return kept + " " + cause + ". " + remedy
	case v.CancelPending:
		return kept
	case v.Silent:
		return cause + ", so the run may have gone further than this shows. " + remedy
	case v.Lost:
		return v.lostFiles()
	default:
		return ""
	}
}

func (v View) lostFiles() string {
	return fmt.Sprintf("Its machine, %s, has been forgotten, and its files with that.", v.Machine)
}

// nextForLost words what to do about a run that has ended without completing, and whose machine has been forgotten.
func (v View) nextForLost() string {
	switch {
	case v.Retriable:
		return v.lostFiles() + " Next, to start afresh on another: " + v.commandTo("retry") + " [<text>]"
	case v.PRURL != "":
		return v.lostFiles() + " Next, to have its pull request changed: " + v.commandTo("revise") + " <text>"
	default:
		return v.lostFiles() + " It cannot be resumed."
	}
}

// cancelling words the title of the reply to a cancel of several runs. A run that has yet to hear it is counted apart.
func cancelling(views []View) string {
	requested := 0
	for _, v := range views {
		if v.AwaitsCancel() {
			requested++
		}
	}
	if requested == 0 {
		return fmt.Sprint("cancelling ", len(views))
	}
	const format = "cancelling %d; a cancel is only requested for %s, which may go on until it is heard there"
	return fmt.Sprintf(format, len(views)-requested, plural(requested, "run")+" on another machine")
}

// UnreachableNotice words that the machine of this run, and perhaps of others, has fallen silent.
func (v View) UnreachableNotice(e run.Event) string {
	name := inline(e.Text, maxName)
	return lines(
		heading("the machine "+name+" gives no sign of life. Its runs may go on, within their caps, but no command reaches them."),
		fmt.Sprintf(`One of them is %s, "%s" in %s. To see them all: %s`, v.ID, v.Title, v.Repo, v.door.command("digest")),
		v.door.silenceRemedy(name))
}
