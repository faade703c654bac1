package web

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp/kb"
	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
)

// firefoxSettings keep Firefox off the network, since the page's address needs no name to be resolved.
const firefoxSettings = `user_pref("network.dns.disabled", true);
user_pref("network.proxy.type", 0);
user_pref("dom.ipc.processPrelaunch.enabled", false);
`

// startFirefox returns a headless browser that lasts as long as the test. It is driven by WebDriver BiDi.
func startFirefox(t *testing.T) browser {
	path := findBrowser(t, "FIREFOX_BIN", "firefox-esr", "firefox")
	profile := t.TempDir()
	must(t, os.WriteFile(filepath.Join(profile, "user.js"), []byte(firefoxSettings), 0o600))
	cmd := exec.Command(path, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0")
	cmd.Env = []string{"HOME=" + profile, "PATH=" + os.Getenv("PATH")}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	stderr, err := cmd.StderrPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // Its helpers would go on writing to the profile.
		_ = cmd.Wait()
	})

	var address string
	for lines := bufio.NewScanner(stderr); address == ""; {
		if !lines.Scan() {
			t.Fatal("Firefox has ended without saying where it listens")
		}
		_, address, _ = strings.Cut(lines.Text(), "WebDriver BiDi listening on ")
	}
	go io.Copy(io.Discard, stderr)                                       //nolint:errcheck // It ends with the browser.
	conn, _, err := websocket.Dial(t.Context(), address+"/session", nil) //nolint:bodyclose // The library closes it.
	must(t, err)
	t.Cleanup(func() { _ = conn.CloseNow() })
	conn.SetReadLimit(-1)
	session := &bidi{conn: conn}
	go session.readReplies()
	must(t, session.call("session.new", object{"capabilities": object{}}, new(object)))

	return func(t *testing.T) window {
		w := firefoxWindow{session: session}
		must(t, session.call("browsingContext.create", object{"type": "window"}, &w))
		t.Cleanup(func() { must(t, w.call("browsingContext.close", object{})) })
		return w
	}
}

type object = map[string]any

// A bidi is a WebDriver BiDi session. It is safe for concurrent use.
type bidi struct {
	conn    *websocket.Conn
	lastID  atomic.Int64
	pending sync.Map // It holds a channel for each command's reply, by id.
}

type bidiReply struct {
	ID      int64           `json:"id"`
	Result  json.RawMessage `json:"result"`
	Error   string          `json:"error"`
	Message string          `json:"message"`
}

func (b *bidi) readReplies() {
	for {
		var reply bidiReply
		if wsjson.Read(context.Background(), b.conn, &reply) != nil {
			return
		}
		if waiter, ok := b.pending.LoadAndDelete(reply.ID); ok {
			waiter.(chan bidiReply) <- reply
		}
	}
}

func (b *bidi) call(method string, params object, result any) error {
	ctx, cancel := context.WithTimeout(context.Background(), hangLimit)
	defer cancel()
	id, replies := b.lastID.Add(1), make(chan bidiReply, 1)
	b.pending.Store(id, replies)
	if err := wsjson.Write(ctx, b.conn, object{"id": id, "method": method, "params": params}); err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		return fmt.Errorf("%s: %w", method, ctx.Err())
	case reply := <-replies:
		if reply.Error != "" {
			return fmt.Errorf("%s: %s: %s", method, reply.Error, reply.Message)
		}
		return json.Unmarshal(reply.Result, result)
	}
}

type firefoxWindow struct {
	session *bidi
	Context string `json:"context"`
}

func (w firefoxWindow) call(method string, params object) error {
	params["context"] = w.Context
	return w.session.call(method, params, new(object))
}

func (w firefoxWindow) navigate(address string) error {
	return w.call("browsingContext.navigate", object{"url": address, "wait": "complete"})
}

func (w firefoxWindow) resize(width, height int64) error {
	return w.call("browsingContext.setViewport", object{"viewport": object{"width": width, "height": height}})
}

func (w firefoxWindow) evaluate(expression string) (string, error) {
	var reply struct {
		Result    struct{ Value string } `json:"result"`
		Exception *struct{ Text string } `json:"exceptionDetails"`
	}
	params := object{"expression": expression, "target": object{"context": w.Context}, "awaitPromise": false}
	err := w.session.call("script.evaluate", params, &reply)
	if reply.Exception != nil {
		return "", fmt.Errorf("the script has thrown %s", reply.Exception.Text)
	}
	return reply.Result.Value, err
}

func (w firefoxWindow) point(x, y float64, clicks int) error {
	steps := []object{{"type": "pointerMove", "x": int(x), "y": int(y)}}
	for range clicks {
		steps = append(steps, object{"type": "pointerDown", "button": 0}, object{"type": "pointerUp", "button": 0})
	}
	return w.perform("pointer", steps)
}

// webDriverKeys turns chromedp's codes for the keys that the tests press into WebDriver's.
var webDriverKeys = strings.NewReplacer(kb.Tab, "\uE004", kb.Enter, "\uE006", kb.Escape, "\uE00C", kb.ArrowLeft, "\uE012")

func (w firefoxWindow) press(keys string, withControl bool) error {
	var steps []object
	if withControl {
		steps = append(steps, object{"type": "keyDown", "value": "\uE009"})
	}
	for _, key := range webDriverKeys.Replace(keys) {
		steps = append(steps, object{"type": "keyDown", "value": string(key)}, object{"type": "keyUp", "value": string(key)})
	}
	return w.perform("key", steps)
}

// perform has a device take some steps. It then lets go of all keys, and ends any series of clicks.
func (w firefoxWindow) perform(device string, steps []object) error {
	source := object{"type": device, "id": device, "actions": steps}
	if err := w.call("input.performActions", object{"actions": []object{source}}); err != nil {
		return err
	}
	return w.call("input.releaseActions", object{})
}
