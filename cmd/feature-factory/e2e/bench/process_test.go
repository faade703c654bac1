//go:build bench

package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"feature-factory/cmd/feature-factory/e2e/rig"
)

// A footprint is what a process holds, and the CPU time that it has used.
type footprint struct {
	mib         float64 // its own memory: all that is resident, less the pages of files such as the executable
	peak        float64 // the most that mib has been
	descriptors int
	cpu         time.Duration
}

func (f footprint) String() string { return fmt.Sprintf("%.1f MiB", f.mib) }

func (b *bench) footprint() footprint { return b.footprintOf(b.Service.Process.Pid) }

func (b *bench) footprintOf(pid int) footprint {
	if runtime.GOOS != "linux" {
		b.t.Skip("memory and CPU time are read from Linux's /proc")
	}
	dir := fmt.Sprint("/proc/", pid)
	words := func(file string) []string {
		text, err := os.ReadFile(filepath.Join(dir, file))
		rig.Must(b.t, err)
		return strings.Fields(string(text))
	}
	number := func(text string) float64 {
		n, err := strconv.ParseFloat(text, 64)
		rig.Must(b.t, err)
		return n
	}
	status := words("status")
	mib := func(name string) float64 { return number(status[slices.Index(status, name+":")+1]) / 1024 }
	open, err := os.ReadDir(filepath.Join(dir, "fd"))
	rig.Must(b.t, err)
	// User and system time are the 14th and 15th fields, in hundredths of a second.
	stat := words("stat")
	cpu := time.Duration(number(stat[13])+number(stat[14])) * 10 * time.Millisecond

	// Linux keeps a peak only of the whole resident set. The executable's pages are
	// mapped early and stay, so their present size is taken off it.
	mapped := mib("VmRSS") - mib("RssAnon")
	return footprint{mib: mib("RssAnon"), peak: mib("VmHWM") - mapped, descriptors: len(open), cpu: cpu}
}

// share returns the part of one core that the service uses while do runs.
func (b *bench) share(do func()) float64 { return b.shareOf(b.Service.Process.Pid, do) }

func (b *bench) shareOf(pid int, do func()) float64 {
	before := b.footprintOf(pid)
	took := timed(do)
	return float64(b.footprintOf(pid).cpu-before.cpu) / float64(took)
}

func percent(share float64) string { return fmt.Sprintf("%.2f%% of a core", 100*share) }
