package sim

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// A descriptor is what a session keeps on disk, as ID.json in the workers'
// directory, or ID.stopped once it has ended in good order.
type descriptor struct {
	ID, Socket, Name, File string
	V08                    bool // The dialect is 0.8.
	Config                 config
	Steering, FollowUps    []string
}

func retire(id string) {
	_ = os.Rename(id+".json", id+".stopped") // A worker and its daemon may both try this.
	os.Remove(id + ".sock")
}

// A session is a supervisor's view of one worker. The daemon's lock guards it.
type session struct {
	descriptor
	env     []string      // It is the launchEnv, which is never saved.
	state   string        // It is ready, recovering or failed.
	last    summary       // It goes stale when the worker dies, as in Prime.
	gone    chan struct{} // It is closed when the worker dies, and is nil if it was dead when adopted.
	crashes int           // It counts the quick crashes in a row.
}

var errLeased = errors.New("the session file is in use")

func descriptors() []descriptor {
	var all []descriptor
	files, _ := filepath.Glob("*.json")
	for _, f := range files {
		if d := (descriptor{}); readJSON(f, &d) == nil {
			all = append(all, d)
		}
	}
	return all
}

// adopt takes over the sessions of an earlier supervisor on this socket. 0.10 also
// brings back those whose workers have died, without their launchEnv.
func (d *daemon) adopt() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, desc := range descriptors() {
		s := &session{descriptor: desc}
		if desc.Socket == d.socket {
			d.sessions[s.ID] = s
			if d.watch(s) != nil && (d.v08 || d.launch(s) != nil) {
				d.lost(s)
			}
		}
	}
}

func (d *daemon) create(c command) response {
	s := &session{descriptor: descriptor{ID: randomHex(6), Socket: d.socket, Name: c.Name, V08: d.v08}}
	s.File = cmp.Or(c.SessionPath, d.home.path("sessions", s.ID+".jsonl"))
	if json.Unmarshal(c.Config, &s.Config) != nil {
		return failure("Invalid daemon command: malformed create command")
	}
	if !slices.Contains([]string{"", "off", "minimal", "low", "medium", "high", "xhigh", "max"}, s.Config.Thinking) {
		if !d.v08 {
			return failure("Invalid thinking level: %s", s.Config.Thinking)
		}
		s.Config.Thinking = "off"
	}
	if d.v08 && !exists(s.Config.Cwd) {
		return failure("Failed to obtain daemon session worker pid")
	}
	for _, other := range d.sessions {
		if other.File == s.File {
			if r := d.ask(other, command{Type: "get_state"}); r.Success {
				return r
			}
			d.stop(other, "stop")
		}
	}
	if d.nameTaken(s) {
		return failure("Agent name %q is unavailable: an agent of that name already exists at depth 0 under this parent", s.Name)
	}
	for name, value := range c.LaunchEnv {
		s.env = append(s.env, name+"="+value)
	}
	asked := time.Now()
	if err := d.launch(s); err != nil {
		return launchFailure(s, err)
	}
	must(writeJSON(d.home.mark("name", s.Name), s.File))
	d.home.record(Entry{
		Time: asked, Kind: Create, Socket: d.socket, Session: s.ID, SessionFile: s.File, Text: s.Name, Config: c.Config,
	})
	return d.ask(s, command{Type: "get_state"})
}

func (d *daemon) nameTaken(s *session) bool {
	var file string
	if s.Name == "" || readJSON(d.home.mark("name", s.Name), &file) != nil || file == s.File {
		return false
	}
	for _, other := range d.sessions {
		if other.Name == s.Name {
			return true
		}
	}
	return d.v08
}

func launchFailure(s *session, err error) response {
	for _, holder := range descriptors() {
		if errors.Is(err, errLeased) && holder.File == s.File {
			r := failure("Session is already active in %s: %s", holder.ID, s.File)
			r.ErrorInfo = object{"code": "session_already_active", "sessionPath": s.File, "activeSessionId": holder.ID}
			return r
		}
	}
	return failure("%v", err)
}

// launch starts s's worker. It inherits its socket, already listening, and its
// session file, already locked, so there is no readiness to wait for.
func (d *daemon) launch(s *session) error {
	if err := os.MkdirAll(filepath.Dir(s.File), 0o755); err != nil {
		return err
	}
	file, err := s.lease()
	if err != nil {
		return err
	}
	defer file.Close()
	if !exists(s.ID + ".json") {
		must(writeJSON(s.ID+".json", s.descriptor))
	}
	os.Remove(s.ID + ".sock")
	l, err := net.ListenUnix("unix", &net.UnixAddr{Name: s.ID + ".sock"})
	must(err)
	l.SetUnlinkOnClose(false)
	defer l.Close()
	socket, err := l.File()
	must(err)
	defer socket.Close()

	d.sessions[s.ID] = s
	must(d.watch(s))
	cmd := d.home.command("worker", "--id", s.ID)
	cmd.Env = append(os.Environ(), s.env...)
	cmd.ExtraFiles = []*os.File{socket, file}
	return start(cmd)
}

// watch opens the connection by whose end each side learns of the other's death.
func (d *daemon) watch(s *session) error {
	conn, err := net.Dial("unix", s.ID+".sock")
	if err != nil {
		return err
	}
	_, _ = conn.Write(jsonLine(command{Type: "watch", PID: os.Getpid()})) // A failure shows in the read below.
	gone := make(chan struct{})
	since := time.Now()
	s.state = "ready"
	s.gone = gone
	go func() {
		_, _ = io.Copy(io.Discard, conn)
		conn.Close()
		close(gone)
		d.mu.Lock()
		defer d.mu.Unlock()
		if time.Since(since) > 5*time.Second {
			s.crashes = 0
		}
		d.lost(s)
	}()
	return nil
}

// lost deals with a worker that is gone, by eviction or by a crash.
func (d *daemon) lost(s *session) {
	if d.sessions[s.ID] != s {
		return
	}
	if !exists(s.ID + ".json") {
		delete(d.sessions, s.ID)
		return
	}
	s.state = "recovering"
	time.AfterFunc(250*time.Millisecond<<s.crashes, func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		s.crashes++
		if d.v08 || s.crashes > 5 || d.sessions[s.ID] != s || d.launch(s) != nil {
			s.state = "failed"
		}
	})
}

func (d *daemon) relay(c command) response {
	s := d.sessions[c.Session]
	if s != nil && !exists(s.ID+".json") { // The worker has just been evicted.
		d.stop(s, "stop")
		s = nil
	}
	if s == nil {
		s = new(session)
		if d.v08 || !c.speaks() || readJSON(filepath.Base(c.Session)+".stopped", &s.descriptor) != nil || s.Socket != d.socket {
			return failure("Unknown active session: %s", c.Session)
		}
		if err := d.launch(s); err != nil {
			return launchFailure(s, err)
		}
	}
	if c.Type != "kill" {
		return d.ask(s, c)
	}
	r := d.stop(s, "kill")
	if !r.Success { // The worker had crashed, and the session is removed all the same.
		s.archive(d.home)
		d.home.record(Entry{Kind: Kill, Socket: d.socket, Session: s.ID, SessionFile: s.File})
	}
	return r
}

// archive marks the file of a session that has no worker, unless another has it now.
func (s *session) archive(h home) {
	file, err := s.lease()
	if err != nil {
		return
	}
	defer file.Close()
	log, err := h.openTranscript(file, s.Config.Cwd)
	must(err)
	log.setState("archived")
}

// lease opens and locks the session file.
func (s *session) lease() (*os.File, error) {
	file, err := os.OpenFile(s.File, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o644)
	if err == nil && !lock(file) {
		file.Close()
		return nil, errLeased
	}
	return file, err
}

// stop ends a session, and returns when its worker is gone.
func (d *daemon) stop(s *session, how string) response {
	r := d.ask(s, command{Type: how})
	// A worker that fails to answer is on its way out too, and holds the session file until it has gone.
	if s.gone != nil {
		<-s.gone
	}
	retire(s.ID)
	delete(d.sessions, s.ID)
	return r
}

// ask puts one command to a worker, which never takes long to answer.
func (d *daemon) ask(s *session, c command) response {
	conn, err := net.Dial("unix", s.ID+".sock")
	switch {
	case err != nil && s.state == "failed":
		return failure("Session worker is failed")
	case err != nil && d.v08:
		return failure("Session worker is recovering")
	case err != nil:
		return failure("Session worker is not connected")
	}
	defer conn.Close()
	var r response
	if _, err := conn.Write(jsonLine(c)); err != nil || json.NewDecoder(conn).Decode(&r) != nil {
		return failure("Daemon worker socket closed")
	}
	if c.Type == "get_state" {
		must(json.Unmarshal(r.Data, &s.last))
	}
	return r
}

func (d *daemon) list() response {
	rows := []any{}
	for _, s := range d.sessions {
		r := d.ask(s, command{Type: "get_state"})
		state := s.state
		if state == "ready" {
			state = "recovering" // A worker that does not answer has just died.
		}
		switch {
		case r.Success:
			rows = append(rows, r.Data)
		case !exists(s.ID + ".json"):
		case d.v08:
			row := s.last
			row.ID = s.ID
			row.ActiveSessionID = s.ID
			row.SessionFile = s.File
			row.WorkerState = state
			rows = append(rows, row)
		default:
			rows = append(rows, object{"id": s.ID, "lifecycle": state})
		}
	}
	return success(object{"sessions": rows})
}
