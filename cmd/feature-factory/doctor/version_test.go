package doctor

import (
	"strings"
	"testing"
)

func TestWhichPrimeIsTooOld(t *testing.T) {
	t.Parallel()
	says := map[Status]string{Fail: "too old", Warn: "undercounts"}
	for printed, want := range map[string]Status{
		"0.8.0": Fail, "0.9.12": Fail, "0.10": Fail, "prime-agent 0.10.0": Fail, "no version": Fail,
		"0.10.1": Warn, "0.10.3": Warn,
		"0.10.4": OK, "prime-agent v0.10.5 (abc)": OK, "0.10.12": OK, "0.11.0": OK, "1.0": OK,
	} {
		got := judgePrime(topic{}, "prime-agent", printed)[0]
		upgrades := strings.Contains(got.Fix, "0.10.4 or newer")
		if got.Status != want || !strings.Contains(got.Detail, says[want]) || upgrades != (want != OK) {
			t.Errorf("%q: got %+v, want %s", printed, got, want)
		}
	}
}
