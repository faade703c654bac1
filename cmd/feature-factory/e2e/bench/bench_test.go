//go:build bench

package bench

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"feature-factory/cmd/feature-factory/e2e/rig"
)

// TestBench measures the real binary against the real repowire and a Prime that
// answers at once, and prints a Markdown table. It then fails if a target was missed.
func TestBench(t *testing.T) {
	var rows []row
	for _, part := range []struct {
		name    string
		measure func(*bench)
	}{
		{"ask", (*bench).askToPrompt},
		{"confine", (*bench).confining},
		{"warden", (*bench).wardens},
		{"checkout", (*bench).checkout},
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
		{"label", (*bench).labelToReaction},
		{"polling", (*bench).quietIssues},
		{"edits", (*bench).edits},
		{"batch", (*bench).labelledBatch},
		{"backlog", (*bench).backlog},
		{"morning", (*bench).morning},
		{"past", (*bench).past},
		{"stats", (*bench).stats},
		{"night", (*bench).night},
		{"fourfold", (*bench).fourfold},
		{"remote", (*bench).remote},
		{"fifty", (*bench).fifty},
	} {
		t.Run(part.name, func(t *testing.T) { part.measure(&bench{t: t, rows: &rows}) })
	}
	fmt.Printf("\n%s/%s, %d cores, %s\n\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version())
	fmt.Println("| What | Figure | Baseline | Target | Met |\n|---|---|---|---|---|")
	for _, r := range rows {
		fmt.Println(r)
	}
	fmt.Println()
	for _, r := range rows {
		if r.missed() {
			t.Errorf("missed: %s: %s, where the target is %s", r.what, r.figure, r.target)
		}
	}
}

// A row is one line of the table.
type row struct {
	what, figure string
	baseline     string // what the figure is compared with, if anything
	target       string
	met          bool // It is shown only beside a target.
}

func (r row) missed() bool { return r.target != "" && !r.met }

func (r row) String() string {
	var met string
	switch {
	case r.missed():
		met = "**no**"
	case r.target != "":
		met = "yes"
	}
	return "| " + strings.Join([]string{r.what, r.figure, r.baseline, r.target, met}, " | ") + " |"
}

func (b *bench) report(r row) { *b.rows = append(*b.rows, r) }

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
	if value < 20 {
		return fmt.Sprintf("%.2f ms", value)
	}
	return fmt.Sprintf("%.0f ms", value)
}

// nodeStart returns the least time that the feature skill's own launcher can take, and where that figure is from.
func (b *bench) nodeStart() (took time.Duration, source string) {
	if _, err := exec.LookPath("node"); err != nil {
		return 88 * time.Millisecond, "bare Node start, recorded"
	}
	return sample(15, func() { rig.Must(b.t, exec.Command("node", "-e", "").Run()) }).median(), "bare Node start"
}

// skillPoll returns the CPU time of one `factory status` on a run that is under way, and where that figure is from.
func (b *bench) skillPoll(id, sandbox string) (took time.Duration, source string) {
	cli := os.Getenv("FACTORY_CLI")
	if cli == "" {
		return 121 * time.Millisecond, "`factory status`, recorded"
	}
	var cpu samples
	for range 9 {
		cmd := exec.Command("node", cli, "status", id, "--json", "--repo", sandbox)
		cmd.Env = b.Env
		rig.Must(b.t, cmd.Run())
		cpu = append(cpu, cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime())
	}
	return cpu.median(), "`factory status`"
}
