package guard

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"feature-factory/prime/util/self"
)

const (
	command  = "guard"
	lockFile = "lock"

	// The service shows that it is alive by sending heartbeatSignal once every heartbeat. SIGWINCH is harmless to a
	// guard that has not yet set up its handler.
	heartbeat       = time.Second
	heartbeatSignal = syscall.SIGWINCH
)

// mainCalled says that this program calls [Main], and so can be started as the guard.
var mainCalled bool

// Main makes this process the guard if it was started as one, and then does not
// return. A program that supervises runs calls it first in main, or in TestMain.
func Main() {
	mainCalled = true
	if len(os.Args) != 3 || os.Args[1] != command {
		return
	}
	// Whatever is meant to stop the service must not stop the guard with it.
	signal.Ignore(syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGTSTP)
	self.Rename("ff-guard")
	g := &guard{dir: Dir(os.Args[2])}
	g.lastHeartbeat.Store(new(time.Now()))
	beats := make(chan os.Signal, 1)
	signal.Notify(beats, heartbeatSignal)
	go func() {
		for range beats {
			g.lastHeartbeat.Store(new(time.Now()))
		}
	}()
	// The lock only keeps guards apart, so one that cannot get it works without.
	if lock, err := os.OpenFile(g.dir.path(lockFile), os.O_RDWR, 0); err == nil {
		defer lock.Close()
		takeOver(lock)
	}
	g.watchAll(context.Background())
	os.Exit(0) //nolint:gocritic // The deferred Close only keeps the lock from the garbage collector.
}

// takeOver ends the guard that is running, if there is one, and takes its lock. Unlike a pid file, a POSIX lock names
// its holder without any write to the disk, and is never stale.
func takeOver(lock *os.File) {
	for !tryLock(lock) {
		pid := lockHolder(lock)
		if pid <= 0 || syscall.Kill(pid, syscall.SIGKILL) != nil {
			tryLock(lock) // The holder may have just exited.
			return
		}
		time.Sleep(lockPoll)
	}
}

func tryLock(lock *os.File) bool {
	return syscall.FcntlFlock(lock.Fd(), syscall.F_SETLK, &syscall.Flock_t{Type: syscall.F_WRLCK}) == nil
}

// lockHolder returns the id of the process that holds the lock, or 0 if none does.
func lockHolder(lock *os.File) int {
	query := syscall.Flock_t{Type: syscall.F_WRLCK}
	if syscall.FcntlFlock(lock.Fd(), syscall.F_GETLK, &query) != nil || query.Type == syscall.F_UNLCK {
		return 0
	}
	return int(query.Pid)
}

// PID returns the process id of the guard, or 0 if none is running.
func (d Dir) PID() int {
	lock, err := os.Open(d.path(lockFile))
	if err != nil {
		return 0
	}
	defer lock.Close()
	return lockHolder(lock)
}

// Ensure starts a guard if a run needs one and none is running. Commands call it when they find no service.
func (d Dir) Ensure() error {
	if pid := d.PID(); pid != 0 {
		return syscall.Kill(pid, syscall.SIGCONT) // Someone may have stopped the guard with a signal.
	}
	for _, rec := range d.Records() {
		if rec.Place.WorkerLives() {
			_, _, err := d.start()
			return err
		}
	}
	return nil
}

// start starts a guard that outlives this process, and closes exited when it ends.
func (d Dir) start() (process *os.Process, exited <-chan struct{}, err error) {
	if !mainCalled {
		return nil, nil, errors.New("start the guard: this program does not call guard.Main")
	}
	exe, err := self.Path()
	cmd := &exec.Cmd{
		Path: exe, Args: []string{"feature-factory", command, string(d)},
		Dir: "/", Env: []string{}, SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, nil, fmt.Errorf("start the guard: %w", err)
	}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_ = cmd.Wait() // The keeper starts another guard however this one has ended.
	}()
	return cmd.Process, ended, nil
}
