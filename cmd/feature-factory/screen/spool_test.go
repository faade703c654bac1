package screen

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"
)

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func TestLogCountsWhatAStalledReaderMissed(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		var got strings.Builder
		reading := make(chan struct{})
		log, flush := Logger(writerFunc(func(p []byte) (int, error) {
			<-reading
			return got.Write(p)
		}))
		log.Info("stuck")
		synctest.Wait()
		for i := range spoolLines + 7 {
			log.Info(fmt.Sprint("line-", i))
		}
		close(reading)
		flush()
		lines := strings.Split(strings.TrimSpace(got.String()), "\n")
		n := len(lines)
		lastKept := fmt.Sprint("line-", spoolLines-1)
		if n != spoolLines+2 || !strings.HasSuffix(lines[n-2], lastKept) || !strings.Contains(lines[n-1], "dropped 7 lines") {
			t.Errorf("%d lines, ending %q", n, lines[n-2:])
		}
	})
}

func TestLogCountsFailedWrites(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) { // On the real clock, a busy machine could outlast flush's limit.
		var got strings.Builder
		log, flush := Logger(writerFunc(func(p []byte) (int, error) {
			if strings.Contains(string(p), "lost") {
				return 0, io.ErrShortWrite
			}
			return got.Write(p)
		}))
		for _, message := range []string{"lost", "lost", "kept"} {
			log.Info(message)
		}
		flush()
		if text := got.String(); !strings.Contains(text, "kept") || !strings.Contains(text, "dropped 2 lines") {
			t.Errorf("got %q", text)
		}
	})
}

func TestFlushGivesUpOnAStalledReader(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		r, w := io.Pipe()
		log, flush := Logger(w)
		log.Info("last words")
		flush() // synctest fails the test if this waits for ever.
		if err := r.Close(); err != nil {
			t.Error(err)
		}
	})
}
