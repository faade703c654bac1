package sim

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
)

// A daemon is what Prime calls its supervisor process. It owns the socket, and relays commands to workers.
type daemon struct {
	home     home
	v08      bool // The dialect is 0.8.
	version  string
	startID  string
	socket   string
	listener net.Listener
	muted    atomic.Bool

	mu       sync.Mutex
	sessions map[string]*session
	closing  bool
}

func runDaemon(h home, script Script, socket string) error {
	h.record(Entry{Kind: DaemonStart, Socket: socket})
	socket, err := filepath.Abs(socket)
	if err != nil {
		return err
	}
	d := &daemon{
		home: h, v08: script.Dialect == V08, version: script.version(), startID: "sim:" + randomHex(4),
		socket: socket, sessions: map[string]*session{},
	}
	if !d.v08 {
		must(os.MkdirAll(filepath.Dir(socket), 0o700))
	}
	if !lockForLife(socket + ".lock") {
		return fmt.Errorf("%s.lock: Lock file is already being held", socket)
	}
	// Workers' sockets have relative names, which are short wherever the home is.
	must(os.Chdir(h.path("workers")))
	d.adopt()

	term := make(chan os.Signal, 1)
	if !d.v08 {
		signal.Notify(term, syscall.SIGTERM)
	}
	os.Remove(socket)
	if d.listener, err = net.Listen("unix", socket); err != nil {
		return err
	}
	must(os.Chmod(socket, 0o600))
	h.record(Entry{Kind: Listening, Socket: socket})

	go accept(d.listener, d.serve)
	<-term
	d.shutdown()
	return nil
}

func accept(l net.Listener, serve func(net.Conn)) {
	for {
		conn, err := l.Accept()
		if err != nil {
			return
		}
		go func() {
			defer conn.Close()
			serve(conn)
		}()
	}
}

func (d *daemon) send(conn net.Conn, v any) {
	if !d.muted.Load() {
		_, _ = conn.Write(jsonLine(v)) // A client may leave at any time.
	}
}

func (d *daemon) greeting() object {
	revision, capabilities := 30, []string{"session_input_admission", "kernel_bash_activity"}
	if d.v08 {
		revision = 22
		capabilities = capabilities[:1]
	}
	return object{
		"type": "daemon_hello", "socketPath": d.socket, "protocol": spoken, "schemaRevision": revision,
		"appVersion": d.version, "supervisorPid": os.Getpid(), "supervisorProcessStartId": d.startID,
		"clientId": randomHex(6), "serverCapabilities": capabilities,
	}
}

func (d *daemon) serve(conn net.Conn) {
	d.send(conn, d.greeting())
	var closed bool
	for lines := bufio.NewReader(conn); ; {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			break
		}
		var env envelope
		switch err := json.Unmarshal(line, &env); {
		case d.muted.Load() || closed:
		case err != nil:
			d.send(conn, response{Type: "response", Command: "parse", Error: err.Error()})
		case env.Type != "command" || env.Protocol != spoken:
			const complaint = "Daemon commands require protocol 7 or newer"
			d.send(conn, response{ID: env.ID, Type: "response", Command: "parse", Error: complaint})
		case env.Command.Type == "shutdown":
			d.shutdown()
			d.send(conn, response{ID: env.ID, Type: "response", Command: "shutdown", Success: true})
			d.send(conn, object{"type": "daemon_closing", "reason": "shutdown"})
			// Like Prime, the daemon lingers until the client has closed its end.
			_ = conn.(*net.UnixConn).CloseWrite()
			closed = true
		default:
			go d.answer(conn, env)
		}
	}
	if closed {
		exit()
	}
}

// answer carries out one command, with whatever fault is due.
func (d *daemon) answer(conn net.Conn, env envelope) {
	fault := d.fault(env.Command)
	var r response
	if fault != DropPrompt {
		r = d.journalled(env)
	}
	switch fault {
	case DropPrompt, DropAck:
		conn.Close()
	case TimeOut:
		r = failure("Session worker timed out")
	case Noise:
		_, _ = conn.Write([]byte("not json\n\n{\"type\":\"response\",\"id\":\n[7]\n\xff\x00\n"))
		d.send(conn, object{"type": "session_event", "event": object{"text": strings.Repeat("x", 20<<20)}})
	}
	r.ID = env.ID
	r.Type = "response"
	r.Command = env.Command.Type
	if fault == Mute {
		d.muted.Store(true)
		_, _ = conn.Write(jsonLine(r))
	}
	d.send(conn, r)
}

// fault returns the fault that is due to strike a command, or "".
func (d *daemon) fault(c command) Fault {
	if !c.speaks() {
		return ""
	}
	var script Script
	must(readJSON(d.home.path(scriptFile), &script))
	listed := map[Fault]int{}
	for _, f := range script.Faults {
		listed[f]++
		if first(d.home.mark("fault", f, listed[f])) {
			d.home.record(Entry{Kind: Faulted, Socket: d.socket, Session: c.Session, Text: string(f)})
			return f
		}
	}
	return ""
}

// journalled answers a repeated mutating command as 0.8 does, from its journal.
func (d *daemon) journalled(env envelope) response {
	if c := env.Command; !d.v08 || c.Type == "list" || strings.HasPrefix(c.Type, "get_") {
		return d.dispatch(c)
	}
	var r response
	entry := d.home.mark("journal", d.socket, env.ClientID, env.ID)
	if first(entry) {
		r = d.dispatch(env.Command)
		must(writeJSON(entry, r))
	} else if readJSON(entry, &r) != nil {
		r = failure("The previous command result is uncertain and was not replayed")
		r.ErrorInfo = object{"code": "command_result_uncertain"}
	}
	return r
}

func (d *daemon) dispatch(c command) response {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closing {
		return failure("Daemon is shutting down")
	}
	switch c.Type {
	case "create":
		return d.create(c)
	case "list":
		return d.list()
	case "get_state", "get_commands", "get_available_models", "get_context_tree", "get_session_stats",
		"prompt", "steer", "abort", "kill":
		return d.relay(c)
	case "list_kernel_bash":
		if !d.v08 {
			return d.relay(c)
		}
	}
	return failure("Unknown daemon command: %s", c.Type)
}

func (d *daemon) shutdown() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closing {
		return
	}
	d.closing = true
	for _, s := range d.sessions {
		d.stop(s, "stop")
		if d.v08 {
			s.archive(d.home)
		}
	}
	d.listener.Close()
	os.Remove(d.socket + ".lock")
	d.home.record(Entry{Kind: Shutdown, Socket: d.socket})
}
