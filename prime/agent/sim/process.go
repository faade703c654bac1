package sim

import (
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"
)

// Main returns at once, unless this process was started as a Sim's Exe.
// Then it plays Prime and never returns.
func Main() {
	if filepath.Base(os.Args[0]) != exeName {
		return
	}
	exe, err := exec.LookPath(os.Args[0])
	must(err)
	exe, err = filepath.Abs(exe)
	must(err)
	h := home(filepath.Dir(exe))

	// Signing in before reading the script means that Close misses no process.
	h.signIn()
	var script Script
	must(readJSON(h.path(scriptFile), &script))

	switch mode := option("--mode"); {
	case slices.Contains(os.Args, "--version") && script.Dialect == V08:
		fmt.Fprintln(os.Stderr, script.version())
	case slices.Contains(os.Args, "--version"):
		fmt.Println(script.version())
	case mode == "daemon" && option("--daemon-socket") != "":
		must(runDaemon(h, script, option("--daemon-socket")))
	case mode == "worker":
		must(runWorker(h, script, option("--id")))
	case mode == "background":
		h.record(Entry{Kind: BackgroundStart, FactoryID: option("--id")})
		time.Sleep(math.MaxInt64)
	default:
		must(errors.New("usage: --mode daemon --daemon-socket PATH"))
	}
	exit()
}

func option(name string) string {
	if i := slices.Index(os.Args, name); i > 0 && i+1 < len(os.Args) {
		return os.Args[i+1]
	}
	return ""
}

// command prepares another process of this simulator, detached as Prime's are.
func (h home) command(mode string, args ...string) *exec.Cmd {
	cmd := exec.Command(h.path(exeName), append([]string{"--mode", mode}, args...)...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd
}

// start starts cmd, and reaps it whenever it ends.
func start(cmd *exec.Cmd) error {
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() { _ = cmd.Wait() }()
	return nil
}

// exit skips the second for which os.Exit(0) pauses under the race detector.
func exit() { syscall.Exit(0) }

// must ends a simulator process that cannot do its own bookkeeping.
func must(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "simulated Prime:", err)
		os.Exit(1)
	}
}
