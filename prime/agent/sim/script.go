package sim

import (
	"cmp"
	"time"
)

// A Script says how the simulator behaves. The zero Script is a healthy Prime 0.10
// that completes every run as fast as it can.
type Script struct {
	Dialect Dialect
	NoSkill bool            // No feature skill is installed. A create may still bring one.
	Call    Call            // Each model call uses this, and so does each of a specialist's.
	Faults  []Fault         // Each prompt suffers the first of these that none has suffered yet.
	Default Play            // It is for the runs and revisions that Plays does not name.
	Plays   map[string]Play // Its keys are factory ids or, for revisions, branches.
}

// A Call is what one model call uses. The zero Call is 1,000 input and 50 output
// tokens for $0.00375.
type Call struct {
	Input, Output int     // These count tokens.
	Cost          float64 // It is in US dollars. 0 is a subscription, for which Prime reports no price.
}

// A Dialect is a generation of Prime's daemon.
type Dialect string

// These are the dialects. The zero Dialect is V010.
const (
	V010 Dialect = "0.10"
	V08  Dialect = "0.8"
)

// A Fault is trouble on the daemon's socket. It strikes once, whatever restarts.
type Fault string

// These are the faults.
const (
	DropAck    Fault = "drop-ack"    // The prompt lands, and the connection closes unanswered.
	DropPrompt Fault = "drop-prompt" // The prompt is lost, and the connection closes unanswered.
	TimeOut    Fault = "time-out"    // The prompt lands, and the answer is "Session worker timed out".
	Noise      Fault = "noise"       // Malformed lines and one of 20 MB come before the answer.
	Mute       Fault = "mute"        // After answering, that supervisor process never speaks again.
)

// A Play says how one factory run goes, or the revisions of one branch.
type Play struct {
	Pace time.Duration // Each model call takes this long.
	Git  bool          // The driver really clones, commits each slice, and fetches feature/ID into the repository.

	// Publish implies Git. The "pr" step pushes the branch to the checkout's origin and
	// opens a pull request at $GITHUB_API_URL. Each run writes only under src/ID, apart from its Edits.
	Publish bool

	// Edits imply Git. They are committed before the first slice, so that runs can overlap or build on one another.
	Edits []Edit

	// Heedless has the driver publish a branch that has moved without presenting the last gate again. In a run of one
	// slice, the real feature skill lets a driver do that by observing the tests anew.
	Heedless bool

	// Rules are a reviser's. For each message it follows the first that matches. If none
	// does, it commits a new file under revisions/ and says "DONE: revised".
	Rules []Rule

	// Recording is the absolute path of a factory recording, such as those in
	// testdata/factory, to replay in place of the usual steps. Its run id, lock
	// owner and times are replaced, and its steps keep their recorded names. Of
	// several recorded runs, the one with this run's id is played, else the first.
	// The driver stops wherever the recorded one ended, parked or died, until the
	// request is sent again; at a gate, any answer gets the recorded decision.
	Recording string

	Mishaps []Mishap // Those at one step strike in order.
}

// A Rule is what a reviser does about a message.
type Rule struct {
	When string // It is a substring of the message. "" matches any message.
	Run  string // sh runs it in the session's directory and environment. See [Commit].
	Say  string // These are the last words, even if Run fails. The default is "DONE: revised".
}

// A Mishap strikes just before a step. Its count holds across restarts.
type Mishap struct {
	At    string // It is a step from the package comment. "" is each step that calls a tool.
	Kind  Trouble
	Times int           // It strikes this often at that step. 0 is once; see also [Forever].
	Text  string        // It replaces the default words or reason, where there are any.
	For   time.Duration // A wait for [Sim.Release] ends by itself after this long. 0 is never.
}

// Forever is the Times of a Mishap that strikes whenever its step comes up.
const Forever = -1

// Trouble is a kind of Mishap.
type Trouble string

// These are troubles with the model.
const (
	EndTurn  Trouble = "end-turn"  // The driver stops without a tool call.
	Question Trouble = "question"  // The driver stops with a question, and repeats it whenever it is told to.
	ToolLoop Trouble = "tool-loop" // The driver calls a useless tool, for ever unless Times is set.

	// Hold stays busy and silent until Sim.Release or an abort. A worker that dies
	// first has not used it up. With no At and Times Forever, each Release takes
	// the run one step on.
	Hold Trouble = "hold"

	Children      Trouble = "children"       // The driver idles while a child works, until Sim.Release.
	ProviderError Trouble = "provider-error" // The turn ends in a 500, after Prime's three retries.
	Unauthorized  Trouble = "unauthorized"   // The turn ends in a 401, and that worker refuses prompts.
	Quota         Trouble = "quota"          // 0.10 is quota-parked until Sim.Release, and 0.8 gets a 429.
	Compaction    Trouble = "compaction"     // The context is compacted, and the run goes on.

	// Rejected ends the turn in a 403. Prime 0.8 takes that for a bad key: it says so,
	// and that worker refuses prompts.
	Rejected Trouble = "rejected"

	// Keyless fails the turn before any model call, and writes no message, as 0.10 does
	// when it has no key.
	Keyless Trouble = "keyless"

	// Bookkeeping adds an agent_status entry to the session file every 20 ms, for as
	// long as that worker lives. The run goes on.
	Bookkeeping Trouble = "bookkeeping"

	// Spenders is Children with a child that calls the model at the Play's Pace
	// until Sim.Release. An abort does not stop it. Its calls are in no message of
	// the session file: each adds a child_usage_attributed entry, and counts in
	// get_context_tree.
	Spenders Trouble = "spenders"

	// Command ends the turn while a shell command runs in the background. The session
	// looks idle, and only 0.10's list_kernel_bash shows the command. Sim.Release ends
	// it, which wakes the driver. Until then, or an abort, a prompt achieves nothing.
	Command Trouble = "command"

	// Shell runs Text with sh, in the session's directory and environment, and the run goes on.
	Shell Trouble = "shell"

	// Server starts a command that never ends, and the run goes on without it.
	Server Trouble = "server"

	// SelfApprove is for a "-wait" step. The driver presents its gate and stops. On
	// Sim.Release it wakes unprompted, as when a background command ends, approves
	// the gate itself and goes on.
	SelfApprove Trouble = "self-approve"

	// Review makes a kill of that worker go unanswered. The real one, after 25 turns,
	// first has a model review the session, for as long as that takes.
	Review Trouble = "review"
)

// These are troubles with processes.
const (
	CrashWorker     Trouble = "crash-worker"     // The worker gets a SIGKILL.
	CrashSupervisor Trouble = "crash-supervisor" // The daemon gets a SIGKILL, and the run goes on.
	Evict           Trouble = "evict"            // The turn ends, and the idle worker is evicted.
	Background      Trouble = "background"       // A tool leaves a detached process, and the run goes on.
)

// These are troubles with the run. They need a run.json, so they cannot strike at "init".
const (
	// These end the run as needs-human, blocked or partial. The slice in hand, if any, is blocked with required fixes.
	Park       Trouble = "park"
	EndBlocked Trouble = "blocked"
	EndPartial Trouble = "partial"

	Leak        Trouble = "leak"         // It is Park, with the value of the variable Text (or GH_TOKEN) in the reason.
	ReleaseLock Trouble = "release-lock" // Verification is exhausted, so the run stays running and has no lock.

	BrokenState Trouble = "broken-state" // run.json is cut short, and the driver gives up.
	NewerState  Trouble = "newer-state"  // run.json has version 2 and an unknown status, and the driver gives up.
	HugeState   Trouble = "huge-state"   // It is Park, with a reason of 100 MB.
	HalfArchive Trouble = "half-archive" // The turn ends with half a run.json in the archive. Use it at "archive".

	// These make the pending gate's artifact a file outside the repository that
	// holds Text. Use them at a "-wait" step.
	EscapePath Trouble = "escape-path" // The artifact's path in run.json has "../".
	EscapeLink Trouble = "escape-link" // The artifact is a symbolic link.
)

func (s Script) play(factoryID string) Play {
	p, ok := s.Plays[factoryID]
	if !ok {
		p = s.Default
	}
	p.Git = p.Git || p.Publish || len(p.Edits) > 0
	return p
}

// offers lists the models. They have a price if the calls do.
func (s Script) offers() []offer {
	var offers []offer
	for _, m := range models {
		o := offer{model: m}
		if s.usage(1).Cost.Total > 0 {
			o.Cost.Input = 3
			o.Cost.Output = 15
		}
		offers = append(offers, o)
	}
	return offers
}

// usage is what so many model calls use.
func (s Script) usage(calls int) *usage {
	c := cmp.Or(s.Call, Call{Input: 1000, Output: 50, Cost: 0.00375})
	u := &usage{Input: c.Input * calls, Output: c.Output * calls, TotalTokens: (c.Input + c.Output) * calls}
	u.Cost.Total = c.Cost * float64(calls)
	return u
}

func (s Script) version() string {
	if s.Dialect == V08 {
		return "0.8.0"
	}
	return "0.10.5"
}
