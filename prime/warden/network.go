package warden

import (
	"context"
	"net"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"feature-factory/prime/gateway"
	"feature-factory/prime/proxy"
	"feature-factory/prime/util/unattended"
)

// headerLimit is how long a client may take to say what it wants.
const headerLimit = time.Minute

// hasOwnNetwork reports whether the command can reach nothing but through the warden.
func (w *warden) hasOwnNetwork() bool {
	return w.Sandbox != nil && !w.Sandbox.Policy.HostNetwork && runtime.GOOS == "linux"
}

func (w *warden) serveProxy(ctx context.Context) error {
	rules := w.Sandbox.Network
	handler, err := proxy.New(rules)
	if err != nil {
		return err
	}
	handler.Refused = w.Folder.NoteRefusal
	w.inside.Proxy = filepath.Join(w.Sockets, "proxy.sock")
	w.inside.Ports = rules.Ports
	listener, err := listenAt(ctx, w.inside.Proxy)
	if err != nil {
		return err
	}
	w.serve(ctx, listener, handler)
	w.cmd.Env = proxy.Env(w.cmd.Env, proxy.Address(rules.Ports))
	// Node 22 warns at every start that its use of a proxy is experimental, and the feature skill, like many a test,
	// expects an exact stderr. The option that silences one warning alone would stop an older Node from starting.
	w.cmd.Env = unattended.With(w.cmd.Env, "NODE_NO_WARNINGS=1")
	return nil
}

// serveGateway serves gh on a Unix socket, and git, which cannot use one, on loopback.
func (w *warden) serveGateway(ctx context.Context) error {
	g := &gateway.Gateway{
		Grant:   w.GitHub.Grant,
		Env:     overseer(w.GitHub.Env, w.Run),
		Permit:  w.Folder.permit,
		Refused: w.Folder.NoteRefusal,
	}
	handler, err := g.Open(ctx)
	if err != nil {
		return err
	}
	socket := filepath.Join(w.Sockets, "github.sock")
	listener, err := listenAt(ctx, socket)
	if err != nil {
		return err
	}
	w.serve(ctx, listener, handler)
	address, err := w.offerOnLoopback(ctx, socket, handler)
	if err != nil {
		return err
	}
	if err := w.Folder.resetGHSettings(ctx); err != nil {
		return err
	}
	w.cmd.Env, err = g.Client(w.cmd.Env, socket, address, w.Folder.ghSettings())
	return err
}

// offerOnLoopback returns an address of the command's loopback that leads to the handler behind a socket.
func (w *warden) offerOnLoopback(ctx context.Context, socket string, handler http.Handler) (string, error) {
	if w.hasOwnNetwork() {
		proxyPort := netip.MustParseAddrPort(proxy.Address(w.inside.Ports)).Port()
		w.inside.Gateway = socket
		w.inside.GatewayAddress = proxy.Address(append(slices.Clone(w.inside.Ports), int(proxyPort)))
		return w.inside.GatewayAddress, nil
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	w.serve(ctx, listener, handler)
	return listener.Addr().String(), nil
}

func (w *warden) serve(ctx context.Context, listener net.Listener, handler http.Handler) {
	server := &http.Server{Handler: handler, ReadHeaderTimeout: headerLimit}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	w.duties.Go(func() { _ = server.Serve(listener) }) // It ends only when it is closed.
}

// listenAt listens on a Unix socket, in place of any that an earlier warden of the run has left. The service removes it.
func listenAt(ctx context.Context, path string) (*net.UnixListener, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	if err := os.RemoveAll(path); err != nil {
		return nil, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "unix", path)
	if err != nil {
		return nil, err
	}
	socket := listener.(*net.UnixListener)
	socket.SetUnlinkOnClose(false)
	return socket, nil
}
