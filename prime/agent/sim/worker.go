package sim

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net"
	"os"
	"os/signal"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

// A worker is the process behind one session. Its lock is held except while it
// waits or works on the run's files, so commands are answered at any time.
type worker struct {
	home     home
	script   Script
	model    model
	released chan os.Signal
	orphaned chan struct{}

	mu sync.Mutex
	descriptor
	log         *transcript
	driver      driver
	supervisor  int                // It is the daemon's pid, or 0 while there is no daemon.
	cancel      context.CancelFunc // It ends the turn, and is nil while the worker is idle.
	done        chan struct{}      // It is closed when that turn has ended.
	prompted    bool               // A prompt has come since this process started.
	suspended   bool               // An abort has suspended plain prompts.
	windingDown bool               // An aborted turn is winding down, so the next prompt is parked.
	keyless     bool               // There has been a 401, so prompts are refused.
	child       bool               // A child is working.
	commands    []*activity        // The driver has started these in the background.
	awaiting    bool               // The driver does nothing until one of them has ended.
	reviewing   bool               // A kill would wait for the model.
	unpark      context.CancelFunc // It ends a wait for quota, and is nil if there is none.

	// These count against Prime's budget, which starts afresh with each worker.
	started              time.Time
	turns, continuations int
}

func runWorker(h home, script Script, id string) error {
	w := &worker{
		home: h, script: script, started: time.Now(), released: make(chan os.Signal, 1), orphaned: make(chan struct{}, 1),
	}
	signal.Notify(w.released, syscall.SIGUSR1)
	syscall.CloseOnExec(3)
	syscall.CloseOnExec(4)
	listener, err := net.FileListener(os.NewFile(3, "socket"))
	must(err)
	must(readJSON(id+".json", &w.descriptor))
	w.log, err = h.openTranscript(os.NewFile(4, w.File), w.Config.Cwd)
	must(err)
	w.model = chooseModel(w.Config)
	w.log.add("model_change", object{"provider": w.model.Provider, "modelId": w.model.ID})
	w.log.add("session_info", object{"name": w.Name})
	w.log.setState("active")
	w.driver.worker = w
	w.driver.recall()

	var names []string
	for _, v := range os.Environ() {
		name, _, _ := strings.Cut(v, "=")
		names = append(names, name)
	}
	w.record(Entry{Kind: WorkerStart, Env: names})
	w.mu.Lock()
	w.wakeIfQueued()
	w.mu.Unlock()
	go accept(listener, w.serve)
	for {
		<-w.orphaned
		w.outliveSupervisor()
	}
}

// chooseModel never fails: an unknown provider gets the default, and an unknown id is believed.
func chooseModel(c config) model {
	want := model{c.Provider, c.Model}
	if want.Provider == "" {
		want.Provider, want.ID, _ = strings.Cut(c.Model, "/")
	}
	if want.ID == "" || want.Provider != models[0].Provider {
		return models[0]
	}
	return want
}

func (w *worker) record(e Entry) {
	e.Socket = w.Socket
	e.Session = w.ID
	e.SessionFile = w.File
	if t := w.driver.task; t != nil && e.FactoryID == "" {
		e.Repo = t.repo
		e.FactoryID = t.id
	}
	w.home.record(e)
}

// unlocked lets commands in while f runs.
func (w *worker) unlocked(f func()) {
	w.mu.Unlock()
	defer w.mu.Lock()
	f()
}

func (w *worker) serve(conn net.Conn) {
	var c command
	if json.NewDecoder(conn).Decode(&c) != nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	r := response{Success: true}
	switch c.Type {
	case "watch":
		w.watch(conn, c.PID)
	case "get_state":
		r = success(w.summary())
	case "get_commands":
		commands := []object{}
		if path := w.skill(); path != "" {
			commands = append(commands, object{"name": "skill:feature", "source": "skill", "sourceInfo": object{"path": path}})
		}
		r = success(object{"commands": commands})
	case "get_available_models":
		r = success(object{"models": w.script.offers()})
	case "get_context_tree":
		r = success(w.contextTree())
	case "get_session_stats":
		r = success(object{"assistantMessages": w.log.replies})
	case "list_kernel_bash":
		r = success(object{"activities": w.commands})
		if w.commands == nil {
			r = failure("Kernel is not running")
		}
	case "prompt", "steer":
		r = w.prompt(c)
	case "abort":
		w.record(Entry{Kind: Abort})
		w.suspended = true
		w.awaiting = false
		if w.cancel != nil {
			done := w.done
			w.windingDown = !w.V08
			w.cancel()
			w.unlocked(func() { <-done })
		}
	case "kill":
		if w.reviewing {
			w.unlocked(func() { time.Sleep(time.Hour) })
		}
		w.log.setState("archived")
		w.record(Entry{Kind: Kill})
		if w.log.full {
			r = failure("ENOSPC: no space left on device, write")
		}
		fallthrough
	case "stop":
		defer exit()
		retire(w.ID)
	}
	_, _ = conn.Write(jsonLine(r)) // The daemon may have died.
}

func (w *worker) watch(conn net.Conn, supervisor int) {
	w.supervisor = supervisor
	w.unlocked(func() { _, _ = io.Copy(io.Discard, conn) })
	if w.supervisor == supervisor {
		w.supervisor = 0
		select {
		case w.orphaned <- struct{}{}:
		default:
		}
	}
}

// outliveSupervisor returns once there is a supervisor again. A 0.8 worker starts
// one; a 0.10 worker waits, and gives up when five minutes find it idle.
func (w *worker) outliveSupervisor() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for w.supervisor == 0 {
		if w.V08 {
			w.unlocked(func() { time.Sleep(100 * time.Millisecond) })
			if w.supervisor == 0 && !w.log.full {
				cmd := w.home.command("daemon", "--daemon-socket", w.Socket)
				must(cmd.Start())
				w.unlocked(func() { _ = cmd.Wait() }) // The daemon exits at once if another has the socket.
			}
			continue
		}
		var expired bool
		w.unlocked(func() {
			select {
			case <-w.orphaned:
			case <-time.After(5 * time.Minute):
				expired = true
			}
		})
		if expired && w.supervisor == 0 && w.cancel == nil && !w.child {
			w.evict()
		}
	}
}

func (w *worker) crashSupervisor() {
	if w.supervisor != 0 {
		_ = syscall.Kill(w.supervisor, syscall.SIGKILL) // It may have died already.
	}
}

// called records a model call. On a full disk, the complaint that comes with each
// one ends a 0.8 supervisor, which cannot write it to its log.
func (w *worker) called(e Entry) {
	w.record(e)
	if w.V08 && w.log.full {
		w.crashSupervisor()
	}
}

func (w *worker) evict() {
	retire(w.ID)
	w.record(Entry{Kind: Evicted})
	exit()
}

// skill returns the path of the feature skill, or "" if there is none.
func (w *worker) skill() string {
	mayBeFeature := func(path string) bool {
		text, _ := os.ReadFile(path) // It may be a folder.
		return exists(path) && !strings.Contains(string(text), "\nname: feature-factory\n")
	}
	if i := slices.IndexFunc(w.Config.Skills, mayBeFeature); i >= 0 {
		return w.Config.Skills[i]
	}
	if w.script.NoSkill {
		return ""
	}
	return w.home.path(skillFile)
}

func (w *worker) summary() summary {
	busy := w.cancel != nil
	s := summary{
		ID: w.ID, ActiveSessionID: w.ID, SessionID: w.log.id, SessionFile: w.File, SessionName: w.Name, Cwd: w.Config.Cwd,
		Lifecycle: "draft", Activity: "working", RuntimeKind: "top-level", Model: w.model,
		ThinkingLevel: cmp.Or(w.Config.Thinking, "medium"), IsSessionActive: busy, IsStreaming: busy,
		MessageCount: w.log.messages, LastActivityAt: w.log.changed, WorkerState: "ready", WorkerPID: os.Getpid(),
	}
	s.SessionActions.QueuedCount = len(w.Steering) + len(w.FollowUps)
	if len(w.log.said) > 0 {
		s.Lifecycle = "live"
		s.FirstMessage = w.log.said[0]
	}
	if w.V08 {
		s.RlmChildren = &w.child
	} else {
		s.Subagents = &w.child
		s.QuotaParked = new(w.unpark != nil)
	}
	return s
}

// contextTree reports the usage of the session. It attributes the calls of all children to one child.
func (w *worker) contextTree() object {
	node := func(id, status string, own, total int, children []object) object {
		return object{"id": id, "status": status, "model": w.model, "children": children,
			"ownUsage": w.script.usage(own), "totalUsage": w.script.usage(total)}
	}
	children := []object{}
	theirs := w.log.childCalls
	if w.child {
		children = append(children, node("sub-00000001", "running", theirs, theirs, []object{}))
	} else if theirs > 0 {
		children = append(children, node("sub-00000001", "done", theirs, theirs, []object{}))
	}
	return node("root", "active", w.log.calls, w.log.calls+theirs, children)
}
