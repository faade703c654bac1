package desk

import (
	"context"
	"strings"
)

// A Row is all that the doors need to know of a verb. The mesh's grammar, help,
// the command line and MCP are built from [Verbs], so a new verb is a row here, its
// handler, and the wording of its reply.
type Row struct {
	Verb    Verb
	Name    string   // as it is typed
	Aliases []string // that the mesh takes too
	Run     RunArg
	Takes   Operand
	Right   Right
	// Vital says that the verb works whatever the state or the version of the service, and never starts a service.
	Vital    bool
	Pooled   bool // it needs a pool and its service, and never starts one; a door that is short of room offers it only there
	FromCopy bool // any machine that has a copy of the run can carry it out
	Awaited  bool // it makes a run, whose result is its answer
	// Everyday says that the verb's name is a word with which ordinary requests begin, as in "retry failed uploads".
	// The mesh takes such a message for a command only when there is no doubt.
	Everyday bool
	Summary  string // one line of help, with no full stop
	Example  string // its arguments, as typed in a shell
	Tool     Tool

	do func(Desk, context.Context, call) (Reply, error)
}

// Arguments returns what follows the verb's name, as usage shows it.
func (r Row) Arguments() string { return strings.TrimSpace(string(r.Run) + " " + string(r.Takes)) }

// Usage returns the verb's name and arguments.
func (r Row) Usage() string { return strings.TrimSpace(r.Name + " " + r.Arguments()) }

// A RunArg says whether a verb names a run. Its value is how usage shows it.
type RunArg string

// These are the ways to name a run.
const (
	NoRun            RunArg = ""
	OptionalRun      RunArg = "[RUN]"
	OneRun           RunArg = "RUN"
	RunOrAll         RunArg = "RUN|all"
	OptionalRunOrAll RunArg = "[RUN|all]"
)

// Required reports whether a command is incomplete without a run.
func (a RunArg) Required() bool { return a == OneRun || a == RunOrAll }

// TakesAll reports whether "all" may stand for the run.
func (a RunArg) TakesAll() bool { return a == RunOrAll || a == OptionalRunOrAll }

// An Operand is what follows a verb and its run. Its value is how usage shows it.
type Operand string

// These are the operands. A handler finds each in [Command.Text], except for a gate and filters.
const (
	Nothing      Operand = ""
	Request      Operand = "[options] <request>"
	Text         Operand = "<text>"
	OptionalText Operand = "[<text>]"
	Reason       Operand = "[: <reason>]"
	Gate         Operand = "[GATE] [COMMIT]"
	Path         Operand = "[PATH]"
	Since        Operand = "[SINCE]"
	Filtering    Operand = "[<filters>]"
)

// Required reports whether a command is incomplete without the operand.
func (o Operand) Required() bool { return o != Nothing && !strings.HasSuffix(string(o), "]") }

// IsText reports whether the operand is free text for a run's driver.
func (o Operand) IsText() bool { return o == Text || o == OptionalText }

// Word returns the placeholder of an operand that is one word, and otherwise "".
func (o Operand) Word() string {
	if strings.Contains(string(o), "<") {
		return ""
	}
	return strings.Trim(string(o), "[]")
}

// A Tool is how MCP offers a verb. With no Name it has no tool of its own.
type Tool struct {
	Name, Title, Help string
	Operand           string // the help for the verb's text
	Destructive       bool   // it can end work in progress, or delete it
	Idempotent        bool   // a second call with the same arguments does nothing more
	Spends            bool   // it sets a model to work, which costs money and may publish
}
