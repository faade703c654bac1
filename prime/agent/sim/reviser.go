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

func revisionIn(cwd string) *task {
	t := &task{repo: topLevel(cwd), revising: true}
	var branchErr, rootErr error
	t.id, branchErr = git(cwd, "symbolic-ref", "--short", "HEAD")
	t.root, rootErr = rootCommit(cwd)
	if cmp.Or(branchErr, rootErr) != nil {
		return &task{refusal: errors.New("STUCK: no branch is checked out here")}
	}
	return t
}

// An agenda is how far a reviser has got. It follows from the session file alone.
type agenda struct {
	messages []string // Each of these messages gets a rule.
	ran      int      // This many of their commands have run.
	finished int      // It has said its last words on this many of them.
	midTurn  bool     // Nothing has interrupted it since the last message or tool result.
}

func (a *agenda) note(kind string, m message) {
	switch {
	case m.Role == "user" && len(m.Content) > 0 && (a.midTurn || a.finished == len(a.messages)):
		a.messages = append(a.messages, m.Content[0].Text)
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
	if a.finished > 0 && a.finished == a.ran && (said == a.messages[0] || said == continuation) {
		return "ended"
	}
	return ""
}

// revise returns a reviser's next move.
func (d *driver) revise(ctx context.Context, play Play) move {
	a := d.log.agenda
	n := min(a.ran, len(a.messages)-1)
	rule := Rule{Run: Commit(fmt.Sprintf("revisions/%.8s-%d.md", d.log.id, n+1), "A simulated revision.\n")}
	if i := slices.IndexFunc(play.Rules, func(r Rule) bool { return strings.Contains(a.messages[n], r.When) }); i >= 0 {
		rule = play.Rules[i]
	}
	if a.ran == len(a.messages) {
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
	cmd.Dir = dir
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.WaitDelay = time.Second
	// SIGTERM lets git remove its locks.
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	out, err := cmd.CombinedOutput()
	if err != nil {
		return string(out) + err.Error()
	}
	return string(out)
}
