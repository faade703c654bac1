package web

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	"feature-factory/prime/util/sleep"
)

// Open shows the first page in the user's browser, if this session has one, and
// returns once the browser has had time to read the link or ctx is done.
//
// Every user of a machine can read its command lines, so the link travels in a private file.
func (s *Server) Open(ctx context.Context) error {
	program := opener()
	if program == "" {
		return nil
	}
	dir, err := os.MkdirTemp("", "feature-factory-web-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	file := filepath.Join(dir, "open.html")
	if err := os.WriteFile(file, []byte(forwardTo(s.Link())), 0o600); err != nil {
		return err
	}
	cmd := exec.Command(program, file)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // Ctrl-C is not meant for the browser.
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("open a browser: %w", err)
	}
	go cmd.Wait()                   //nolint:errcheck // It may be the browser itself, whose end is no concern of ours.
	_ = sleep.For(ctx, time.Minute) // Nothing says when the browser has read the file.
	return nil
}

// opener returns the program that opens a page, or "" if there is no screen to show it on.
func opener() string {
	switch {
	case os.Getenv("BROWSER") != "":
		return os.Getenv("BROWSER")
	case os.Getenv("SSH_CONNECTION") != "":
		return ""
	case runtime.GOOS == "darwin":
		return "open"
	case os.Getenv("DISPLAY")+os.Getenv("WAYLAND_DISPLAY") != "":
		return "xdg-open"
	default:
		return ""
	}
}
