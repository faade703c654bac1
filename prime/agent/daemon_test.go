package agent

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// play makes the test binary stand in for another program.
func play(part string) {
	switch part {
	case "daemon":
		listener, err := net.Listen("unix", os.Args[len(os.Args)-1])
		if err != nil {
			panic(err)
		}
		defer listener.Close()
		conn, err := listener.Accept()
		if err != nil {
			panic(err)
		}
		dir, _ := os.Getwd()
		fmt.Println(os.Args[1:4], filepath.Base(dir))
		serve(conn, strings.Replace(greeting, "41", strconv.Itoa(os.Getpid()), 1), func(request) string { return hangUp })
	case "restarter":
		// Like Prime 0.8, it answers SIGTERM by starting a successor. This successor ignores SIGTERM.
		term := make(chan os.Signal, 1)
		signal.Notify(term, syscall.SIGTERM)
		fmt.Println("ready")
		<-term
		signal.Ignore(syscall.SIGTERM)
		next := exec.Command(os.Args[0])
		next.Env = append(os.Environ(), "PRIME_TEST_PART=sleeper")
		next.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		if err := next.Start(); err != nil {
			panic(err)
		}
	case "sleeper":
		fmt.Println("ready")
		time.Sleep(10 * time.Minute) // The test ends this process. The limit is for a test that has crashed.
	case "ender":
		if err := EndMarked(context.Background(), os.Args[1]); err != nil {
			panic(err)
		}
	}
}

func fakeDaemon(t *testing.T, part string) Daemon {
	t.Helper()
	exe, err := os.Executable()
	check(t, err)
	dir := shortDir(t)
	return Daemon{Exe: exe, Socket: dir + "/new/d.sock", Dir: dir, Log: dir + "/log", Env: []string{"PRIME_TEST_PART=" + part}}
}

func reaped(pid int) func() bool {
	return func() bool { return syscall.Kill(pid, 0) != nil }
}

func TestStartDetachesAndReaps(t *testing.T) {
	t.Parallel()
	d := fakeDaemon(t, "daemon")
	ctx, cancel := context.WithCancel(t.Context())
	c, err := d.Start(ctx)
	cancel()
	check(t, err)

	session, err := unix.Getsid(c.Hello.PID)
	check(t, err)
	equal(t, session, c.Hello.PID)
	equal(t, read(t, d.Log), "[--mode daemon --daemon-socket] "+filepath.Base(d.Dir)+"\n")
	for path, want := range map[string]os.FileMode{filepath.Dir(d.Socket): 0o700, d.Log: 0o600} {
		info, err := os.Stat(path)
		check(t, err)
		equal(t, info.Mode().Perm(), want)
	}
	check(t, c.Shutdown(t.Context()))
	eventually(t, "the daemon is reaped", reaped(c.Hello.PID))
}

func TestStartQuotesAnEarlyExit(t *testing.T) {
	t.Parallel()
	d := fakeDaemon(t, "daemon")
	d.Exe = "sh" // The shell rejects Prime's flags.
	write(t, d.Log, "an earlier start\n")
	_, err := d.Start(t.Context())
	wantMention(t, err, "exit status 2: ")
	wantMention(t, err, "option")
	equal(t, strings.Contains(err.Error(), "earlier"), false)
}

func TestStartEndsADaemonThatNeverGreets(t *testing.T) {
	t.Parallel()
	d := fakeDaemon(t, "sleeper")
	d.Env = append(d.Env, Mark(d.Dir))
	write(t, d.Log, "")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	result := make(chan error)
	go func() {
		_, err := d.Start(ctx)
		result <- err
	}()
	eventually(t, "it has started", func() bool { return read(t, d.Log) != "" })
	pids, err := carriers(d.Dir)
	check(t, err)
	cancel()
	wantErr(t, <-result, context.Canceled)
	eventually(t, "it is reaped", reaped(pids[0]))
}

func TestStartNamesBadSettings(t *testing.T) {
	t.Parallel()
	for phrase, spoil := range map[string]func(*Daemon){
		"limit of 103":        func(d *Daemon) { d.Socket += strings.Repeat("x", 100) },
		"working directory":   func(d *Daemon) { d.Dir += "/absent" },
		"is not a directory":  func(d *Daemon) { d.Dir = d.Exe },
		"not found in $PATH":  func(d *Daemon) { d.Exe = "no-such-prime" },
		"absent/log: no such": func(d *Daemon) { d.Log = d.Dir + "/absent/log" },
	} {
		d := fakeDaemon(t, "daemon")
		spoil(&d)
		_, err := d.Start(t.Context())
		wantMention(t, err, phrase)
	}
}
