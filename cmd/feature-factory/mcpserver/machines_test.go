package mcpserver

import (
	"encoding/json"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"

	"feature-factory/cmd/feature-factory/control"
	"feature-factory/prime/desk"
	"feature-factory/prime/machines"
	"feature-factory/prime/machines/machinestest"
	"feature-factory/prime/run"
	"feature-factory/prime/settings"
	"feature-factory/prime/statedir"
	"feature-factory/prime/supervisor"
	"feature-factory/profiles"
)

// poolTools are listed only in a pool.
var poolTools = []string{"list_machines", "change_machine"}

// doorTo returns a door to a service that has no runs. pool may be nil.
func doorTo(t *testing.T, pool machines.Pool) *door {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	dir, err := os.MkdirTemp("/tmp", "ff-mcp-") //nolint:usetesting // A socket's path must be short.
	check(err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	machine := settings.Machine{
		Dir:     statedir.Dir{Path: dir, Sockets: dir},
		ReadEnv: func(string) ([]string, error) { return nil, fs.ErrNotExist },
	}
	sup, err := supervisor.Open(supervisor.Config{
		Settings: settings.Snapshot{Machine: machine, Settings: settings.Settings{Profiles: profiles.Builtin()}},
		Rules:    run.DefaultRules(),
		Log:      slog.New(slog.DiscardHandler),
	})
	check(err)
	t.Cleanup(func() { sup.Close() })
	d := desk.New(sup)
	d.Pool = pool

	socket := filepath.Join(dir, "control.sock")
	l, err := control.Listen(socket)
	check(err)
	var served sync.WaitGroup
	served.Go(func() {
		if err := control.Serve(t.Context(), l, func() desk.Desk { return d }, ""); err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(served.Wait)
	return &door{service: &control.Client{Socket: socket, Role: desk.Operator}}
}

func TestAPoolsToolsAreListedOnlyInOne(t *testing.T) {
	t.Parallel()
	for _, pool := range []machines.Pool{nil, machinestest.New()} {
		reply := doorTo(t, pool).server().HandleMessage(t.Context(), []byte(`{"jsonrpc":"2.0","id":1,"method":"tools/list"}`))
		list, err := json.Marshal(reply)
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range poolTools {
			if listed := strings.Contains(string(list), `"name":"`+name+`"`); listed != (pool != nil) {
				t.Errorf("with the pool %v, %s is listed: %v", pool, name, listed)
			}
		}
		t.Logf("%d bytes", len(list))
	}
	if !new(door).tools()["change_machine"].Destructive {
		t.Error("change_machine can forget, and is not marked as destructive")
	}
}

func TestAPoolsTools(t *testing.T) {
	t.Parallel()
	tools := doorTo(t, machinestest.New()).tools()
	for _, c := range []struct {
		tool, args, want string
		fails            bool
	}{
		{"list_machines", `{}`, `{"name":"attic","state":"silent"`, false},
		{"change_machine", `{"action":"Drain","machine":"mac-mini"}`, `{"name":"mac-mini","state":"draining"`, false},
		{"change_machine", `{"action":"forget","machine":"attic"}`, "attic is forgotten", false},
		{"change_machine", `{"action":"forget","machine":"hub"}`, "refused: hub is still heard from", true},
		{"change_machine", `{"action":"delete","machine":"hub"}`, "drain, resume, forget", true},
		{"change_machine", `{"action":"drain"}`, "machine is missing", true},
	} {
		result, err := tools[c.tool].handle(t.Context(), request(t, c.tool, c.args))
		if err != nil {
			t.Fatal(err)
		}
		structured, err := json.Marshal(result.StructuredContent)
		got := mcp.GetTextFromContent(result.Content[0]) + string(structured)
		if err != nil || result.IsError != c.fails || !strings.Contains(got, c.want) {
			t.Errorf("%s %s gives %s, %v", c.tool, c.args, got, err)
		}
	}
}
