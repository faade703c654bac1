package meshtest

import (
	"context"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// A Proxy relays TCP to a daemon.
type Proxy struct {
	URL     string
	freezes atomic.Int64
}

// StartProxy relays to the daemon at url for the length of the test.
func StartProxy(tb testing.TB, url string) *Proxy {
	tb.Helper()
	l := listen(tb)
	p := &Proxy{URL: "http://" + l.Addr().String()}
	ctx, cancel := context.WithCancel(context.WithoutCancel(tb.Context()))
	var relays sync.WaitGroup
	relays.Go(func() {
		for {
			near, err := l.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("tcp", strings.TrimPrefix(url, "http://"))
			if err != nil {
				near.Close()
				continue
			}
			born := p.freezes.Load()
			relays.Go(func() { p.relay(ctx, near, far, born) })
			relays.Go(func() { p.relay(ctx, far, near, born) })
		}
	})
	tb.Cleanup(func() {
		l.Close()
		cancel()
		relays.Wait()
	})
	return p
}

// Freeze makes every open connection half-open, as a lost network does: bytes
// vanish, and neither end hears of the other's closing. New connections work.
func (p *Proxy) Freeze() { p.freezes.Add(1) }

func (p *Proxy) relay(ctx context.Context, dst, src net.Conn, born int64) {
	context.AfterFunc(ctx, func() { src.Close() })
	thawed := func() bool { return p.freezes.Load() == born }
	_, _ = io.Copy(valve{dst, thawed}, src) // Any end is passed on alike.
	if thawed() {
		dst.Close()
	}
}

// A valve swallows what is written while it is shut.
type valve struct {
	w    io.Writer
	open func() bool
}

func (v valve) Write(b []byte) (int, error) {
	if !v.open() {
		return len(b), nil
	}
	return v.w.Write(b)
}
