package resident

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func TestTrimGivesPagesBackAndTheProgramGoesOn(t *testing.T) {
	mapped := func() int {
		status, err := os.ReadFile("/proc/self/status")
		if err != nil {
			t.Skip(err)
		}
		fields := strings.Fields(string(status))
		kB, err := strconv.Atoi(fields[slices.Index(fields, "RssFile:")+1])
		if err != nil {
			t.Fatal(err)
		}
		return kB
	}
	before := mapped()
	if Trim(); mapped() >= before {
		t.Errorf("%d kB of files were mapped, and %d are", before, mapped())
	}
}
