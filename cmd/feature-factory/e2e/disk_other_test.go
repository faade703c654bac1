//go:build !linux

package e2e

// Only Linux lets one process lower the limits of another.
const canFillDisk = false

func (r *rig) mountDisk() {}

func (r *rig) fillDisk(*service) (free func()) {
	r.tb.Skip("filling the disk needs Linux")
	return nil
}

func (*rig) mountResizableDisk() {}

func (*rig) crampDisk() (free func()) { return nil }
