package supervisor

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
)

// A pause is a file, so that it can be set with no service. One that had to be started
// for it would first launch the backlog.

func (s *Supervisor) pauseFile() string { return filepath.Join(s.cfg.StateDir, "paused") }

// Pause starts nothing new until [Supervisor.Unpause].
func (s *Supervisor) Pause(by run.Party, reason string) error {
	s.admission.Lock()
	defer s.admission.Unlock()
	err := os.WriteFile(s.pauseFile(), []byte(run.Attribute(by, reason)), 0o600)
	if s.readPause(); s.limits().Paused == "" { // on a full disk, an empty file is enough
		return fmt.Errorf("pause the queue: %w", err)
	}
	return nil
}

// Unpause lets the queue start new runs again.
func (s *Supervisor) Unpause() error {
	s.admission.Lock()
	defer s.admission.Unlock()
	if err := os.Remove(s.pauseFile()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("end the pause: %w", err)
	}
	s.schedule()
	return nil
}

// readPause takes up the pause as it is on disk. The caller holds s.admission.
func (s *Supervisor) readPause() {
	var paused string
	if data, err := os.ReadFile(s.pauseFile()); !errors.Is(err, fs.ErrNotExist) {
		paused = cmp.Or(string(data), "by someone")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if paused != s.paused {
		s.paused = paused
		s.changed.fire()
	}
}

// checkMoving refuses a launch that skips the queue while the queue may start nothing. The caller holds s.admission.
func (s *Supervisor) checkMoving() error {
	s.readPause()
	switch limits := s.limits(); {
	case limits.Paused != "":
		return refusal.New("the factory has been paused %s", limits.Paused).Then("To end that: feature-factory resume all")
	case limits.Day.Reached:
		return refusal.New("all runs together have cost $%.2f in the last 24 hours, and the daily cap is $%.2f", limits.Day.Spent(), limits.Day.Cap).
			Then("Raise max_daily_cost in the configuration, or queue the work with `feature-factory run`.")
	}
	return nil
}
