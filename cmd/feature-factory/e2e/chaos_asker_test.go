package e2e

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"feature-factory/mesh/repowire"
	meshsim "feature-factory/mesh/repowire/sim"
)

// hookVariable makes the test binary an asker's hook: the process that holds its socket.
const hookVariable = "CHAOS_HOOK"

// hookDown outlasts the 750 ms for which the daemon awaits a receipt. A hook that
// died on a frame and was back sooner would leave no sign that it had gone.
const hookDown = 1500 * time.Millisecond

type hookConfig struct{ URL, Path, ID string }

// A frame is what an asker needs of the daemon's frames, and of its list of open asks.
type frame struct {
	Type     string `json:"type"`
	Peer     string `json:"session_id,omitempty"`
	Delivery string `json:"delivery_id,omitempty"`
	Ask      string `json:"correlation_id,omitempty"`
	Text     string `json:"text,omitempty"`
}

func init() {
	var cfg hookConfig
	if json.Unmarshal([]byte(os.Getenv(hookVariable)), &cfg) == nil {
		_ = cfg.run(context.Background()) // it ends only by failing, and is started again
		syscall.Exit(0)
	}
}

// run prints each frame before it sends the receipt, as repowire's own hook
// types it into the agent's pane first.
func (h hookConfig) run(ctx context.Context) error {
	var me repowire.Peer
	hello := map[string]any{"name": filepath.Base(h.Path), "path": h.Path, "backend": "claude-code", "circle": "default", "role": "agent"}
	if h.ID != "" {
		hello["peer_id"] = h.ID
	}
	if err := meshsim.Call(ctx, repowire.Endpoint{URL: h.URL}, http.MethodPost, "/peers", hello, &me); err != nil {
		return err
	}
	conn, _, err := websocket.Dial(ctx, h.URL+"/ws", nil) //nolint:bodyclose // Dial owns the body
	if err != nil {
		return err
	}
	hello["type"], hello["peer_id"], hello["display_name"], hello["capabilities"] = "connect", me.ID, me.Name, []string{"delivery_receipts"}
	for err = wsjson.Write(ctx, conn, hello); err == nil; {
		var f frame
		if err := wsjson.Read(ctx, conn, &f); err != nil {
			return err
		}
		if err = json.NewEncoder(os.Stdout).Encode(f); err == nil && f.Delivery != "" {
			err = wsjson.Write(ctx, conn, map[string]any{"type": "delivery_ack", "delivery_id": f.Delivery, "message_type": f.Type, "status": "injected"})
		}
	}
	return err
}

// An asker is an agent that wants work done. Its hook can be killed, and it
// remembers only what the hook had passed on.
type asker struct {
	*storm
	name string
	id   atomic.Pointer[string] // nil until it has first joined
	hook atomic.Pointer[os.Process]
}

func (s *storm) newAsker(name string) *asker {
	a := &asker{storm: s, name: name}
	cfg := hookConfig{URL: s.daemon.URL, Path: filepath.Join(s.home, name)}
	must(s.tb, os.Mkdir(cfg.Path, 0o700))
	s.duties.Go(func() {
		for ok := true; ok; ok = s.pause(hookDown) {
			if err := a.listen(&cfg); err != nil && s.ctx.Err() == nil {
				s.tb.Errorf("start the hook of %s: %v", name, err)
			}
		}
	})
	return a
}

// listen runs one hook until it dies.
func (a *asker) listen(cfg *hookConfig) error {
	self, selfErr := os.Executable()
	config, configErr := json.Marshal(cfg)
	cmd := exec.CommandContext(a.ctx, self)
	cmd.Env = []string{hookVariable + "=" + string(config)}
	out, err := cmd.StdoutPipe()
	if err := cmp.Or(selfErr, configErr, err, cmd.Start()); err != nil {
		return err
	}
	for lines := bufio.NewScanner(out); lines.Scan(); {
		var f frame
		_ = json.Unmarshal(lines.Bytes(), &f) // a line cut short by the kill has had no receipt
		switch f.Type {
		case "connected":
			a.note("%s is %s", a.name, f.Peer)
			cfg.ID = f.Peer
			a.id.Store(&f.Peer)
			a.hook.Store(cmd.Process)
			a.duties.Go(a.answerOpenAsks)
		case "ask":
			a.duties.Go(func() { a.approve(f) })
		case "notify":
			a.read(f.Text)
		}
	}
	a.hook.Store(nil)
	_ = cmd.Wait() // it was killed, or lost its daemon
	return nil
}

// kill waits a while for the asker to be there to kill.
func (a *asker) kill() bool {
	for end := time.Now().Add(2 * hookDown); time.Now().Before(end); a.pause(10 * time.Millisecond) {
		if hook := a.hook.Load(); hook != nil && hook.Kill() == nil {
			return true
		}
	}
	return false
}

// call repeats a request that is safe to repeat until the daemon answers it.
func (a *asker) call(method, path string, in, out any) error {
	for {
		err := meshsim.Call(a.ctx, a.daemon.Endpoint(), method, path, in, out)
		if err == nil || meshsim.Status(err) != 0 || !a.pause(100*time.Millisecond) {
			return err
		}
	}
}

// ask asks for w until an ask has its receipt.
func (a *asker) ask(w *work) {
	for ok := true; ok; ok = a.pause(200 * time.Millisecond) {
		if a.hook.Load() == nil {
			continue
		}
		var sent frame
		err := meshsim.Call(a.ctx, a.daemon.Endpoint(), http.MethodPost, "/ask",
			map[string]any{"from_peer": a.id.Load(), "to_peer": "feature-factory", "text": w.request()}, &sent)
		if meshsim.Status(err) != 0 || errors.Is(err, syscall.ECONNREFUSED) {
			continue
		}
		a.mu.Lock()
		w.asks++
		a.mu.Unlock()
		// The daemon accepts an ask even without a receipt. Only its trace tells.
		var trace []byte
		confirmed := err == nil && a.call(http.MethodGet, "/traces/"+sent.Ask, nil, &trace) == nil && strings.Contains(string(trace), `"pane_injected"`)
		a.note("%s asked for #%s in %s; confirmed: %v", a.name, w.issue, sent.Ask, confirmed)
		if confirmed {
			a.mu.Lock()
			defer a.mu.Unlock()
			w.confirmed = sent.Ask
			return
		}
	}
}

var (
	gatePattern   = regexp.MustCompile(`^(ff-\w+) waiting: approve the (\w+)\?`)
	resultPattern = regexp.MustCompile(`^\[ack #(\S+) from @\S+\] (?:(ff-\w+) )?([\w-]+): (.*)`)
)

// answerOpenAsks catches up on gates that were asked in the instant of its death, as an agent is reminded to.
func (a *asker) answerOpenAsks() {
	var open struct{ Asks []frame }
	if a.call(http.MethodGet, "/asks/pending?peer_id="+*a.id.Load(), nil, &open) == nil {
		for _, f := range open.Asks {
			a.duties.Go(func() { a.approve(f) })
		}
	}
}

func (a *asker) approve(f frame) {
	gate := gatePattern.FindStringSubmatch(f.Text)
	if gate == nil {
		a.tb.Errorf("%s was asked something that is no gate: %s", a.name, f.Text)
		return
	}
	a.pause(300 * time.Millisecond) // so that kills find runs waiting
	a.mu.Lock()
	a.approved[approval{run: gate[1], gate: gate[2]}] = true
	a.mu.Unlock()
	for {
		err := a.call(http.MethodPost, "/ack", map[string]any{"correlation_id": f.Ask, "from_peer": a.id.Load(), "message": "approve"}, nil)
		a.note("%s approved the %s of %s in %s: %v", a.name, gate[2], gate[1], f.Ask, err)
		// If the daemon has forgotten the ask, it is for the factory to ask again.
		if meshsim.Status(err) != http.StatusServiceUnavailable || !a.pause(200*time.Millisecond) {
			return
		}
	}
}

func (a *asker) read(text string) {
	if m := resultPattern.FindStringSubmatch(text); m != nil {
		a.note("%s got: %s", a.name, m[0])
		a.receive(m[1], result{to: a, at: time.Now(), run: m[2], outcome: m[3], detail: m[4], text: text})
	}
}
