package service

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"

	"feature-factory/cmd/feature-factory/config"
	"feature-factory/cmd/feature-factory/control"
)

// Detach starts binary as a service that has no manager and outlives this
// process. It then watches the service, as a [control.Client.Start] may, and returns why it failed
// to come up. A service that finds another running exits with 0, so several may be started at once.
func Detach(binary string, paths config.Paths, env []string) error {
	log, err := os.OpenFile(paths.Log(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	written := tail(paths.Log())
	cmd := exec.Command(binary, "serve", "--configured")
	cmd.Dir = paths.State
	cmd.Env = env
	cmd.Stdout = log
	cmd.Stderr = log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("start the service: %w", err)
	}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }() // Waiting also keeps a long-lived client free of zombies.
	select {
	case err := <-ended:
		if err == nil {
			return nil
		}
		return failure(fmt.Sprintf("ended as it started (%v)", err), written())
	case <-time.After(control.Patience):
		return failure(noAnswer, written())
	}
}
