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
	profileFlag  = "--" + program
	marker       = "." + program
	hintLifetime = 5 * time.Minute // repowire's own
)

// An Action is what a pi spawn turns out to be for.
type Action int

// The actions of the dispatcher.
const (
	Exec            Action = iota // become the user's own command
	ServeDir                      // serve the spawn's directory
	ServeConfigured               // serve only the configured repositories
)

// Dispatched is the dispatcher's decision.
type Dispatched struct {
	Action  Action
	Command []string // for Exec: a program to find on PATH, and its arguments
}

// Dispatch decides what a spawn in dir starts. args follow the word dispatch.
func Dispatch(args []string, dir string) Dispatched {
	if info, err := os.Stat(filepath.Join(dir, marker)); err == nil && info.Mode().IsRegular() {
		return Dispatched{Action: ServeConfigured}
	}
	if slices.Contains(args, profileFlag) {
		return Dispatched{Action: ServeDir}
	}
	if len(args) > 0 && args[0] == "--" {
		args = args[1:]
	}
	switch {
	case len(args) == 0:
		args = []string{"pi"}
	case strings.Contains(args[0], "="):
		// Behind the dispatcher, the shell took KEY=value for an argument.
		args = slices.Concat([]string{"env"}, args)
	}
	return Dispatched{Action: Exec, Command: args}
}

// SpawnCircle returns the circle that a spawn in dir was meant for, or "".
// repowire does not pass it on, but leaves a hint and names the tmux session for it.
func SpawnCircle(ctx context.Context, getenv func(string) string, dir string) string {
	if circle := hintedCircle(getenv("HOME"), dir); circle != "" {
		return circle
	}
	pane := getenv("TMUX_PANE")
	if pane == "" {
		return "" // tmux would answer for some other session
	}
	name, err := execute(ctx, getenv, "tmux", "display-message", "-p", "-t", pane, "#{session_name}")
	if err != nil {
		return ""
	}
	return name
}

// hintedCircle takes the newest hint, since earlier spawns may have left theirs.
func hintedCircle(home, dir string) string {
	key := sha256.Sum256([]byte(realPath(dir) + "::pi"))
	data, err := os.ReadFile(filepath.Join(home, ".cache", "repowire", "spawn-hints", fmt.Sprintf("%x.json", key[:8])))
	var hints []struct {
		Circle string  `json:"circle"`
		Unix   float64 `json:"ts"`
	}
	if err != nil || json.Unmarshal(data, &hints) != nil || len(hints) == 0 {
		return ""
	}
	newest := hints[len(hints)-1]
	if time.Since(time.Unix(int64(newest.Unix), 0)) > hintLifetime {
		return ""
	}
	return newest.Circle
}
