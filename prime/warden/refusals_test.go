package warden

import (
	"fmt"
	"testing"
)

func TestManyHostsDoNotCrowdOutARefusedPush(t *testing.T) {
	t.Parallel()
	f := Folder(t.TempDir())
	f.NoteRefusal("to fetch example/lib", "confine.repos: [example/lib]")
	f.NoteRefusal("to read example/lib", "confine.repos: [example/lib]")
	for i := range 2 * maxRefusals {
		f.NoteRefusal(fmt.Sprintf("to reach host%d", i), fmt.Sprintf("confine.hosts: [host%d]", i))
	}
	f.NoteRefusal("to push to main", "")
	got := f.Refusals()
	if len(got) != maxRefusals+1 || got[1].What != "to reach host0" || got[maxRefusals].What != "to push to main" {
		t.Errorf("it has kept %+v", got)
	}
}
