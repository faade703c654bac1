package ask

import (
	"fmt"
	"time"

	"feature-factory/prime/desk"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
)

// A Reading is what a message means. Exactly one of its fields is set.
type Reading struct {
	Command desk.Command `json:"command,omitzero"`
	Remark  Remark       `json:"remark,omitzero"`
	// Refusal says why the message cannot be followed as it is written, and what to send instead.
	Refusal string `json:"refusal,omitempty"`
}

// PendingFor is how long the word "run" by itself starts its sender's last pending message.
const PendingFor = 10 * time.Minute

// A Remark is a message that is not a command. Nothing is done about it, and its sender is told why.
type Remark struct {
	Kind RemarkKind `json:"kind"`
	// Run is the run that the message is about, or "".
	Run string `json:"run,omitempty"`
	// Guessed says that the message names no run, and that Run is only the likely one.
	Guessed bool `json:"guessed,omitempty"`

	// Text is the message if it is pending, which means that the word "run" would start it.
	Text string `json:"text,omitempty"`
	// Title is the title that the run of a pending message would get.
	Title string `json:"title,omitempty"`
	// Displaces says that until now the word "run" would have started an earlier message.
	Displaces bool `json:"displaces,omitempty"`

	// Meant, All and Gate describe the command that an [Inexact] message nearly is.
	Meant desk.Verb `json:"meant,omitempty"`
	All   bool      `json:"all,omitempty"`
	Gate  string    `json:"gate,omitempty"`

	// Options are those that follow a [RunWord].
	Options run.Options `json:"options,omitzero"`
}

// A RemarkKind says why a message is not a command.
type RemarkKind string

// These kinds follow from the text of a message.
const (
	Unsure  RemarkKind = "unsure"   // It may or may not be a request.
	Inexact RemarkKind = "inexact"  // It is nearly a command, but has other words, is quoted or misspelled, or lacks its run.
	Thanks  RemarkKind = "thanks"   // It is thanks, a greeting or a reaction.
	Nod     RemarkKind = "nod"      // It agrees, and does not say to what.
	Echo    RemarkKind = "echo"     // This program, or another copy of it, wrote it.
	RunWord RemarkKind = "run-word" // It is the word "run". The door turns it into a start if its sender has a pending message.
)

// These kinds depend on what came before the message, so the door sets them.
const (
	NoSuchRun RemarkKind = "no-such-run" // It reads as a command for a run that does not exist, as "Resume 404 uploads" does.
	Lapsed    RemarkKind = "lapsed"      // The word "run" came too long after the pending message.
	Repeated  RemarkKind = "repeated"    // The pending message has been started already.
	Contested RemarkKind = "contested"   // The word "run" may instead be the answer to a driver's question.
)

// Pending reports whether the sender may yet start the message with the word "run".
func (r Remark) Pending() bool { return r.Text != "" }

// IsCommand reports whether the reading is a command.
func (r Reading) IsCommand() bool { return r.Command.Verb != "" }

// IsRemark reports whether the reading is a remark.
func (r Reading) IsRemark() bool { return r.Remark.Kind != "" }

// Err returns the refusal as an error, or nil if the reading is not a refusal.
func (r Reading) Err() error {
	if r.Refusal == "" {
		return nil
	}
	return &refusal.Error{Cause: r.Refusal}
}

// Run returns the run that the command or the remark is about, or "".
func (r Reading) Run() string {
	if r.IsRemark() {
		return r.Remark.Run
	}
	return r.Command.Run
}

// WithRun returns the reading as one about the named run. A refusal is about none, and stays as it is.
func (r Reading) WithRun(name string) Reading {
	switch {
	case r.IsRemark():
		r.Remark.Run = name
	case r.IsCommand():
		r.Command.Run = name
	}
	return r
}

// Unattended amends the reading of a message that nobody is there to confirm.
// A pending message starts at once, unless it is meant for runs that exist.
func (r Reading) Unattended() Reading {
	if !r.Remark.Pending() {
		return r
	}
	nearlyControls := r.Remark.Kind == Inexact && (r.Remark.Run != "" || r.Remark.All)
	if desk.IsID(r.Remark.Run) || nearlyControls {
		r.Remark.Text = ""
		r.Remark.Title = ""
		return r
	}
	return ReadRequest(r.Remark.Text, run.Options{})
}

// Submit gets the desk's reply for a reading, through do.
//
// A command is carried out. A remark gets the status that its answer shows: that of its run if
// the sender can see one, and otherwise that of all runs. A refusal is returned as the error.
// In each case a sender who may not ask at all gets the desk's refusal, and learns nothing else.
func (r Reading) Submit(do func(desk.Command) (desk.Reply, error)) (desk.Reply, error) {
	switch {
	case r.IsCommand():
		return do(r.Command)
	case r.IsRemark():
		reply, err := do(desk.Command{Verb: desk.Status, Run: r.Remark.Run})
		if err != nil && r.Remark.Run != "" {
			return do(desk.Command{Verb: desk.Status})
		}
		return reply, err
	default:
		// Help needs only the right to ask, and reads nothing.
		if _, err := do(desk.Command{Verb: desk.Help}); err != nil {
			return desk.Reply{}, err
		}
		return desk.Reply{}, r.Err()
	}
}

func remark(kind RemarkKind, about string) Reading {
	return Reading{Remark: Remark{Kind: kind, Run: about}}
}

func refusef(format string, args ...any) Reading {
	return Reading{Refusal: fmt.Sprintf(format, args...) + "."}
}
