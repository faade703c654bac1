//go:build realprime

package realprime

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"time"

	"feature-factory/cmd/feature-factory/e2e/rig"
)

// A session is a run's Prime session, as Prime itself lists it.
type session struct {
	Socket    string `json:"-"`
	DaemonPID int    `json:"-"`
	ActiveID  string `json:"activeSessionId"`
	WorkerPID int    `json:"workerPid"`
}

// session asks the run's daemon for its one session, as a person would with Prime's own command line.
func (r *realRig) session() (session, error) {
	sockets, err := filepath.Glob(filepath.Join(r.Paths.Sockets, r.view().ID+"*.sock"))
	if err != nil || len(sockets) != 1 {
		return session{}, errors.Join(err, fmt.Errorf("the run has the sockets %q, want one", sockets))
	}
	conn, err := net.Dial("unix", sockets[0])
	if err != nil {
		return session{}, err
	}
	defer conn.Close()
	if err := conn.SetDeadline(time.Now().Add(rig.Patience)); err != nil {
		return session{}, err
	}
	lines := json.NewDecoder(conn)
	var hello struct {
		PID      int             `json:"supervisorPid"`
		Protocol json.RawMessage `json:"protocol"`
	}
	if err := lines.Decode(&hello); err != nil {
		return session{}, err
	}

	id := rand.Text() // A daemon may answer an id that it has seen with its earlier answer.
	const list = `{"type":"command","id":%q,"clientId":%[1]q,"protocol":%s,"command":{"type":"list","id":%[1]q}}` + "\n"
	if _, err := fmt.Fprintf(conn, list, id, hello.Protocol); err != nil {
		return session{}, err
	}
	var answer struct {
		ID   string
		Data struct{ Sessions []session }
	}
	for answer.ID != id {
		if err := lines.Decode(&answer); err != nil {
			return session{}, err
		}
	}
	if len(answer.Data.Sessions) != 1 || answer.Data.Sessions[0].WorkerPID == 0 {
		return session{}, fmt.Errorf("the daemon has the sessions %+v, want one with a worker", answer.Data.Sessions)
	}
	s := answer.Data.Sessions[0]
	s.Socket = sockets[0]
	s.DaemonPID = hello.PID
	return s, nil
}
