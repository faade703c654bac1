package setup

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	// profileFlag is what this program's spawn profile adds to the pi command.
	profileFlag = "--" + program
	// marker is the name of the file that marks the spawn folder.
	marker = "." + program
	// hintLifetime is how long repowire itself heeds a hint.
	hintLifetime = 5 * time.Minute
)

// InSpawnDir reports whether dir is the folder that setup has marked. A spawn there
// serves the configured repositories, and not its own directory.
func InSpawnDir(dir string) bool {
	info, err := os.Stat(filepath.Join(dir, marker))
	return err == nil && info.Mode().IsRegular()
}

// OwnCommand returns the user's own command that a spawn is for: a program to find on PATH, and
// its arguments. It returns nil for a spawn with this program's profile. args follow the word dispatch.
func OwnCommand(args []string) []string {
	if len(args) > 0 && args[0] == "--" {
		args = args[1:]
	}
	switch {
	case slices.Contains(args, profileFlag):
		return nil
	case len(args) == 0:
		return []string{"pi"}
	case strings.Contains(args[0], "="):
		// Behind the dispatcher, the shell took KEY=value for an argument.
		return slices.Concat([]string{"env"}, args)
	}
	return args
}

// A Spawn holds the details of a spawn that repowire does not pass to the command.
type Spawn struct {
	Circle string // It is empty if the circle is unknown.
	Silent bool   // No opening message is on its way.
}

// FindSpawn reads the hints that repowire leaves for a spawn in dir. Without
// any, the circle is the name of the tmux session.
func FindSpawn(ctx context.Context, getenv func(string) string, dir string) Spawn {
	// Earlier spawns may have left hints too, and two spawns at once cannot tell whose is whose.
	// So the last hint gives the circle, and a message is expected if any hint promises one.
	if hints := freshHints(getenv("HOME"), dir); len(hints) > 0 {
		return Spawn{
			Circle: hints[len(hints)-1].Circle,
			Silent: !slices.ContainsFunc(hints, func(h hint) bool { return h.Message }),
		}
	}
	pane := getenv("TMUX_PANE")
	if pane == "" {
		return Spawn{Silent: true} // Without a pane, tmux would answer for some other session.
	}
	// If tmux fails, the circle stays unknown.
	name, _ := execute(ctx, getenv, "tmux", "display-message", "-p", "-t", pane, "#{session_name}")
	return Spawn{Circle: name}
}

// A hint is what repowire stores about a spawn, for the spawned agent's hooks to read.
type hint struct {
	Circle  string  `json:"circle"`
	Unix    float64 `json:"ts"`
	Message bool    `json:"pending_first_turn"`
}

// freshHints returns the hints for a pi spawn in dir that have not expired, oldest first.
func freshHints(home, dir string) (hints []hint) {
	key := sha256.Sum256([]byte(realPath(dir) + "::pi"))
	data, err := os.ReadFile(filepath.Join(home, ".cache", "repowire", "spawn-hints", fmt.Sprintf("%x.json", key[:8])))
	if err != nil || json.Unmarshal(data, &hints) != nil {
		return nil
	}
	return slices.DeleteFunc(hints, func(h hint) bool { return time.Since(time.Unix(int64(h.Unix), 0)) > hintLifetime })
}
