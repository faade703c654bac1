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
	defer a.Close()
	defer b.Close()
	carry := func(to, from net.Conn) {
		_, _ = io.Copy(to, from) // A side that has broken may have sent an answer, which the other way still delivers.
		_ = closeWrite(to)
	}
	var ways sync.WaitGroup
	ways.Go(func() { carry(a, b) })
	carry(b, a)
	ways.Wait()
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
