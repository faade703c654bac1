package confine_test

import (
	"os/exec"
	"testing"

	"feature-factory/prime/confine"
)

func TestItCannotForkPastItsLimit(t *testing.T) {
	onMachine(t, func(m *machine) {
		const limit = 16
		m.policy.Limits = confine.Limits{Processes: limit}
		if m.policy.Limits.InForce().Processes == 0 {
			lack(m.t, "a limit on processes")
		}
		for range limit { // The account's other processes do not count.
			m.startDecoy()
		}
		m.allows("for i in $(seq 4); do sleep 60 & done")

		const script = "for i in $(seq 32); do sleep 60 & done"
		m.denies(script)
		m.denies("prlimit --nproc=100 true")
		m.policy.Limits.Processes = 100
		m.allows(script)
	})
}

func TestItIsTheFirstToGoWhenMemoryRunsOut(t *testing.T) {
	onMachine(t, func(m *machine) {
		if _, err := exec.LookPath("choom"); err != nil {
			lack(m.t, "choom")
		}
		m.policy.Limits = confine.DefaultLimits()
		m.allows("grep -x 1000 /proc/self/oom_score_adj")
	})
}
