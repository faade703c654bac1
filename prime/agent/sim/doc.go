// Package sim is a simulated Prime Agent whose model plays a run of the feature skill,
// or revises its pull request. It needs no keys and no network, and it keeps
// the real program's traps.
//
// # Use
//
// The simulator is the calling program itself, started under another name, so
// main and TestMain call [Main] before anything else.
//
//	s, err := sim.Install(t.TempDir(), sim.Script{Default: sim.Play{
//		Mishaps: []sim.Mishap{{At: "build-api", Kind: sim.Hold}},
//	}})
//	t.Cleanup(s.Close)
//	repo, err := sim.NewRepo(t.TempDir())
//	// Launch "/skill:feature --autonomous 42" in repo, with s.Exe as Prime and
//	// sim.Env() added to the environment. Then:
//	held, err := s.Await(ctx, sim.Is(sim.Held, "42"))
//	syscall.Kill(held.PID, syscall.SIGKILL) // or s.Release("42")
//
// The ledger is the oracle. In a well supervised run no [Entry] has Waste set
// and none is a [SecondDriver], and afterwards [Sim.Live] is empty.
//
// # The daemon
//
// "Exe --mode daemon --daemon-socket PATH" is a supervisor process, and each
// session is a worker process. Neither uses CPU while idle or held. They answer
// create, list, get_state, get_commands, get_available_models, get_context_tree,
// get_session_stats, prompt, steer, abort, kill and shutdown. There is no event stream.
//
//	                    0.10                            0.8
//	worker killed       relaunched, idle, same id       failed, until a create on its file
//	supervisor killed   workers wait for a new one      a worker starts a new one
//	supervisor SIGTERM  a shutdown                      as if killed
//	shutdown            leaves session files active     marks them archived
//	repeated command    runs again                      answered from a journal
//	prompt when busy    queued                          refused, unless it steers
//	prompt after abort  parked, if a turn was cut short resumes, if it steers
//	old socket path     its dead workers come back      they stay failed
//	prompt when stopped revives the session             unknown session
//	list_kernel_bash    the driver's shell commands     unknown command
//	session names       unique among live sessions      unique for ever
//
// In both, a missing skill is no error, an unknown provider falls back to the
// default model, an unknown model id fails at first use, abort suspends plain
// prompts, and a model that stops is prodded until a limit is reached, unless the
// gates are ["true"] or autonomous mode is off. Limits are checked only then. A
// kill marks the session file archived, and an eviction does not. A
// session's first prompt reaches its file only with the first reply, or a kill.
// The models are sim/driver, the default, and sim/specialist. Each call of one uses
// what the script's [Call] says.
//
// # A full disk
//
// A worker whose session file cannot be written goes on calling the model. The
// entries never reach the file, but get_context_tree counts them. A kill stops the
// worker, and reports ENOSPC. That is what the real 0.8 does, and all that 0.10
// does here. The 0.8 dialect also plays the case that Prime's home is on that
// disk: the supervisor dies, and none lasts until there is room, so nothing at all
// shows what the worker spends. The simulator's own home must always have room.
//
// # The driver
//
// The driver reads "/skill:feature ARGS" and derives the factory id as the skill
// does. With a .factory.json, 42, #42 and that URL are run 42. Without
// FACTORY_PUBLISHING_IDENTITY it refuses, and without GH_TOKEN it parks.
//
// It takes these steps, each one model call with a tool call. All but claim,
// archive and remove write run.json.
//
//	init claim
//	story story-gate                  a gate is pending after "G", decided by "G-gate"
//	spec plan brief brief-gate
//	seed build-store merge-store build-api merge-api build-ui merge-ui
//	verify validate pre_pr pre_pr-gate
//	pr complete archive remove
//	resume                            claims and resumes a parked run
//	revalidate                        validates a branch that has moved, and opens pre_pr again
//
// With Git, the feature skill refuses a head that it has not validated: at the approval of
// pre_pr, and at "pr", after the push. The driver then revalidates. It also does so at
// a message that begins "The feature branch has moved".
//
// Its turn ends at one of these, which are words without a tool call:
//
//	story-wait brief-wait pre_pr-wait a gated run presents its gate
//	report                            the run has ended or parked
//
// The next step follows from what is on disk, so any message makes an idle
// driver go on, in a reopened session too. There are two exceptions. A run that
// parked or gave up its lock goes on only when the request is sent again. A
// pending gate takes only an answer: a message whose first line is "approve" or
// "stop", or starts "changes: ". Without one, a headless run parks.
//
// # Publishing
//
// The pull request is imaginary, unless the [Play] says Publish. Then "pr" pushes to
// the checkout's origin, as [NewHostedRepo] makes one, and posts to
// $GITHUB_API_URL/repos/OWNER/NAME/pulls with $GH_TOKEN. OWNER/NAME is the end of
// origin's URL. The address has no default. A failure ends the turn with its cause,
// and a repeat finds the pull request that is already open.
//
// A run starts from the checkout's local branch, wherever that stands, so one that is at the head
// of another run's branch gives a stacked run. A Play's [Edit] list makes runs touch the same files.
//
// # The reviser
//
// A message that begins "You are revising an open pull request." makes a reviser of
// the session. Its branch, such as feature/42, serves as its factory id in the script,
// the ledger and [Sim.Release]. It follows one [Rule] for each message, in two calls:
//
//	revise                            runs the rule's command, which only an abort stops
//	revised                           ends the turn with the rule's words
//
// If a crash, a kill, an abort or a mishap cuts a rule short, the next message only
// makes it finish that rule. It goes by its session file, so a command that the file
// does not show runs again, and a first prompt that a crash has lost must be sent
// again. A steer that lands within a turn gets a rule of its own: the commands run in
// order, and the last rule's words end the turn.
//
// Trouble with the model and with processes strikes a reviser too, and is counted
// over all the revisions of a branch. While its worker lives, idle or not, a reviser
// or a publishing driver holds its branch in every clone with that root commit, and
// another is a [SecondDriver].
package sim
