//go:build bench

package e2e

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// TestBench measures the real binary against the real repowire and a Prime that
// answers at once, and prints a Markdown table. A missed target does not fail it.
func TestBench(t *testing.T) {
	var rows []string
	for _, part := range []struct {
		name    string
		measure func(*bench)
	}{
		{"ask", (*bench).askToPrompt},
		{"launch", (*bench).launch},
		{"status", (*bench).statusRoundTrip},
		{"notify", (*bench).changeToNotify},
		{"end", (*bench).endToAck},
		{"idle", (*bench).idle},
		{"active", (*bench).active},
		{"thousand", (*bench).thousand},
		{"flood", (*bench).flood},
		{"history", (*bench).history},
		{"session", (*bench).largeSession},
		{"churn", (*bench).churn},
		{"commands", (*bench).commands},
		{"reading", (*bench).reading},
		{"doors", (*bench).doors},
		{"page", (*bench).page},
		{"revise", (*bench).revisions},
		{"news", (*bench).news},
		{"quiet", (*bench).quiet},
		{"backlog", (*bench).backlog},
		{"morning", (*bench).morning},
		{"past", (*bench).past},
	} {
		t.Run(part.name, func(t *testing.T) { part.measure(&bench{t: t, rows: &rows}) })
	}
	fmt.Printf("\n%s/%s, %d cores, %s\n\n| What | Figure | Baseline | Target | Met |\n|---|---|---|---|---|\n%s\n\n",
		runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version(), strings.Join(rows, "\n"))
}

// row adds a line to the table. With no target, met is not shown.
func (b *bench) row(what, figure, baseline, target string, met bool) {
	passed := map[bool]string{true: "yes", false: "**no**"}[met]
	if target == "" {
		passed = ""
	}
	*b.rows = append(*b.rows, "| "+strings.Join([]string{what, figure, baseline, target, passed}, " | ")+" |")
}

type samples []time.Duration

func sample(n int, do func()) (s samples) {
	for range n {
		s = append(s, timed(do))
	}
	return s
}

func timed(do func()) time.Duration {
	began := time.Now()
	do()
	return time.Since(began)
}

func (s samples) median() time.Duration { return s.rank(0.5) }
func (s samples) p99() time.Duration    { return s.rank(0.99) }

func (s samples) rank(share float64) time.Duration {
	return slices.Sorted(slices.Values(s))[int(math.Ceil(share*float64(len(s))))-1]
}

func (s samples) String() string {
	if len(s) < 100 {
		return fmt.Sprintf("%s (median of %d)", ms(s.median()), len(s))
	}
	return fmt.Sprintf("%s, p99 %s (of %d)", ms(s.median()), ms(s.p99()), len(s))
}

func ms(d time.Duration) string {
	value := float64(d) / float64(time.Millisecond)
	return fmt.Sprintf("%.*f ms", map[bool]int{true: 2, false: 0}[value < 20], value)
}

// nodeStart is the floor under the reference launcher.
func (b *bench) nodeStart() (time.Duration, string) {
	if _, err := exec.LookPath("node"); err != nil {
		return 88 * time.Millisecond, "bare Node start, recorded"
	}
	return sample(15, func() { must(b.t, exec.Command("node", "-e", "").Run()) }).median(), "bare Node start"
}

// factoryPoll is the CPU time of one `factory status` on a run that is under way.
func (b *bench) factoryPoll(id, sandbox string) (time.Duration, string) {
	cli := os.Getenv("FACTORY_CLI")
	if cli == "" {
		return 121 * time.Millisecond, "`factory status`, recorded"
	}
	var cpu samples
	for range 9 {
		cmd := exec.Command("node", cli, "status", id, "--json", "--repo", sandbox)
		cmd.Env = b.env
		must(b.t, cmd.Run())
		cpu = append(cpu, cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime())
	}
	return cpu.median(), "`factory status`"
}

// A footprint is what a process holds, and the CPU time that it has used.
type footprint struct {
	mib, peak   float64
	own         float64 // of mib, what is not the binary's pages, which all its processes share
	descriptors int
	cpu         time.Duration
}

func (f footprint) String() string { return fmt.Sprintf("%.1f MiB (%.1f its own)", f.mib, f.own) }

func (b *bench) footprint() footprint { return b.footprintOf(b.service.Process.Pid) }

func (b *bench) footprintOf(pid int) (f footprint) {
	dir := fmt.Sprint("/proc/", pid)
	status, err := os.ReadFile(dir + "/status")
	if err != nil {
		b.t.Skipf("memory and CPU time are read from /proc: %v", err)
	}
	number := func(text string) float64 {
		n, err := strconv.ParseFloat(text, 64)
		must(b.t, err)
		return n
	}
	fields := strings.Fields(string(status))
	f.mib = number(fields[slices.Index(fields, "VmRSS:")+1]) / 1024
	f.own = number(fields[slices.Index(fields, "RssAnon:")+1]) / 1024
	f.peak = number(fields[slices.Index(fields, "VmHWM:")+1]) / 1024
	open, err := os.ReadDir(dir + "/fd")
	must(b.t, err)
	f.descriptors = len(open)
	stat, err := os.ReadFile(dir + "/stat")
	must(b.t, err)
	fields = strings.Fields(string(stat)) // user and system time are the 14th and 15th, in hundredths of a second
	f.cpu = time.Duration(number(fields[13])+number(fields[14])) * 10 * time.Millisecond
	return f
}

// share returns the part of one core that the service uses while do runs.
func (b *bench) share(do func()) float64 { return b.shareOf(b.service.Process.Pid, do) }

func (b *bench) shareOf(pid int, do func()) float64 {
	before := b.footprintOf(pid)
	took := timed(do)
	return float64(b.footprintOf(pid).cpu-before.cpu) / float64(took)
}

func percent(share float64) string { return fmt.Sprintf("%.2f%% of a core", 100*share) }
