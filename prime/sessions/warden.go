package sessions

import (
	"fmt"
	"os/exec"

	"feature-factory/prime/run"
	"feature-factory/prime/warden"
)

func (c *Controller) wardenFolder(r *run.Run) warden.Folder {
	return warden.Folder(c.cfg.Dir.Warden(r.ID))
}

// publishPermit tells the run's warden what may be published, if that has changed.
func (c *Controller) publishPermit(r run.Run) error {
	permit := r.Permit()
	if permit == c.permit {
		return nil
	}
	if err := c.wardenFolder(&r).WritePermit(permit); err != nil {
		return fmt.Errorf("tell the warden what may be published: %w", err)
	}
	c.permit = permit
	return nil
}

// readRefusals returns what the run has been refused. It chose the names in them, so they may hold its secrets.
func (c *Controller) readRefusals(r *run.Run) []run.Refusal {
	refusals := c.wardenFolder(r).Refusals()
	known := r.Confinement.Refusals
	if len(refusals) <= len(known) {
		return known
	}
	for i, refused := range refusals {
		refusals[i] = run.Refusal{What: c.quote(refused.What), Setting: c.quote(refused.Setting)}
	}
	return refusals
}

// confineWatcher confines the git that reads the head of the run's branch, as the run is confined now.
func (c *Controller) confineWatcher(r *run.Run) {
	c.watcher.Branch.Confine = func(cmd *exec.Cmd) error { return c.cfg.Dir.Inspection(*r).Wrap(cmd) }
}
