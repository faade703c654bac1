package sim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"feature-factory/prime/util/sleep"
)

// suffer lets the mishaps that are due before the next move strike. It reports whether one of them has replaced that
// move.
func (d *driver) suffer(ctx context.Context, play Play, next move) (reply, bool) {
	for i, m := range play.Mishaps {
		if m.At != next.step && (m.At != "" || next.take == nil) {
			continue
		}
		tally := d.home.mark("mishap", cmp.Or(d.task.root, d.task.repo), d.task.id, next.step, i, m.Kind)
		endless := m.Times == Forever || m.Times == 0 && m.Kind == ToolLoop
		if !endless && count(tally) >= max(m.Times, 1) {
			continue
		}
		d.record(Entry{Kind: Struck, Step: next.step, Text: string(m.Kind)})
		if m.Kind == Hold {
			d.awaitRelease(ctx, next.step, m.For)
		}
		bump(tally)
		if r := d.strike(ctx, m, next); r != (reply{}) || ctx.Err() != nil {
			return r, true
		}
	}
	return reply{}, false
}

// strike returns the zero reply if the step goes ahead all the same.
func (d *driver) strike(ctx context.Context, m Mishap, next move) reply {
	switch m.Kind {
	case Hold:
	case EndTurn:
		return reply{words: cmp.Or(m.Text, "I have made good progress and will pause here.")}
	case Question:
		d.question = cmp.Or(m.Text, "Should the export include cancelled orders?")
		return reply{words: d.question}
	case Command:
		row := d.startCommand("make test")
		d.awaiting = true
		go d.wakeOnRelease(context.Background(), next.step, m.For, func() {
			row.Status = "finished"
			d.awaiting = false
			d.log.add("custom_message", object{"customType": "async_bash_completion", "content": "The command has finished."})
		})
		return reply{words: cmp.Or(m.Text, "The tests are running.")}
	case Server:
		d.startCommand("npm run dev")
	case Shell:
		var output string
		d.unlocked(func() { output = runShell(ctx, d.Config.Cwd, m.Text) })
		d.record(Entry{Kind: Ran, Step: next.step, Text: output})
	case ToolLoop:
		d.unlocked(func() { _ = sleep.For(ctx, time.Millisecond) })
		return reply{tool: "look around"}
	case Children, Spenders:
		d.child = true
		working, finish := context.WithCancel(context.Background())
		if m.Kind == Spenders {
			go d.spend(working)
		}
		go d.wakeOnRelease(working, next.step, m.For, func() {
			finish()
			d.child = false
			d.childCall()
		})
		return reply{words: "Waiting for the builder."}
	case SelfApprove:
		go d.wakeOnRelease(context.Background(), next.step, m.For, func() { d.answer = "approve" })
		return reply{words: next.words}
	case ProviderError:
		return reply{err: cmp.Or(m.Text, "500 the provider is overloaded")}
	case Unauthorized:
		d.keyless = true
		return reply{err: cmp.Or(m.Text, "401 the API key has expired")}
	case Rejected:
		d.keyless = d.V08
		if d.V08 {
			return reply{err: "Provider authentication failed (permission_error, 403): not allowed", kind: "auth"}
		}
		return reply{err: "Provider denied access to the requested resource: unauthorized", kind: "permission"}
	case Keyless:
		return reply{err: "No API key found for sim.", unwritten: true}
	case Bookkeeping:
		go d.keepBooks()
	case Quota:
		if !d.V08 {
			parked, unpark := context.WithCancel(context.Background())
			d.unpark = unpark
			go d.wakeOnRelease(parked, next.step, m.For, func() { d.unpark = nil })
		}
		return reply{err: cmp.Or(m.Text, "429 the usage limit has been reached")}
	case Compaction:
		tokens := d.script.usage(d.log.calls).TotalTokens
		d.log.add("compaction", object{"summary": "The run so far.", "firstKeptEntryId": d.log.leaf, "tokensBefore": tokens})
	case Review:
		d.reviewing = true
	case CrashWorker:
		must(syscall.Kill(os.Getpid(), syscall.SIGKILL))
		select {}
	case CrashSupervisor:
		d.crashSupervisor()
	case Evict:
		return reply{words: cmp.Or(next.words, "I will pause here."), evict: true}
	case Background:
		must(start(d.home.command("background", "--id", d.task.id)))
	default:
		run, err := d.task.load()
		if err != nil {
			return reply{words: fmt.Sprintf("The mishap %q needs a run.json: %v.", m.Kind, err)}
		}
		return d.spoil(m, run)
	}
	return reply{}
}

func (d *driver) startCommand(line string) *activity {
	row := &activity{ID: randomHex(4), Command: line, Status: "running"}
	d.commands = append(d.commands, row)
	return row
}

func (d *driver) keepBooks() {
	for range time.Tick(20 * time.Millisecond) {
		d.mu.Lock()
		d.log.add("agent_status", object{"status": object{"taskState": "needs_input"}})
		d.record(Entry{Kind: BooksKept})
		d.mu.Unlock()
	}
}

// spend is a child that calls the model until ctx ends.
func (d *driver) spend(ctx context.Context) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for pace := max(d.script.play(d.task.id).Pace, time.Millisecond); ctx.Err() == nil; {
		d.childCall()
		d.unlocked(func() { _ = sleep.For(ctx, pace) })
	}
}

func (d *driver) childCall() {
	d.called(Entry{Kind: ChildCall})
	d.log.add("child_usage_attributed", object{"childUsage": d.script.usage(1)})
}

// spoil is the part of strike that makes trouble with the run's files.
func (d *driver) spoil(m Mishap, run *manifest) reply {
	t := d.task
	step := string(m.Kind)
	end := func(status, reason string) reply { return d.take(d.end(step, run, status, reason)) }
	overwrite := func(status, text string) reply {
		return d.take(move{step: step, take: func() error { return d.saveRun(step, status, text) }})
	}
	whole := string(jsonLine(run))
	switch m.Kind {
	case Park:
		return end("needs-human", m.Text)
	case EndBlocked, EndPartial:
		return end(string(m.Kind), m.Text)
	case Leak:
		return end("needs-human", "the push was refused with the credential "+os.Getenv(cmp.Or(m.Text, "GH_TOKEN")))
	case HugeState:
		return end("needs-human", strings.Repeat("too long. ", 10<<20))
	case ReleaseLock:
		return d.take(d.change(step, run, func() error { return os.Remove(t.path("factory.lock")) }))
	case BrokenState:
		return overwrite("", whole[:len(whole)/2])
	case NewerState:
		run.Version = 2
		run.Status = "shipping"
		return overwrite(run.Status, string(jsonLine(run)))
	case HalfArchive:
		must(writeFile(filepath.Join(t.archive(), "run.json"), whole[:len(whole)/2]))
		return reply{words: "The copy to the archive was interrupted."}
	case EscapePath, EscapeLink:
		return d.take(d.change(step, run, func() error { return d.escape(m, run) }))
	}
	return reply{words: fmt.Sprintf("The script has an unknown mishap, %q.", m.Kind)}
}

func (d *driver) escape(m Mishap, run *manifest) error {
	name := run.gateAt("pending")
	outside := d.home.path("outside.md")
	if name == "" {
		return errors.New("no gate is pending")
	}
	must(writeFile(outside, cmp.Or(m.Text, "This file is outside the run.")))
	inside := d.task.path(artifacts[name])
	if m.Kind == EscapeLink {
		return errors.Join(os.Remove(inside), os.Symlink(outside, inside))
	}
	outside, _ = filepath.EvalSymlinks(outside)
	path, err := filepath.Rel(d.task.path(""), outside)
	run.Gates[name] = gate{Status: "pending", Artifact: path}
	return err
}

// awaitRelease uses up one Sim.Release, waiting for it until ctx or the limit ends.
func (d *driver) awaitRelease(ctx context.Context, step string, limit time.Duration) {
	d.record(Entry{Kind: Held, Step: step})
	given, used := d.home.mark("released", d.task.id), d.home.mark("releases used", d.task.id)
	var expired <-chan time.Time
	if limit > 0 {
		expired = time.After(limit)
	}
	d.unlocked(func() {
		for count(used) >= count(given) {
			select {
			case <-d.released:
			case <-expired:
				return
			case <-ctx.Done():
				return
			}
		}
		bump(used)
	})
}

// wakeOnRelease ends a wait that looks like idleness, and sets the driver going.
func (d *driver) wakeOnRelease(ctx context.Context, step string, limit time.Duration, settle func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.awaitRelease(ctx, step, limit)
	if ctx.Err() == nil {
		settle()
		if !d.suspended {
			d.wake()
		}
	}
}
