package desk

import "slices"

// A Verb is what a command asks of the desk.
type Verb string

// These are the verbs.
const (
	Start   Verb = "start"
	Status  Verb = "status"
	List    Verb = "list"
	Result  Verb = "result"
	Diff    Verb = "diff"
	Digest  Verb = "digest"
	Stats   Verb = "stats"
	Clean   Verb = "clean"
	Help    Verb = "help"
	Steer   Verb = "steer"
	Revise  Verb = "revise"
	Resume  Verb = "resume"
	Retry   Verb = "retry"
	Urgent  Verb = "urgent"
	Pause   Verb = "pause"
	Cancel  Verb = "cancel"
	Approve Verb = "approve"
	Changes Verb = "changes"
	Stop    Verb = "stop"
)

// Verbs lists the verbs in the order that help shows them.
var Verbs = []Row{{
	Verb:    Start,
	Name:    "run",
	Takes:   Request,
	Right:   MayAsk,
	Awaited: true,
	do:      Desk.start,
	Summary: "Ask for a feature",
	Example: `"Export the orders table as CSV, with a header row"`,
	Tool: Tool{
		Name:   "start_run",
		Title:  "Start a run",
		Spends: true,
		Help: "Start an unattended run that builds a feature and opens a pull request. It returns at once; the run " +
			"can take hours and costs money. " +
			"The same request again joins, resumes or returns its earlier run. Several tickets get a run each, " +
			"listed in runs. " +
			"Options can lower the profile's caps and add gates, never the reverse.",
		Operand: "A feature idea, with acceptance criteria, scope limits and known facts; or tickets, such as #42, " +
			"SHOP-7 or an issue's URL.",
	},
}, {
	Verb:     Status,
	Name:     "status",
	Run:      OptionalRun,
	Right:    MayRead,
	Vital:    true,
	FromCopy: true,
	do:       Desk.status,
	Summary:  "Say where a run stands, or all live ones",
	Example:  "ff-3f9a2c1d",
	Tool: Tool{
		Name:  "get_run",
		Title: "Get a run",
		Help: "Get a run as it is now: its state, phase and spend, any open gate, and once it has ended its outcome" +
			" and pull request.",
	},
}, {
	Verb:    List,
	Name:    "list",
	Aliases: []string{"ls"},
	Takes:   Filtering,
	Right:   MayRead,
	Vital:   true,
	do:      Desk.list,
	Summary: "List the live runs, then those that ended last",
	Tool: Tool{
		Name:  "list_runs",
		Title: "List runs",
		Help:  "List the live runs, then those that ended last. The arguments narrow it.",
	},
}, {
	Verb:     Result,
	Name:     "result",
	Aliases:  []string{"results"},
	Run:      OneRun,
	Right:    MayRead,
	FromCopy: true,
	do:       Desk.status,
	Summary:  "Give a run's result and its report",
	Example:  "ff-3f9a2c1d",
}, {
	Verb:     Diff,
	Name:     "diff",
	Run:      OneRun,
	Takes:    Path,
	Right:    MayRead,
	Everyday: true,
	do:       Desk.diff,
	Summary:  "Show a run's work so far",
	Example:  "ff-3f9a2c1d api/orders.go",
	Tool: Tool{
		Name:  "get_diff",
		Title: "Get a run's diff",
		Help: "Get a run's work so far: a stat, and up to 40 kB of the patch. Read it before deciding a pre_pr or " +
			"push gate.",
		Operand: "Only this file or folder.",
	},
}, {
	Verb:     Digest,
	Name:     "digest",
	Takes:    Since,
	Right:    MayRead,
	Everyday: true,
	do:       Desk.digest,
	Summary:  "Sum up the last 24h, or the time since",
	Example:  "yesterday",
	Tool: Tool{
		Name:  "get_digest",
		Title: "Get a digest",
		Help: "Sum up the live runs and those that ended lately: what needs a person, the pull requests' states, " +
			"the outcomes and the cost.",
		Operand: "Such as 8h, 2d, today, yesterday, 18:00 or a date. The default is 24h.",
	},
}, {
	Verb:     Stats,
	Name:     "stats",
	Takes:    Since,
	Right:    MayRead,
	Everyday: true,
	do:       Desk.stats,
	Summary:  "Give the cost of each merge",
	Example:  "90d",
	Tool: Tool{
		Name:  "get_stats",
		Title: "Get stats",
		Help: "Sum up tickets, merges, costs and where runs failed, by repository, asker, profile and model. " +
			"The cost for each merged pull request is an average that includes unmerged work. A null figure is unknown.",
		Operand: "Count the tickets first asked for from then until now, such as 7d or 2026-03-01. The default is 30d.",
	},
}, {
	Verb:    Help,
	Name:    "help",
	Aliases: []string{"h", "usage", "commands"},
	Right:   MayRead,
	do:      Desk.help,
	Summary: "Say how to ask",
}, {
	Verb:    Steer,
	Name:    "steer",
	Run:     OneRun,
	Takes:   Text,
	Right:   MayControl,
	do:      Desk.steer,
	Summary: "Tell a run's driver something, or answer its question",
	Example: `42 "Use the v2 API"`,
	Tool: Tool{
		Name:    "steer_run",
		Title:   "Steer a run",
		Spends:  true,
		Help:    "Pass guidance to a live run's driver, or answer a question that it has asked. This decides no gate.",
		Operand: "What the driver should know or do.",
	},
}, {
	Verb:     Revise,
	Name:     "revise",
	Run:      OneRun,
	Takes:    Text,
	Right:    MayControl,
	Awaited:  true,
	Everyday: true,
	do:       Desk.revise,
	Summary:  "Have a run's open pull request changed",
	Example:  `42 "Rename the flag to --format"`,
	Tool: Tool{
		Name:   "revise_run",
		Title:  "Revise a pull request",
		Spends: true,
		Help: "Have a run's open pull request changed. This starts a revision, which is a run of its own: wait for " +
			"the id that is returned. If it then has followed_until green, wait for its parent too.",
		Operand: "What should change. It is read once, without your context.",
	},
}, {
	Verb:    Resume,
	Name:    "resume",
	Run:     RunOrAll,
	Takes:   OptionalText,
	Right:   MayResume,
	do:      Desk.resume,
	Summary: "Go on with an ended or stuck run, or a paused queue",
	Example: `42 "The token is renewed"`,
	Tool: Tool{
		Name:   "resume_run",
		Title:  "Resume a run",
		Spends: true,
		Help: `Go on with a run that ended with work left. This gives it a new budget. A queued run is tried at ` +
			`once, and accepts a changed GitHub login or env file, so ask your user first. "all" ends a pause, ` +
			`has held runs tried at once, and resumes those that the same cause had ended.`,
		Operand: "What the driver should know, such as the answer to its blocker.",
	},
}, {
	Verb:     Retry,
	Name:     "retry",
	Run:      OneRun,
	Takes:    OptionalText,
	Right:    MayControl,
	do:       Desk.retry,
	Awaited:  true,
	Everyday: true,
	Summary:  "Start an ended run's work afresh",
	Example:  `42 "Keep the old endpoint"`,
	Tool: Tool{
		Name:   "retry_run",
		Title:  "Retry a run",
		Spends: true,
		Help: "Start afresh a run that ended without a pull request. Its sandbox is kept, and the new run's " +
			"driver is told why it failed. The new run has a new id, which is returned.",
		Operand: "What the new driver should do differently.",
	},
}, {
	Verb:     Urgent,
	Name:     "urgent",
	Run:      OneRun,
	Right:    MayControl,
	Everyday: true,
	do:       Desk.urgent,
	Summary:  "Move a queued run to the head of the queue",
	Example:  "42",
	Tool: Tool{
		Name:       "prioritize_run",
		Title:      "Make a run urgent",
		Idempotent: true,
		Help:       "Move a queued run to the head of the queue. Nothing is interrupted.",
	},
}, {
	Verb:     Pause,
	Name:     "pause",
	Takes:    Reason,
	Right:    MayManage,
	Vital:    true,
	Everyday: true,
	do:       Desk.pause,
	Summary:  "Start nothing new until resume all",
	Tool: Tool{
		Name:       "pause_queue",
		Title:      "Pause the queue",
		Idempotent: true,
		Help:       `Start nothing new, for anyone, until resume_run with "all". Runs at work go on.`,
		Operand:    "Why, in a few words.",
	},
}, {
	Verb:     Clean,
	Name:     "clean",
	Run:      OptionalRunOrAll,
	Right:    MayManage,
	Everyday: true,
	do:       Desk.clean,
	Summary:  "Show what ended runs hold on disk, or delete it",
	Example:  "all",
	Tool: Tool{
		Name:        "clean_runs",
		Title:       "Free disk space",
		Destructive: true,
		Idempotent:  true,
		Help: `With no run, only show what ended runs hold on disk. "all" deletes what is safe to. ` +
			"A named run loses its sandbox and transcript for good, unpublished work included, so ask your user first.",
	},
}, {
	Verb:    Cancel,
	Name:    "cancel",
	Aliases: []string{"abort"},
	Run:     RunOrAll,
	Takes:   Reason,
	Right:   MayControl,
	do:      Desk.cancel,
	Vital:   true,
	Summary: "Stop a run, and keep its work so far",
	Example: "ff-3f9a2c1d",
	Tool: Tool{
		Name:        "cancel_run",
		Title:       "Cancel a run",
		Destructive: true,
		Idempotent:  true,
		Help: `Stop a run's driver and end the run. Its work so far is kept. "all" cancels every live run, whoever ` +
			`asked for it.`,
		Operand: "Why, in a few words. It is shown with the run's result.",
	},
}, {
	Verb:    Approve,
	Name:    "approve",
	Run:     OneRun,
	Takes:   Gate,
	Right:   MayDecide,
	do:      Desk.answer,
	Summary: "Approve the gate at which a run waits",
	Example: "ff-3f9a2c1d brief",
}, {
	Verb:    Changes,
	Name:    "changes",
	Run:     OneRun,
	Takes:   Text,
	Right:   MayDecide,
	do:      Desk.answer,
	Summary: "Ask for changes at a gate",
	Example: `42 "Leave the admin pages out"`,
}, {
	Verb:    Stop,
	Name:    "stop",
	Run:     OneRun,
	Takes:   Reason,
	Right:   MayControl,
	Vital:   true,
	do:      Desk.answer,
	Summary: "End a run at its gate; with none open, cancel it",
	Example: "ff-3f9a2c1d",
}, machinesRow, machineRow}

// Row returns the verb's row, and false if it has none.
func (v Verb) Row() (Row, bool) {
	if i := slices.IndexFunc(Verbs, func(row Row) bool { return row.Verb == v }); i >= 0 {
		return Verbs[i], true
	}
	return Row{}, false
}

// Reads reports whether the verb asks only to be shown something.
func (v Verb) Reads() bool {
	row, ok := v.Row()
	return ok && row.Right == MayRead
}

// Awaited reports whether the verb's answer is the result of the run that it makes.
func (v Verb) Awaited() bool {
	row, _ := v.Row()
	return row.Awaited
}
