//go:build !linux

package rig

// CanFillDisk is false, because only Linux lets one process lower the limits of another.
const CanFillDisk = false

func (*Rig) mountDiskIfAsked() {}

// MountDisk does nothing on this system.
func (*Rig) MountDisk() {}

// CrampDisk returns nil, since the state has no file system of its own.
func (*Rig) CrampDisk() (free func()) { return nil }

// FillDisk skips the test.
func (r *Rig) FillDisk() (free func()) {
	r.TB.Skip("filling the disk needs Linux")
	return nil
}
