package shown

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"feature-factory/prime/redact"
)

const password = "hunter22"

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newWriter(t testing.TB) *Writer {
	secrets := redact.Of(password, "never-printed-42")
	return &Writer{
		Store:     Store(t.TempDir()),
		Record:    Record{}.Opened(ChecksOf(secrets.Needed())),
		SecretsIn: func(string) redact.Secrets { return secrets },
	}
}

// session writes a session file with these messages.
func session(t testing.TB, texts ...string) string {
	var data []byte
	for _, text := range texts {
		const message = `{"type":"message","message":{"role":"toolResult","content":[{"type":"text","text":%q}]}}`
		data = fmt.Appendf(data, message+"\n", text)
	}
	path := filepath.Join(t.TempDir(), "session.jsonl")
	must(t, os.WriteFile(path, data, 0o600))
	return path
}

func TestOnlyWhatWasStoredIsShown(t *testing.T) {
	w := newWriter(t)
	const header = "diff --git a/a b/a\n"
	must(t, w.AddTranscript(t.Context(), session(t, "all is well", "it is "+password, "a later message"), 2))
	w.AddDocument("Log in with " + password)
	w.AddPatch(header + "@@ -0,0 +1 @@\n+" + password + "\n")
	must(t, w.SaveWork())

	later := redact.Secrets(nil).WithMemory(w.Store.Memory())
	for _, c := range [][2]string{
		{later.Hide("all is well"), "all is well"},
		{later.Hide("it is " + password), "it is [redacted]"},
		{later.Hide("a later message"), redact.Withheld},
		{later.Hide("Log in with " + password), "Log in with [redacted]"},
		{later.HidePatch(header + "@@ -0,0 +1 @@\n+" + password + "\n"), header + "@@ -0,0 +1 @@\n+[redacted]\n"},
		{later.HidePatch(header + "@@ -0,0 +1 @@\n+edited " + password + "\n"), header + redact.Withheld + "\n"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func TestOnlyAnExposedValueStaysNeeded(t *testing.T) {
	for name, c := range map[string]struct {
		message string
		want    []Check
	}{
		"nowhere":             {"all is well", nil},
		"past what is shown":  {strings.Repeat("word ", 2000) + password, ChecksOf([]string{password})},
		"across two readings": {strings.Repeat(" ", 1<<20-88) + password, ChecksOf([]string{password})},
	} {
		w := newWriter(t)
		must(t, w.AddTranscript(t.Context(), session(t, c.message), math.MaxInt))
		if closed := w.Record.Closed(); !slices.Equal(closed.Needs(), c.want) || closed.PatchNeeds() != nil {
			t.Errorf("%s: %+v", name, closed)
		}
	}
}

func TestAFileThatIsCutAnywhereLeaksNothing(t *testing.T) {
	w := newWriter(t)
	text := `say "` + password + `" = "`
	path := session(t, text)
	must(t, w.AddTranscript(t.Context(), path, math.MaxInt))
	whole, err := os.ReadFile(w.Store.transcriptFile())
	must(t, err)
	for size := range whole {
		must(t, os.WriteFile(w.Store.transcriptFile(), whole[:size], 0o600))
		if shown, ok := w.Store.Memory()(text); ok && shown != `say "[redacted]" = "` {
			t.Fatalf("with %d bytes it shows %q", size, shown)
		}
		w.Record.Offset = 0
		must(t, w.AddTranscript(t.Context(), path, math.MaxInt))
		if _, ok := w.Store.Memory()(text); !ok {
			t.Fatalf("after %d bytes it cannot be stored again", size)
		}
	}
}

func TestADamagedRecordVouchesForNothing(t *testing.T) {
	store := Store(t.TempDir())
	must(t, os.WriteFile(store.RecordFile(), nil, 0o600))
	if record, found := store.Record(); !found || !Lacks(redact.Of(password), record.Needs()) {
		t.Errorf("got %+v", record)
	}
}

func TestAChecksumCannotConfirmAGuess(t *testing.T) {
	stored := checksumOf("pw123456")
	fitting := 0
	for guess := range 1_000_000 {
		if checksumOf(fmt.Sprintf("pw%06d", guess)) == stored {
			fitting++
		}
	}
	if fitting < 5 {
		t.Errorf("%d guesses fit, want about 15", fitting)
	}
}

func BenchmarkStoreATranscriptOf200MB(b *testing.B) {
	texts := make([]string, 20_000)
	for i := range texts {
		texts[i] = fmt.Sprint(i, strings.Repeat(" ok shop/orders 0.31s\n", 440))
	}
	path := session(b, texts...)
	for b.Loop() {
		must(b, newWriter(b).AddTranscript(b.Context(), path, math.MaxInt))
	}
}
