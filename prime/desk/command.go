package desk

import (
	"time"

	"feature-factory/prime/factory"
	"feature-factory/prime/issues"
	"feature-factory/prime/machines"
	"feature-factory/prime/queue"
	"feature-factory/prime/run"
	"feature-factory/prime/stats"
)

// A Command is one request to the desk. Its verb's [Row] says which fields count.
type Command struct {
	Verb Verb
	// Run is a run's id, its ask's id, its pull request's URL, its ticket or its factory id,
	// or "" if none was named.
	Run string
	All bool // every run, in place of one
	// Text is the idea of a [Start], or the words after its references; or the text of a verb that takes one.
	Text string

	// Only a [Start] has these, except that the caps among the options count for a [Resume] of an ended run too.
	Options     run.Options
	References  []factory.Reference // distinct and in order; none for an idea
	Attachments []string            // paths

	// Order is what a writer has asked for, if the only reference is an issue that has been judged.
	Order *issues.Order `json:"-"`

	Filter Filter `json:",omitzero"` // only for a [List]

	// Only a [Machine] has these.
	Action  machines.Action `json:",omitempty"`
	Machine string          `json:",omitempty"`

	Gate  string    // the gate that an answer is for, one of [run.GateNames]; "" is whichever is open
	Seq   int       // the showing of a gate or question that it answers; 0 is whichever is open
	Given time.Time // when it was sent, so that it cannot act on what came later; zero is now
	Limit int       // the most runs for a listing to return; 0 is what fits a message

	// Unwarned says that the sender of a [Resume] has not been told of any bypassed gate, and so accepts none.
	Unwarned bool `json:",omitempty"`
	// Undo has an [Urgent] give the run its old place back.
	Undo bool `json:",omitempty"`
}

// Reads reports whether the command asks only to be shown something.
func (c Command) Reads() bool {
	onlyShowsDisk := c.Verb == Clean && c.Run == "" && !c.All
	return c.Verb.Reads() || onlyShowsDisk
}

// A Reply says what a command came to.
type Reply struct {
	Runs       []View
	More       int           // live runs that a listing left out
	Older      bool          // it left out ended runs
	Load       queue.Load    // set with a listing, and whenever the service is down
	Listing    bool          // Runs is a list, and not the one run that was named
	Admissions []Admission   // of a verb that sets runs going: the runs whose results the caller now awaits
	Work       *Work         `json:",omitempty"` // of Diff
	Summary    *Summary      `json:",omitempty"` // of Digest
	Stats      *stats.Report `json:",omitempty"` // of Stats
	Disk       *Disk         `json:",omitempty"` // of Clean
	Name       string        // of Help: the service's name on the mesh

	Pooled   bool         `json:",omitempty"` // of Help: the service is in a pool
	Machines *MachineList `json:",omitempty"` // of Machines, and of Machine once it has acted
}
