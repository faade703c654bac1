package control

import (
	"bytes"
	"encoding/gob"
	"encoding/json"
	"io"

	"feature-factory/prime/desk"
)

// A reply is JSON, which is quick to start and which any version can read. A page of a
// transcript is gob, since escaping and unescaping its text was a third of printing it.

func encodeReply(w io.Writer, reply any) error {
	if page, ok := reply.(desk.Log); ok {
		return gob.NewEncoder(w).Encode(page)
	}
	return json.NewEncoder(w).Encode(reply)
}

func decodeReply(data []byte, reply any) error {
	if page, ok := reply.(*desk.Log); ok {
		return gob.NewDecoder(bytes.NewReader(data)).Decode(page)
	}
	return json.Unmarshal(data, reply)
}
