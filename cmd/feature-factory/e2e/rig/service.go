package rig

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"feature-factory/cmd/feature-factory/control"
	"feature-factory/mesh/ask"
	"feature-factory/prime/desk"
	"feature-factory/prime/guard"
	"feature-factory/prime/run"
)

// A Service is a running `feature-factory serve`. As under a shell, it leads a process group.
type Service struct {
	*exec.Cmd
	Exited chan struct{} // closed once ProcessState is set
}

// Start starts the service as r.Service, and returns once it is on the mesh.
func (r *Rig) Start(args ...string) {
	r.TB.Helper()
	r.Service = r.Serve(args...)
	AwaitPeer(r.TB, r.Mesh)
}

// Restart kills r.Service, which may have died already, and starts another.
func (r *Rig) Restart() {
	r.TB.Helper()
	r.Service.Signal(syscall.SIGKILL)
	r.Start()
}

// LogFile returns the file to which the services that [Rig.Serve] starts write.
func (r *Rig) LogFile() string { return filepath.Join(r.Home, "serve.log") }

// Log returns the contents of [Rig.LogFile].
func (r *Rig) Log() string {
	r.TB.Helper()
	log, err := os.ReadFile(r.LogFile())
	Must(r.TB, err)
	return string(log)
}

// Serve starts a service, and returns once a service answers on the socket.
func (r *Rig) Serve(args ...string) *Service {
	r.TB.Helper()
	s := r.Launch(args...)
	r.awaitAnswer(s)
	return s
}

// ServeTo is [Rig.Serve] with the service's output going to log.
func (r *Rig) ServeTo(log *os.File, args ...string) *Service {
	r.TB.Helper()
	s := r.launchTo(log, args)
	r.awaitAnswer(s)
	return s
}

// Launch starts a service, and does not wait for it. It is for a released program, which the present client may not understand.
func (r *Rig) Launch(args ...string) *Service {
	r.TB.Helper()
	log, err := os.OpenFile(r.LogFile(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	Must(r.TB, err)
	defer log.Close()
	return r.launchTo(log, args)
}

func (r *Rig) launchTo(log *os.File, args []string) *Service {
	r.TB.Helper()
	s := &Service{Cmd: r.Command(append([]string{"serve"}, args...)...), Exited: make(chan struct{})}
	s.Stdout = log
	s.Stderr = log
	s.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	Must(r.TB, s.Start())
	go func() {
		_ = s.Wait() // Tests read s.ProcessState.
		close(s.Exited)
	}()
	r.TB.Cleanup(func() { s.Signal(syscall.SIGKILL) })
	return s
}

func (r *Rig) awaitAnswer(s *Service) {
	r.TB.Helper()
	// A client that has started a service waits for it, but not for as long as a loaded machine may need.
	waiter := r.Client()
	waiter.Start = func() error { return nil }
	Eventually(r.TB, "the service to answer", func() bool {
		_, err := waiter.Info(Context(r.TB))
		if err != nil && s.HasExited() {
			r.TB.Fatalf("the service ended with %v: %v", s.ProcessState, err)
		}
		return err == nil
	})
}

// HasExited reports whether the service's process has ended.
func (s *Service) HasExited() bool {
	select {
	case <-s.Exited:
		return true
	default:
		return false
	}
}

// Signal sends sig, and waits until the service has exited.
func (s *Service) Signal(sig syscall.Signal) {
	_ = s.Process.Signal(sig) // This fails only if it has exited already.
	<-s.Exited
}

// Suspend stops the service's process group, as Ctrl-Z does.
func (s *Service) Suspend(tb testing.TB, sig syscall.Signal) {
	tb.Helper()
	Must(tb, syscall.Kill(-s.Process.Pid, sig))
	tb.Cleanup(s.Wake)
}

// Wake lets a suspended service go on.
func (s *Service) Wake() {
	if !s.HasExited() {
		_ = syscall.Kill(-s.Process.Pid, syscall.SIGCONT) // It may just have exited.
	}
}

// Client returns a client of the service's socket that never starts a service, and gives runs no environment.
func (r *Rig) Client() *control.Client {
	return &control.Client{Socket: r.Paths.Control(), Version: Version, Role: desk.Operator, Dir: r.Repo}
}

// Submit asks for a run through [Rig.Client], and returns its id. Unlike one that a command
// asks for, the run gets none of the caller's environment.
func (r *Rig) Submit(request string) (id string, err error) {
	reply, err := r.Client().Do(Context(r.TB), ask.ReadRequest(request, run.Options{}).Command)
	if err != nil {
		return "", err
	}
	return reply.Runs[0].ID, nil
}

// Begin is [Rig.Submit] for a request that must be accepted.
func (r *Rig) Begin(request string) (id string) {
	r.TB.Helper()
	id, err := r.Submit(request)
	Must(r.TB, err)
	return id
}

// Info returns what the running service says of itself.
func (r *Rig) Info() control.Info {
	r.TB.Helper()
	info, err := r.Client().Info(Context(r.TB))
	Must(r.TB, err)
	return info
}

// ServicePID returns the process id of the service that answers on the socket, or 0 if none does.
func (r *Rig) ServicePID() int {
	// The test's own context has ended by the time that its cleanup runs.
	info, err := r.Client().Info(context.WithoutCancel(r.TB.Context()))
	if err != nil {
		return 0
	}
	return info.PID
}

// KillService kills the service that answers on the socket, such as one that a command has started.
func (r *Rig) KillService() {
	r.TB.Helper()
	if pid := r.ServicePID(); pid != 0 {
		_ = syscall.Kill(pid, syscall.SIGKILL) // It may just have exited.
		Eventually(r.TB, "the service to die", func() bool { return r.ServicePID() != pid })
	}
}

// WantNoService checks that nothing listens on the service's socket.
func (r *Rig) WantNoService() {
	r.TB.Helper()
	if info, err := r.Client().Info(Context(r.TB)); !errors.Is(err, control.ErrNoService) {
		r.TB.Errorf("a service is running (pid %d): %v", info.PID, err)
	}
}

// GuardPID returns the guard's process id, or 0 if none is running.
func (r *Rig) GuardPID() int { return guard.At(r.Paths.State).PID() }

// KillGuard returns the id of the guard once it is dead, or 0 if there was none.
func (r *Rig) KillGuard() int {
	r.TB.Helper()
	pid := r.GuardPID()
	if pid != 0 {
		_ = syscall.Kill(pid, syscall.SIGKILL) // It may just have exited.
		Eventually(r.TB, "the guard to die", func() bool { return r.GuardPID() != pid })
	}
	return pid
}

// AwaitGuard returns the id of a running guard other than the given one, which may be 0.
func (r *Rig) AwaitGuard(other int) (pid int) {
	r.TB.Helper()
	Eventually(r.TB, "a new guard", func() bool {
		pid = r.GuardPID()
		return pid != 0 && pid != other
	})
	return pid
}

// AwaitNoGuard waits until the guard has exited.
func (r *Rig) AwaitNoGuard() {
	r.TB.Helper()
	Eventually(r.TB, "the guard to exit", func() bool { return r.GuardPID() == 0 })
}
