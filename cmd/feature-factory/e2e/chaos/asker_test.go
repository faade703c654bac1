package chaos

import (
	"bufio"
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

	"feature-factory/cmd/feature-factory/e2e/rig"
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
		_ = cfg.run(context.Background()) // It ends only by failing, and the asker then starts it again.
		syscall.Exit(0)
	}
}

// run prints each frame before it sends the receipt, as repowire's own hook
// types it into the agent's pane first.
func (h hookConfig) run(ctx context.Context) error {
	var me repowire.Peer
	hello := map[string]any{
		"name": filepath.Base(h.Path), "path": h.Path, "backend": "claude-code", "circle": "default", "role": "agent",
	}
	if h.ID != "" {
		hello["peer_id"] = h.ID
	}
	if err := meshsim.Call(ctx, repowire.Endpoint{URL: h.URL}, http.MethodPost, "/peers", hello, &me); err != nil {
		return err
	}
	conn, _, err := websocket.Dial(ctx, h.URL+"/ws", nil) //nolint:bodyclose // Dial owns the body.
	if err != nil {
		return err
	}
	hello["type"] = "connect"
	hello["peer_id"] = me.ID
	hello["display_name"] = me.Name
	hello["capabilities"] = []string{"delivery_receipts"}
	if err := wsjson.Write(ctx, conn, hello); err != nil {
		return err
	}
	for {
		var f frame
		if err := wsjson.Read(ctx, conn, &f); err != nil {
			return err
		}
		if err := json.NewEncoder(os.Stdout).Encode(f); err != nil {
			return err
		}
		if f.Delivery == "" {
			continue
		}
		receipt := map[string]any{"type": "delivery_ack", "delivery_id": f.Delivery, "message_type": f.Type, "status": "injected"}
		if err := wsjson.Write(ctx, conn, receipt); err != nil {
			return err
		}
	}
}

// An asker is an agent that wants work done. Its hook can be killed, and it
// remembers only what the hook had passed on.
type asker struct {
	*trial
	name string
	id   atomic.Pointer[string] // nil until it has first joined
	hook atomic.Pointer[os.Process]
}

func (tr *trial) newAsker(name string) *asker {
	a := &asker{trial: tr, name: name}
	cfg := hookConfig{URL: tr.daemon.URL, Path: filepath.Join(tr.Home, name)}
	rig.Must(tr.TB, os.Mkdir(cfg.Path, 0o700))
	tr.goroutines.Go(func() {
		for tr.ctx.Err() == nil {
			if err := a.listen(&cfg); err != nil && tr.ctx.Err() == nil {
				tr.TB.Errorf("start the hook of %s: %v", name, err)
			}
			tr.sleep(hookDown)
		}
	})
	return a
}

// listen runs one hook until it dies.
func (a *asker) listen(cfg *hookConfig) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	config, err := json.Marshal(cfg)
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(a.ctx, self)
	cmd.Env = []string{hookVariable + "=" + string(config)}
	out, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	lines := bufio.NewScanner(out)
	for lines.Scan() {
		var f frame
		_ = json.Unmarshal(lines.Bytes(), &f) // A line that the kill has cut short has had no receipt.
		switch f.Type {
		case "connected":
			a.note("%s is %s", a.name, f.Peer)
			cfg.ID = f.Peer
			a.id.Store(&f.Peer)
			a.hook.Store(cmd.Process)
			a.goroutines.Go(a.answerOpenAsks)
		case "ask":
			a.goroutines.Go(func() { a.approve(f) })
		case "notify":
			a.read(f.Text)
		}
	}
	a.hook.Store(nil)
	_ = cmd.Wait() // It was killed, or has lost its daemon.
	return nil
}

// kill reports whether it has killed the asker's hook. It waits a while for there to be one.
func (a *asker) kill() bool {
	return a.tryFor(2*hookDown, 10*time.Millisecond, func() bool {
		hook := a.hook.Load()
		return hook != nil && hook.Kill() == nil
	})
}

// call repeats a request that is safe to repeat until the daemon answers it.
func (a *asker) call(method, path string, in, out any) error {
	for {
		err := meshsim.Call(a.ctx, a.daemon.Endpoint(), method, path, in, out)
		if err == nil || meshsim.Status(err) != 0 || !a.sleep(100*time.Millisecond) {
			return err
		}
	}
}

// ask asks for w until an ask has its receipt.
func (a *asker) ask(w *work) {
	for !a.tryToAsk(w) {
		if !a.sleep(200 * time.Millisecond) {
			return
		}
	}
}

// tryToAsk asks for w once, and reports whether the service has sent its receipt.
func (a *asker) tryToAsk(w *work) bool {
	if a.hook.Load() == nil {
		return false
	}
	var sent frame
	err := meshsim.Call(a.ctx, a.daemon.Endpoint(), http.MethodPost, "/ask",
		map[string]any{"from_peer": a.id.Load(), "to_peer": "feature-factory", "text": w.request()}, &sent)
	if meshsim.Status(err) != 0 || errors.Is(err, syscall.ECONNREFUSED) {
		return false
	}
	confirmed := false
	a.mu.Lock()
	w.asks++
	a.mu.Unlock()
	if err == nil {
		// The daemon accepts an ask even without a receipt. Only its trace shows whether there was one.
		var trace []byte
		err = a.call(http.MethodGet, "/traces/"+sent.Ask, nil, &trace)
		confirmed = err == nil && strings.Contains(string(trace), `"pane_injected"`)
	}
	a.note("%s asked for #%s in %s; confirmed: %v", a.name, w.issue, sent.Ask, confirmed)
	if confirmed {
		a.mu.Lock()
		defer a.mu.Unlock()
		w.confirmed = sent.Ask
	}
	return confirmed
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
			a.goroutines.Go(func() { a.approve(f) })
		}
	}
}

func (a *asker) approve(f frame) {
	gate := gatePattern.FindStringSubmatch(f.Text)
	if gate == nil {
		a.TB.Errorf("%s was asked something that is no gate: %s", a.name, f.Text)
		return
	}
	a.sleep(300 * time.Millisecond) // This lets kills find runs that are waiting.
	a.mu.Lock()
	a.approved[approval{run: gate[1], gate: gate[2]}] = true
	a.mu.Unlock()
	for {
		answer := map[string]any{"correlation_id": f.Ask, "from_peer": a.id.Load(), "message": "approve"}
		err := a.call(http.MethodPost, "/ack", answer, nil)
		a.note("%s approved the %s of %s in %s: %v", a.name, gate[2], gate[1], f.Ask, err)
		// If the daemon has forgotten the question, the service must put it again.
		if meshsim.Status(err) != http.StatusServiceUnavailable || !a.sleep(200*time.Millisecond) {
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
