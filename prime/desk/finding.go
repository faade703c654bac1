package desk

import "time"

// KeptFor is how long the word "run" alone starts its sender's last kept message.
const KeptFor = 10 * time.Minute

// A Finding says why a message is only [Talk]. The doors put it into words.
type Finding struct {
	Kind  FindingKind `json:"kind"`
	Title string      `json:"title,omitempty"` // that its run would get, if the message is kept
	Meant Verb        `json:"meant,omitempty"` // of Inexact; the command has its run and gate

	Guessed   bool `json:"guessed,omitempty"`   // the command's run is only the likely one: the message names none
	Displaces bool `json:"displaces,omitempty"` // the word "run" would have started an earlier message
}

// A FindingKind is one reason to do nothing.
type FindingKind string

// The findings that a message's text shows.
const (
	Unsure  FindingKind = "unsure"   // it may be a request, or a remark
	Inexact FindingKind = "inexact"  // it is nearly a command: with other words, in a quote, misspelled or without its run
	Thanks  FindingKind = "thanks"   // thanks, a greeting or a reaction
	Nod     FindingKind = "nod"      // it agrees, and does not say to what
	Echo    FindingKind = "echo"     // a factory wrote it
	RunWord FindingKind = "run-word" // it is the word "run"; left so if its sender has nothing kept
)

// The findings that depend on what came before.
const (
	NoSuchRun FindingKind = "no-such-run" // it reads as a command, but its number is no run's: "Resume 404 uploads"
	Lapsed    FindingKind = "lapsed"      // the word came too long after the kept message
	Repeated  FindingKind = "repeated"    // the kept message has been started already
	Contested FindingKind = "contested"   // the word may instead answer a driver's question
)
