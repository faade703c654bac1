package screen

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"sync/atomic"
	"time"
)

const (
	// spoolLines is how many lines may wait for a slow reader.
	spoolLines = 1024
	// flushLimit is how long closing waits for them.
	flushLimit = time.Second
)

// A spool takes the log's lines without ever blocking, and writes them in order
// from a goroutine of its own. Each Write is one line.
type spool struct {
	w       io.Writer
	direct  slog.Handler // It writes to w, and is for the spool's own notice of dropped lines.
	lines   chan string
	dropped atomic.Int64 // This counts the lines dropped since the last notice.
	closing chan struct{}
	closed  chan struct{}
}

func newSpool(w io.Writer, direct slog.Handler) *spool {
	s := &spool{
		w:       w,
		direct:  direct,
		lines:   make(chan string, spoolLines),
		closing: make(chan struct{}),
		closed:  make(chan struct{}),
	}
	go s.drain()
	return s
}

func (s *spool) Write(line []byte) (int, error) {
	select {
	case s.lines <- string(line):
	default:
		s.dropped.Add(1)
	}
	return len(line), nil
}

func (s *spool) drain() {
	defer close(s.closed)
	for {
		select {
		case line := <-s.lines:
			if _, err := io.WriteString(s.w, line); err != nil {
				s.dropped.Add(1)
			} else if len(s.lines) == 0 {
				s.reportDropped()
			}
		case <-s.closing:
			if len(s.lines) == 0 {
				return
			}
		}
	}
}

func (s *spool) reportDropped() {
	n := s.dropped.Load()
	if n == 0 {
		return
	}
	notice := slog.NewRecord(time.Now(), slog.LevelWarn, fmt.Sprintf("dropped %d lines while the log could not be written", n), 0)
	if s.direct.Handle(context.Background(), notice) == nil {
		s.dropped.Add(-n)
	}
}

// close waits briefly for the lines that are left. Later ones are not written.
func (s *spool) close() {
	close(s.closing)
	select {
	case <-s.closed:
	case <-time.After(flushLimit):
	}
}
