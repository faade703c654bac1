package sim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"feature-factory/prime/util/shell"
)

const revisionOpen = "You are revising an open pull request."

// Commit returns a command for a Rule that writes text to file and commits it. It
// needs no git identity, and makes no second commit if it runs again.
func Commit(file, text string) string {
	return fmt.Sprintf("mkdir -p -- %s && printf %%s %s > %s && git add -- %[3]s && { git diff --cached --quiet || %s; }",
		shell.Quote(filepath.Dir(file)), shell.Quote(text), shell.Quote(file),
		shell.Join("git", "-c", "user.name=Simulated Prime", "-c", "user.email=sim@example.invalid",
			"-c", "commit.gpgSign=false", "-c", "maintenance.auto=false", "commit", "-m", "Revise "+file))
}

func revisionIn(cwd string) *job {
	j := &job{repo: topLevel(cwd)}
	var branchErr, rootErr error
	j.id, branchErr = git(cwd, "symbolic-ref", "--short", "HEAD")
	j.root, rootErr = rootCommit(cwd)
	if cmp.Or(branchErr, rootErr) != nil {
		return &job{refusal: errors.New("STUCK: no branch is checked out here")}
	}
	return j
}

// An agenda is how far a reviser has got. It follows from the session file alone.
type agenda struct {
	asks     []string // the messages that get a rule
	ran      int      // how many of their commands have run
	finished int      // how many of them it has said its last words on
	midTurn  bool     // nothing has cut it short since the last message or tool result
}

func (a *agenda) note(kind string, m message) {
	switch {
	case m.Role == "user" && len(m.Content) > 0 && (a.midTurn || a.finished == len(a.asks)):
		a.asks = append(a.asks, m.Content[0].Text)
	case m.Step == "revise":
		a.ran++
	case m.Step == "revised":
		a.finished = a.ran
	}
	if kind == "message" || kind == "session_state" {
		a.midTurn = m.Role == "user" || m.Role == "toolResult"
	}
}

func (a *agenda) waste(said string) string {
	if a.finished > 0 && a.finished == a.ran && (said == a.asks[0] || said == continuation) {
		return "ended"
	}
	return ""
}

// revise returns a reviser's next move.
func (d *driver) revise(ctx context.Context, play Play) move {
	a := d.log.agenda
	n := min(a.ran, len(a.asks)-1)
	rule := Rule{Run: Commit(fmt.Sprintf("revisions/%.8s-%d.md", d.log.id, n+1), "A simulated revision.\n")}
	if i := slices.IndexFunc(play.Rules, func(r Rule) bool { return strings.Contains(a.asks[n], r.When) }); i >= 0 {
		rule = play.Rules[i]
	}
	if a.ran == len(a.asks) {
		return move{step: "revised", words: cmp.Or(rule.Say, "DONE: revised")}
	}
	return move{step: "revise", take: func() error {
		d.record(Entry{Kind: Ran, Step: "revise", Text: runShell(ctx, d.Config.Cwd, rule.Run)})
		return nil
	}}
}

// runShell returns what a command printed, and then why it failed if it did.
func runShell(ctx context.Context, dir, line string) string {
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", line)
	cmd.Dir, cmd.SysProcAttr, cmd.WaitDelay = dir, &syscall.SysProcAttr{Setpgid: true}, time.Second
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) } // git then removes its locks
	out, err := cmd.CombinedOutput()
	if err != nil {
		return string(out) + err.Error()
	}
	return string(out)
}
