package mcpserver

import (
	"bytes"
	"errors"
	"io"
)

// errAbandoned ends a call that its client has cancelled.
var errAbandoned = errors.New("abandoned by its client")

// dropAbandoned keeps the answers to such calls off the wire. MCP says to send
// none and clients report one as an error, but mcp-go answers every call.
// This relies on mcp-go writing each message in one call of Write.
type dropAbandoned struct{ io.Writer }

func (w dropAbandoned) Write(message []byte) (int, error) {
	// Quoted text cannot match, since its quotation marks are escaped.
	if bytes.HasSuffix(message, []byte(`"message":"`+errAbandoned.Error()+"\"}}\n")) {
		return len(message), nil
	}
	return w.Writer.Write(message)
}
