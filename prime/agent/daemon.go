package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"feature-factory/prime/util/clip"
)

const (
	startLimit = 20 * time.Second
	// MaxSocket is the longest socket path that macOS takes.
	MaxSocket = 103
	// maxOutput is how much of a failed daemon's output its error quotes.
	maxOutput = 1000
)

// Daemon says how to start and find one daemon.
type Daemon struct {
	// Exe is the prime-agent executable: a path, or a name on our own PATH.
	Exe string
	// Socket is the absolute path to listen on.
	Socket string
	// Dir is the working directory; empty means ours.
	Dir string
	// Env is the whole environment, usually from [Environment]; nil means ours.
	Env []string
	// Log is the file that its output is appended to; empty discards it.
	Log string
	// Wrap, if set, rewrites the command just before it is started.
	Wrap func(*exec.Cmd) error
	// Preparation is how long what Wrap has put in front of the daemon may take, beside the daemon's own start.
	Preparation time.Duration
}

// Start starts the daemon, detached so that it outlives this process, and
// returns a client once the socket greets. The greeting may be another
// daemon's, if one already held the socket. If none comes, the process that
// Start made is ended.
func (d Daemon) Start(ctx context.Context) (*Client, error) {
	c, err := d.start(ctx)
	if err != nil {
		return nil, fmt.Errorf("start %s: %w", d.Exe, err)
	}
	return c, nil
}

func (d Daemon) start(ctx context.Context) (*Client, error) {
	if err := cmp.Or(ctx.Err(), checkSocket(d.Socket), checkDir(cmp.Or(d.Dir, "."))); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Dir(d.Socket), 0o700); err != nil {
		return nil, err
	}
	log, err := os.OpenFile(cmp.Or(d.Log, os.DevNull), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	earlier, err := log.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, err
	}
	cmd, err := d.spawn(log)
	if err != nil {
		return nil, err
	}
	pid := cmd.Process.Pid

	limit := startLimit + d.Preparation
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("no greeting on %s after %v", d.Socket, limit))
	defer cancel()
	exited := make(chan error, 1)
	go func() { exited <- waitForExit(cmd) }()

	// The time between tries is a 64th of the time waited so far, so polling adds little to a start of any length.
	for began := time.Now(); ; {
		if c, err := Dial(ctx, d.Socket); err == nil {
			return c, nil
		}
		select {
		case <-time.After(min(200*time.Microsecond+time.Since(began)/64, 25*time.Millisecond)):
		case status := <-exited:
			// It may have given way to a daemon that a surviving worker started.
			if c, err := Dial(ctx, d.Socket); err == nil {
				return c, nil
			}
			return nil, withOutput(status, log, earlier)
		case <-ctx.Done():
			_ = syscall.Kill(-pid, syscall.SIGKILL) // The daemon may have just exited.
			return nil, withOutput(context.Cause(ctx), log, earlier)
		}
	}
}

func (d Daemon) spawn(log *os.File) (*exec.Cmd, error) {
	exe, err := exec.LookPath(d.Exe)
	if err != nil {
		return nil, err
	}
	// A relative path would be resolved against Dir.
	if exe, err = filepath.Abs(exe); err != nil {
		return nil, err
	}
	cmd := exec.Command(exe, "--mode", "daemon", "--daemon-socket", d.Socket)
	cmd.Dir = d.Dir
	cmd.Env = d.Env
	cmd.Stdout = log
	cmd.Stderr = log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if d.Wrap != nil {
		if err := d.Wrap(cmd); err != nil {
			return nil, err
		}
	}
	return cmd, cmd.Start()
}

// waitForExit waits for a daemon to end, and returns an error that says how it did.
func waitForExit(cmd *exec.Cmd) error {
	if err := cmd.Wait(); err != nil {
		return err
	}
	return errors.New("exit status 0")
}

// withOutput adds to err the end of what was written to log after offset.
func withOutput(err error, log *os.File, offset int64) error {
	// The output only helps to explain err, so a failure to read it is ignored.
	size, _ := log.Seek(0, io.SeekEnd)
	buf := make([]byte, 2*maxOutput)
	n, _ := log.ReadAt(buf, max(offset, size-int64(len(buf))))
	if output := strings.TrimSpace(clip.TailWords(string(buf[:n]), maxOutput)); output != "" {
		return fmt.Errorf("%w: %s", err, output)
	}
	return err
}

func checkSocket(path string) error {
	if len(path) > MaxSocket {
		return fmt.Errorf("socket path %s has %d bytes, over the limit of %d: use a shorter directory",
			path, len(path), MaxSocket)
	}
	return nil
}

// checkDir names a bad working directory, for which both exec and Prime would
// blame something else.
func checkDir(dir string) error {
	info, err := os.Stat(dir)
	if err != nil {
		return fmt.Errorf("working directory: %w", err)
	}
	if !info.IsDir() {
		return fmt.Errorf("working directory %s is not a directory", dir)
	}
	return nil
}
