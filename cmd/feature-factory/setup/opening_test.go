package setup

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestOpening(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("x", 9000)
	for name, c := range map[string]struct {
		spawn Spawn
		after time.Duration
		keys  []string // They are typed 200 ms apart.
		want  string
		err   error
	}{
		"lines":                {after: 5 * time.Second, keys: []string{"a\r\n\nb\n", "c\n", "\r"}, want: "a\n\nb\nc"},
		"a long line":          {keys: []string{long, "\r"}, want: long},
		"typed early":          {keys: []string{"a\nb\n"}, want: "a\nb"},
		"typed early, and cut": {keys: []string{long[:4095] + "\n"}, err: errCutShort},
		"no Enter":             {keys: []string{"add a"}},
		"too late":             {after: time.Minute, keys: []string{"make test\r"}},
		"none expected":        {spawn: Spawn{Silent: true}, keys: []string{"make test\r"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) {
				in, keyboard := io.Pipe()
				drained := make(chan struct{})
				go func() {
					defer close(drained)
					defer keyboard.Close()
					time.Sleep(c.after)
					for _, keys := range c.keys {
						_, _ = io.WriteString(keyboard, keys)
						time.Sleep(200 * time.Millisecond)
					}
					time.Sleep(time.Hour)
					_, _ = io.WriteString(keyboard, "this must not be left for the shell\r")
				}()
				if got, err := c.spawn.Opening(in); got != c.want || !errors.Is(err, c.err) {
					t.Errorf("got %.40q, %v; want %.40q, %v", got, err, c.want, c.err)
				}
				<-drained
			})
		})
	}
}
