package repowire

import (
	"context"
	"io"
	"sync/atomic"

	"github.com/coder/websocket"
)

// socketWaits numbers the read loop's waits for bytes. A socket is silent only if one and
// the same wait goes on: time spent on decoding or handling a frame says nothing about it.
type socketWaits struct {
	count   uint64 // Only the read loop uses it.
	present atomic.Uint64
}

const notWaiting = 0

// current returns the number of the wait that the read loop is in, or notWaiting.
func (w *socketWaits) current() uint64 { return w.present.Load() }

func (w *socketWaits) begin() {
	w.count++
	w.present.Store(w.count)
}

func (w *socketWaits) end() { w.present.Store(notWaiting) }

// nextFrame waits for a frame. Each read of that frame is a wait of its own.
func (w *socketWaits) nextFrame(ctx context.Context, conn *websocket.Conn) (io.Reader, error) {
	w.begin()
	defer w.end()
	_, frame, err := conn.Reader(ctx)
	return frameReader{frame: frame, waits: w}, err
}

type frameReader struct {
	frame io.Reader
	waits *socketWaits
}

func (r frameReader) Read(p []byte) (int, error) {
	r.waits.begin()
	defer r.waits.end()
	return r.frame.Read(p)
}
