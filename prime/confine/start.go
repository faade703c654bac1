package confine

import (
	"os/exec"
	"runtime"
	"sync"
	"syscall"
)

// Start is cmd.Start for a wrapped command that lives long.
//
// Linux ends a sandbox when the thread that started it ends, and Go ends a thread when any goroutine returns while it
// is locked to it. Start uses a thread that lasts as long as this process. A caller that waits for its command, as
// cmd.Run does, can instead call [runtime.LockOSThread] for that time.
func Start(cmd *exec.Cmd) error {
	started := make(chan error)
	lastingThread() <- func() { started <- cmd.Start() }
	return <-started
}

var lastingThread = sync.OnceValue(func() chan<- func() {
	jobs := make(chan func())
	go func() {
		runtime.LockOSThread()
		for job := range jobs {
			job()
		}
	}()
	return jobs
})

// tieToParent covers the time in which bubblewrap sets up. Its second process does not yet die with the first, but it
// is still in the first's process group, so a cancellation kills that group.
func tieToParent(cmd *exec.Cmd) {
	attributes := syscall.SysProcAttr{}
	if cmd.SysProcAttr != nil {
		attributes = *cmd.SysProcAttr
	}
	attributes.Setsid = true
	attributes.Setpgid = false // A new session is a new group already.
	dieWithParent(&attributes)
	cmd.SysProcAttr = &attributes

	cancel := cmd.Cancel
	if cancel == nil {
		return
	}
	cmd.Cancel = func() error {
		err := cancel()
		if err == nil {
			_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // This fails if the group is empty already.
		}
		return err
	}
}
