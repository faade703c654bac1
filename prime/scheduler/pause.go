package scheduler

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"

	"feature-factory/prime/run"
	"feature-factory/prime/statedir"
	"feature-factory/prime/util/broadcast"
	"feature-factory/prime/util/files"
)

// FrozenReason is shown as the reason for the pause when the journal is behind.
// Such a journal may list finished or cancelled runs as queued, so a person must check the queue first.
const FrozenReason = "by the factory: its journal knows less than the files beside it, so it may have been emptied or " +
	"restored from a backup. Queued runs may have been finished or cancelled since: cancel those first"

// A Pause records whether the queue is stopped, by the `pause` command or because the journal is behind.
// It is safe for concurrent use.
//
// It is kept in a file, so that it can be set without a service. Starting a service for that would launch the queued runs first.
type Pause struct {
	dir     statedir.Dir
	changed *broadcast.Signal

	mu           sync.Mutex
	state        pauseState
	assumeFrozen bool
}

type pauseState struct {
	reason string // who has paused the queue, and why; "" if nobody has
	frozen bool   // the pause is for a journal that is behind
}

// LoadPause reads the pause from disk. changed is fired whenever it is found to have changed.
func LoadPause(dir statedir.Dir, changed *broadcast.Signal) *Pause {
	p := &Pause{dir: dir, changed: changed}
	p.Reload()
	return p
}

func (p *Pause) current() pauseState {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.state
}

// Reload reads the pause from disk again, since another process may have set it.
func (p *Pause) Reload() {
	p.mu.Lock()
	defer p.mu.Unlock()
	state := pauseState{reason: p.Asked()}
	if p.assumeFrozen || files.Exists(p.dir.FrozenFile()) {
		state = pauseState{reason: FrozenReason, frozen: true}
	}
	if state != p.state {
		p.state = state
		p.changed.Fire()
	}
}

// Asked returns who has paused the queue and why, as the disk has it now. It is "" if nobody has.
func (p *Pause) Asked() string {
	data, err := os.ReadFile(p.dir.PauseFile())
	if errors.Is(err, fs.ErrNotExist) {
		return ""
	}
	return cmp.Or(string(data), "by someone")
}

// Adopt takes over what [Pause.Asked] returns on another machine. It does not end a pause for a journal that is behind.
func (p *Pause) Adopt(asked string) error {
	defer p.Reload()
	if asked == "" {
		return os.RemoveAll(p.dir.PauseFile())
	}
	return os.WriteFile(p.dir.PauseFile(), []byte(asked), 0o600)
}

// Set pauses the queue.
func (p *Pause) Set(by run.Principal, reason string) error {
	err := os.WriteFile(p.dir.PauseFile(), []byte(run.Attribute(by, reason)), 0o600)
	p.Reload()
	if p.current().reason == "" { // On a full disk the write fails, but an empty file is enough.
		return fmt.Errorf("pause the queue: %w", err)
	}
	return nil
}

// Freeze stops the queue because the journal is behind.
func (p *Pause) Freeze() error {
	if err := os.WriteFile(p.dir.FrozenFile(), nil, 0o600); err != nil {
		return fmt.Errorf("pause the queue, since the journal knows less than the files beside it: %w", err)
	}
	p.Reload()
	return nil
}

// AssumeFrozen shows the queue as the next service will find it after [Pause.Freeze], and writes nothing.
func (p *Pause) AssumeFrozen() {
	p.mu.Lock()
	p.assumeFrozen = true
	p.mu.Unlock()
	p.Reload()
}

func (p *Pause) clear() error {
	defer p.Reload()
	for _, path := range []string{p.dir.PauseFile(), p.dir.FrozenFile()} {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("end the pause: %w", err)
		}
	}
	return nil
}
