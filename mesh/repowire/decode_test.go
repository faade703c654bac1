package repowire

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

// recorded returns frames that real daemons sent.
func recorded(tb testing.TB) [][]byte {
	tb.Helper()
	data, err := os.ReadFile("testdata/frames.jsonl")
	if err != nil {
		tb.Fatal(err)
	}
	return slices.Collect(bytes.Lines(data))
}

func TestRecordedFrames(t *testing.T) {
	t.Parallel()
	for _, frame := range recorded(t) {
		in, err := readFrame(bytes.NewReader(frame))
		m := in.message()
		if err != nil || m.From == "" || m.Text == "" || strings.Contains(m.Text, "↳") || (m.Kind == Ask) != (m.ID != "") {
			t.Errorf("%s read as %+v, %v", frame, m, err)
		}
	}
}

func TestFieldOfAnotherType(t *testing.T) {
	t.Parallel()
	in, err := readFrame(strings.NewReader(`{"attachments":"none","question":7,"type":"ask","text":"hello"}`))
	if err != nil || in.Text != "hello" {
		t.Fatalf("read %+v, %v", in, err)
	}
}

// endless repeats one byte.
type endless byte

func (e endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = byte(e)
	}
	return len(p), nil
}

func TestHugeFrames(t *testing.T) {
	t.Parallel()
	if testing.Short() {
		t.Skip("it decodes 72 MiB")
	}
	in, err := readFrame(io.MultiReader(
		strings.NewReader(`{"text":"`), io.LimitReader(endless('x'), 40<<20), strings.NewReader(`","correlation_id":"ask-1"}`)))
	if err != nil || len(in.Text) != maxText || in.ID != "ask-1" {
		t.Errorf("40 MiB of text read as %d bytes of ask %q, %v", len(in.Text), in.ID, err)
	}
	if _, err := readFrame(endless(' ')); !errors.Is(err, errTooLarge) {
		t.Errorf("an endless frame gave %v", err)
	}
}

// FuzzFrame checks that any bytes can be read, and that cutting a valid frame
// changes nothing but the ends of long strings.
func FuzzFrame(f *testing.F) {
	for _, frame := range recorded(f) {
		f.Add(frame, uint8(20))
	}
	f.Add([]byte(`{"text":"0123456789abcde\ud83d\ude00\\\"日本","type":"notify"}`), uint8(0))
	f.Add([]byte(`{"type":"notify","from_peer":"repowire:operator","text":"[ask #a moved to @b by c"}`), uint8(99))
	f.Fuzz(func(t *testing.T, frame []byte, extra uint8) {
		in, _ := readFrame(bytes.NewReader(frame))
		if id, _ := in.message().Withdrawn(); !utf8.ValidString(in.Text) || !strings.Contains(in.Text, id) {
			t.Fatalf("read text %q, withdrawing %q", in.Text, id)
		}
		var whole, short struct{ Text string }
		if json.Unmarshal(frame, &whole) != nil || !utf8.Valid(frame) {
			return
		}
		limit := 16 + int(extra)
		kept, err := shorten(bufio.NewReader(bytes.NewReader(frame)), limit)
		if err := errors.Join(err, json.Unmarshal(kept, &short)); err != nil {
			t.Fatalf("cut to %s: %v", kept, err)
		}
		stem := strings.TrimSuffix(short.Text, "\ufffd") // The cut may have left half a surrogate pair.
		if !strings.HasPrefix(whole.Text, stem) || len(short.Text) < min(limit, len(whole.Text)) {
			t.Fatalf("%q cut to %q at %d", whole.Text, short.Text, limit)
		}
	})
}
