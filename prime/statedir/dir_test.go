package statedir

import (
	"testing"

	"feature-factory/prime/run"
)

func TestARunThatWasReopenedBeforeAnUpgradeKeepsItsSocket(t *testing.T) {
	r := run.Run{ID: "ff-00000001", Session: run.Session{Link: run.Linked, Count: 3}}
	if got := (Dir{Sockets: "/sockets"}).Socket(r); got != "/sockets/ff-00000001.sock" {
		t.Errorf("its socket is %s", got)
	}
}
