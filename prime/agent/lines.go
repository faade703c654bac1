package agent

import (
	"bufio"
	"errors"
	"io"
)

const (
	// maxLine is the longest line that is kept whole.
	maxLine = 8 << 20
	// lineEnd is how much of a longer line's end is kept.
	lineEnd = 4 << 10
)

// A line is one newline-terminated record, from a socket or a file.
type line struct {
	// data is the record. Of an oversized one it is the start joined to the
	// end: enough to tell what it was, in whatever order its keys came.
	data []byte
	// size is the record's full length, newline included.
	size int64
}

func (l line) oversized() bool { return l.size > maxLine }

// read replaces l with the next line of r, reusing its memory. Input that ends
// without a newline is an error, not a line.
func (l *line) read(r *bufio.Reader) error {
	l.data = l.data[:0]
	l.size = 0
	for {
		chunk, err := r.ReadSlice('\n')
		l.size += int64(len(chunk))
		l.data = append(l.data, chunk...)
		if len(l.data) > maxLine {
			l.data = append(l.data[:maxLine-lineEnd], l.data[len(l.data)-lineEnd:]...)
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
	}
}

// eachLine yields the whole lines of r, each valid until the next, until yield
// returns false. It returns the number of bytes they took.
func eachLine(r io.Reader, yield func(line) bool) (n int64, err error) {
	var l line
	buffered := bufio.NewReaderSize(r, 32<<10)
	for {
		switch err := l.read(buffered); {
		case errors.Is(err, io.EOF):
			return n, nil
		case err != nil:
			return n, err
		}
		n += l.size
		if !yield(l) {
			return n, nil
		}
	}
}
