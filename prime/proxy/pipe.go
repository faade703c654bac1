package proxy

import (
	"bufio"
	"bytes"
	"io"
	"net"
	"sync"
)

// pipe copies both ways until both have ended, and closes the connections. The end of one way is passed on as a
// half-close, so the other can still carry an answer.
func pipe(a, b net.Conn) {
	closeBoth := func() {
		_ = a.Close()
		_ = b.Close()
	}
	defer closeBoth()
	carry := func(to, from net.Conn) {
		source := &watchedReader{Reader: from}
		_, _ = io.Copy(to, source)
		// A side that takes no more may have sent an answer, which the other way must still deliver.
		if source.failed {
			closeBoth()
			return
		}
		_ = closeWrite(to)
	}
	var ways sync.WaitGroup
	ways.Go(func() { carry(a, b) })
	carry(b, a)
	ways.Wait()
}

// A watchedReader tells a broken source from a broken destination, which io.Copy does not.
type watchedReader struct {
	io.Reader
	failed bool
}

func (w *watchedReader) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	w.failed = err != nil && err != io.EOF
	return n, err
}

func closeWrite(conn net.Conn) error {
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return conn.Close()
}

// A resumedConn first yields the bytes that were read along with an HTTP header.
type resumedConn struct {
	net.Conn
	reader io.Reader
}

func withUnread(conn net.Conn, buffer *bufio.Reader) net.Conn {
	unread, _ := buffer.Peek(buffer.Buffered()) // Peeking at what is buffered cannot fail.
	return resumedConn{conn, io.MultiReader(bytes.NewReader(unread), conn)}
}

func (c resumedConn) Read(p []byte) (int, error) { return c.reader.Read(p) }

func (c resumedConn) CloseWrite() error { return closeWrite(c.Conn) }
