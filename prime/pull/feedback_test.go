package pull

import "testing"

// A request is heeded however politely it is wrapped, and courtesies add up to none.
func FuzzIsCourtesy(f *testing.F) {
	f.Add("LGTM, thanks! :tada:", "+1 \xff")
	f.Add("looks good to me", "but a")
	f.Fuzz(func(t *testing.T, before, after string) {
		if body := before + " rename\n" + after; isCourtesy(body) {
			t.Errorf("%q asks for something", body)
		}
		if got, want := isCourtesy(before+"\n"+after), isCourtesy(before) && isCourtesy(after); got != want {
			t.Errorf("%q with %q is a courtesy: %t", before, after, got)
		}
	})
}
