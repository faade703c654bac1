package rig

import (
	"errors"
	"flag"
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"
)

// CanFillDisk says whether [Rig.FillDisk] works on this system.
const CanFillDisk = true

var diskRunsOutOf = flag.String("disk", "", "keep the state on a tmpfs, and fill it with `blocks` or inodes; needs root")

// The service starts no run on a small disk, and filling a large one would take that
// much memory. So the tmpfs is made small just before it is filled.
const (
	roomy   = "size=2g"
	cramped = "size=64m"
)

// mountDiskIfAsked gives the state a file system of its own, if -disk asks for one.
func (r *Rig) mountDiskIfAsked() {
	r.TB.Helper()
	if *diskRunsOutOf != "" {
		Must(r.TB, r.mount(roomy+",nr_inodes=4000"))
	}
}

// MountDisk gives the state a file system of its own for [Rig.CrampDisk], if this user may mount one.
func (r *Rig) MountDisk() {
	r.TB.Helper()
	if *diskRunsOutOf != "" {
		return // It has one already.
	}
	if err := r.mount(roomy); err != nil {
		r.TB.Logf("the state has no file system of its own: %v", err)
	}
}

func (r *Rig) mount(options string) error {
	state := r.Paths.State
	Must(r.TB, os.MkdirAll(state, 0o700))
	if err := unix.Mount("tmpfs", state, "tmpfs", 0, options+",mode=0700"); err != nil {
		return err
	}
	r.TB.Cleanup(func() {
		r.End()
		Must(r.TB, unix.Unmount(state, unix.MNT_DETACH))
	})
	return nil
}

func (r *Rig) resize(size string) error {
	return unix.Mount("", r.Paths.State, "", unix.MS_REMOUNT, size)
}

// CrampDisk leaves the state too little room for a new run, but enough to write in.
// It returns nil if the state has no file system of its own.
func (r *Rig) CrampDisk() (free func()) {
	if r.resize(cramped) != nil {
		return nil
	}
	return func() { Must(r.TB, r.resize(roomy)) }
}

// FillDisk leaves r.Service no room to write in until free is called. Without -disk it
// limits the service's files to no bytes, which has the same effect and needs no root.
func (r *Rig) FillDisk() (free func()) {
	r.TB.Helper()
	if *diskRunsOutOf != "" {
		return r.fillTmpfs()
	}
	service := r.Service.Process.Pid
	var before unix.Rlimit
	Must(r.TB, unix.Getrlimit(unix.RLIMIT_FSIZE, &before))
	Must(r.TB, unix.Prlimit(service, unix.RLIMIT_FSIZE, &unix.Rlimit{Max: before.Max}, nil))
	return func() {
		// A guard that the service has started meanwhile has inherited the limit.
		for _, pid := range []int{service, r.GuardPID()} {
			_ = unix.Prlimit(pid, unix.RLIMIT_FSIZE, &before, nil) // It may have exited.
		}
	}
}

func (r *Rig) fillTmpfs() (free func()) {
	r.TB.Helper()
	Must(r.TB, r.resize(cramped))
	var content []byte
	if *diskRunsOutOf == "blocks" {
		content = make([]byte, 1<<20)
	}
	dir := filepath.Join(r.Paths.State, "filler")
	err := os.Mkdir(dir, 0o700)
	for i := 0; err == nil; i++ {
		err = os.WriteFile(filepath.Join(dir, strconv.Itoa(i)), content, 0o600)
	}
	if !errors.Is(err, unix.ENOSPC) {
		r.TB.Fatal(err)
	}
	return func() {
		Must(r.TB, r.resize(roomy))
		Must(r.TB, os.RemoveAll(dir))
	}
}
