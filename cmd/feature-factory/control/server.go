package control

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"slices"
	"time"

	"feature-factory/mesh/wording"
	"feature-factory/prime/desk"
	"feature-factory/prime/refusal"
)

// maxBody leaves room for the longest request, escaped, and an environment.
const maxBody = 4 << 20

// Serve answers calls on l until ctx is done. It asks for the desk at each call,
// because the factory's name can change.
func Serve(ctx context.Context, l net.Listener, d func() desk.Desk, version string, extensions ...Handler) error {
	mux := http.NewServeMux()
	for _, m := range slices.Concat(extensions, deskMethods) {
		m.handle(mux, d, version)
	}
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	defer context.AfterFunc(ctx, func() { server.Close() })()
	go replaceWhenDeleted(ctx, l, func(l net.Listener) {
		go server.Serve(l) //nolint:errcheck // it ends with the first listener, whose error is reported
	})
	if err := server.Serve(l); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func (m method[In, Out]) handle(mux *http.ServeMux, d func() desk.Desk, version string) {
	mux.HandleFunc("POST "+m.path, func(w http.ResponseWriter, r *http.Request) {
		if theirs := r.Header.Get(versionHeader); theirs != version && m.path != infoMethod.path {
			http.Error(w, fmt.Sprintf("the running service (pid %d) is feature-factory %s, and this client is %s. "+
				"Restart the older one; `feature-factory service stop` stops the service and leaves its runs working.",
				os.Getpid(), version, theirs), http.StatusConflict)
			return
		}
		var req request[In]
		if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxBody)).Decode(&req); err != nil {
			http.Error(w, "read the request: "+err.Error(), http.StatusBadRequest)
			return
		}
		out, err := m.answer(r.Context(), d(), req)
		if err != nil {
			status := http.StatusInternalServerError // which the client returns as a fault
			if refusal.Is(err) {
				status = http.StatusUnprocessableEntity
			}
			http.Error(w, wording.Plain(err.Error()), status)
			return
		}
		_ = encodeReply(w, out) // fails only for a client that has left
	})
}
