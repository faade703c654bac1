package gateway

import (
	"fmt"
	"io"
	"strconv"
	"strings"
)

// In git's protocol, each line starts with its length in four hexadecimal digits, which count themselves.
const (
	lengthSize  = 4
	flushPacket = "0000"
	noObject    = "0000000000000000000000000000000000000000"
)

func writePacket(w io.Writer, line string) {
	fmt.Fprintf(w, "%04x%s\n", lengthSize+len(line)+1, line)
}

// readPackets returns the lines before the first flush, and reads no further.
func readPackets(r io.Reader) ([]string, error) {
	r = io.LimitReader(r, maxBody)
	var lines []string
	for {
		digits := make([]byte, lengthSize)
		if _, err := io.ReadFull(r, digits); err != nil {
			return nil, errMalformed
		}
		if string(digits) == flushPacket {
			return lines, nil
		}
		length, err := strconv.ParseUint(string(digits), 16, 16)
		if err != nil || length < lengthSize {
			return nil, errMalformed
		}
		line := make([]byte, length-lengthSize)
		if _, err := io.ReadFull(r, line); err != nil {
			return nil, errMalformed
		}
		lines = append(lines, strings.TrimSuffix(string(line), "\n"))
	}
}
