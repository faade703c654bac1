package report

import "testing"

func TestACursorThatIsFarAheadIsStored(t *testing.T) {
	t.Parallel()
	var l ledger
	l.advance(maxUnstored - 1)
	if l.changed {
		t.Error("a short move is to be stored")
	}
	l.advance(maxUnstored)
	if !l.changed {
		t.Error("a long move is not to be stored, so a start after a crash would read every ending again")
	}
}
