package control

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"time"

	"feature-factory/prime/util/sleep"
)

// socketCheck is how often a service looks whether its socket is still there.
const socketCheck = time.Second

// Listen opens the service's socket. The caller holds the state directory's
// lock, so a socket that is already there is a dead service's.
func Listen(socket string) (net.Listener, error) {
	if err := os.Remove(socket); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	l, err := net.Listen("unix", socket)
	if err != nil {
		return nil, err
	}
	if err := os.Chmod(socket, 0o600); err != nil { // until now its directory kept others out
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

// replaceWhenDeleted calls serve with a new listener each time that l's socket has been
// deleted, as a cleaner of temporary files may do, until ctx is done.
func replaceWhenDeleted(ctx context.Context, l net.Listener, serve func(net.Listener)) {
	socket := l.Addr().String()
	for sleep.For(ctx, socketCheck) == nil {
		if _, err := os.Lstat(socket); !errors.Is(err, fs.ErrNotExist) {
			continue
		}
		_ = os.Mkdir(filepath.Dir(socket), 0o700) // it is usually there, and Listen fails without it
		if next, err := Listen(socket); err == nil {
			l.(*net.UnixListener).SetUnlinkOnClose(false)
			l = next
			serve(l)
		}
	}
}
