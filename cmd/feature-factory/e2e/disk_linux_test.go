package e2e

import (
	"errors"
	"flag"
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"
)

const canFillDisk = true

var diskRunsOutOf = flag.String("disk", "", "keep the state on a tmpfs, and fill it with `blocks` or inodes; needs root")

// The service starts no run on a small disk, and filling a large one would take that
// much memory. So the tmpfs is made small just before it is filled.
const roomy, cramped = "size=2g", "size=64m"

// mountDisk gives the state a file system of its own, if -disk asks for one.
func (r *rig) mountDisk() {
	r.tb.Helper()
	if *diskRunsOutOf == "" {
		return
	}
	must(r.tb, os.MkdirAll(r.paths.State, 0o700))
	must(r.tb, unix.Mount("tmpfs", r.paths.State, "tmpfs", 0, roomy+",nr_inodes=4000,mode=0700"))
	r.tb.Cleanup(func() {
		r.end()
		must(r.tb, unix.Unmount(r.paths.State, unix.MNT_DETACH))
	})
}

// fillDisk leaves no room for the state until free is called. Without -disk, a limit
// of no bytes on the size of the service's files stands in, which needs no root.
func (r *rig) fillDisk(s *service) (free func()) {
	r.tb.Helper()
	if *diskRunsOutOf != "" {
		return r.fillTmpfs()
	}
	var before unix.Rlimit
	must(r.tb, unix.Getrlimit(unix.RLIMIT_FSIZE, &before))
	must(r.tb, unix.Prlimit(s.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Max: before.Max}, nil))
	return func() {
		// A guard that the service has started meanwhile has inherited the limit.
		for _, pid := range []int{s.Process.Pid, r.guardPID()} {
			_ = unix.Prlimit(pid, unix.RLIMIT_FSIZE, &before, nil) // it may have exited
		}
	}
}

func (r *rig) fillTmpfs() (free func()) {
	r.tb.Helper()
	resize := func(size string) { must(r.tb, unix.Mount("", r.paths.State, "", unix.MS_REMOUNT, size)) }
	resize(cramped)
	dir := filepath.Join(r.paths.State, "filler")
	err := os.Mkdir(dir, 0o700)
	content := map[string][]byte{"blocks": make([]byte, 1<<20), "inodes": nil}[*diskRunsOutOf]
	for i := 0; err == nil; i++ {
		err = os.WriteFile(filepath.Join(dir, strconv.Itoa(i)), content, 0o600)
	}
	if !errors.Is(err, unix.ENOSPC) {
		r.tb.Fatal(err)
	}
	return func() {
		resize(roomy)
		must(r.tb, os.RemoveAll(dir))
	}
}

// mountResizableDisk gives the state a file system of its own, if this user may mount one.
func (r *rig) mountResizableDisk() {
	r.tb.Helper()
	must(r.tb, os.MkdirAll(r.paths.State, 0o700))
	if *diskRunsOutOf != "" || unix.Mount("tmpfs", r.paths.State, "tmpfs", 0, roomy+",mode=0700") != nil {
		return
	}
	r.tb.Cleanup(func() {
		r.end()
		must(r.tb, unix.Unmount(r.paths.State, unix.MNT_DETACH))
	})
}

// crampDisk leaves the state too little room for a new run, but enough to write in.
// It returns nil if the state has no file system of its own.
func (r *rig) crampDisk() (free func()) {
	r.tb.Helper()
	if unix.Mount("", r.paths.State, "", unix.MS_REMOUNT, cramped) != nil {
		return nil
	}
	return func() { must(r.tb, unix.Mount("", r.paths.State, "", unix.MS_REMOUNT, roomy)) }
}
