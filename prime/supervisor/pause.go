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

// frozenFile is there for as long as the pause is for a journal that is behind.
func (s *Supervisor) frozenFile() string { return filepath.Join(s.cfg.StateDir, "frozen") }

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
	for _, path := range []string{s.pauseFile(), s.frozenFile()} {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("end the pause: %w", err)
		}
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
	frozen := s.distrusted || exists(s.frozenFile())
	if frozen {
		paused = lostReason
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if paused != s.paused {
		s.paused, s.frozen = paused, frozen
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
		day, relief := limits.Day, limits.Day.Relief()
		cause := refusal.New("all runs together have cost $%.2f in the last 24 hours, and the daily cap is $%.2f", day.Spent().Cost, day.Cap)
		if relief.Cap == 0 {
			cause = refusal.New("all runs together have used %d tokens that have no price in the last 24 hours, and the daily cap is %d",
				day.Spent().Unpriced, day.TokenCap)
		}
		return cause.Then("Raise %s in the configuration, or queue the work with `feature-factory run`.", relief.Setting())
	}
	return nil
}
