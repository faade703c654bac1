package doctor

import "testing"

func TestWhichPrimeIsTooOld(t *testing.T) {
	t.Parallel()
	for printed, want := range map[string]bool{
		"0.8.0": true, "0.9.12": true, "0.10": true, "prime-agent 0.10.0": true, "no version": true,
		"0.10.1": false, "prime-agent v0.10.5 (abc)": false, "0.10.12": false, "0.11.0": false, "1.0": false,
	} {
		if got := parseVersion(printed).before(minPrime); got != want {
			t.Errorf("%q is too old: %v, want %v", printed, got, want)
		}
	}
}
