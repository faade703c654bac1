package pgtest

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"syscall"
)

// A postmaster is a server's first process, which is the parent of all the others.
type postmaster struct {
	process *os.Process
	gone    chan struct{} // It is closed when all of them have exited.
}

// startPostmaster returns when the server takes connections. Its error has the server's log.
func startPostmaster(cmd *exec.Cmd, folder *scratch) (*postmaster, error) {
	stderr, err := cmd.StderrPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	folder.watch(cmd.Process.Pid)
	p := &postmaster{process: cmd.Process, gone: make(chan struct{})}
	log := bufio.NewReader(stderr)
	err = awaitReady(log)
	go func() {
		_, _ = log.WriteTo(io.Discard) // Each process has the log open, so its end is the end of the last one.
		folder.watch(0)
		_ = cmd.Wait()
		close(p.gone)
	}()
	if err != nil {
		<-p.gone
		return nil, err
	}
	return p, nil
}

func awaitReady(log *bufio.Reader) error {
	var seen strings.Builder
	for {
		line, err := log.ReadString('\n')
		seen.WriteString(line)
		if err != nil {
			return fmt.Errorf("PostgreSQL did not start:\n%s", &seen)
		}
		if strings.Contains(line, "ready to accept connections") {
			return nil
		}
	}
}

// quit stops the server at once, without a checkpoint.
func (p *postmaster) quit() {
	_ = p.process.Signal(syscall.SIGQUIT) // It may have gone by itself.
	<-p.gone
}

// kill kills each process by its id, since each is in a group of its own.
func (p *postmaster) kill() error {
	_ = p.process.Signal(syscall.SIGSTOP) // It then neither starts a child nor frees the id of one.
	pids, err := children(p.process.Pid)
	for _, pid := range pids {
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
	_ = p.process.Kill()
	<-p.gone
	return err
}

func children(parent int) (pids []int, err error) {
	var listing []byte
	if runtime.GOOS == "linux" {
		listing, err = os.ReadFile(fmt.Sprintf("/proc/%d/task/%[1]d/children", parent))
	}
	if listing == nil { // Some kernels lack that file too.
		listing, err = exec.Command("pgrep", "-P", strconv.Itoa(parent)).Output()
	}
	for field := range strings.FieldsSeq(string(listing)) {
		if pid, err := strconv.Atoi(field); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids, err
}
