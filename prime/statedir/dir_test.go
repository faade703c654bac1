package statedir

import (
	"testing"

	"feature-factory/prime/run"
)

func TestARunThatWasReopenedBeforeAnUpgradeKeepsItsSocket(t *testing.T) {
	r := run.Run{
		Common: run.Common{ID: "ff-00000001"},
		Kind:   run.Feature{Driver: run.Driver{Link: run.Linked, Session: run.Session{Count: 3}}},
	}
	if got := (Dir{Sockets: "/sockets"}).Socket(r); got != "/sockets/ff-00000001.sock" {
		t.Errorf("its socket is %s", got)
	}
}
