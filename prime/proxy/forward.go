package proxy

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"sync"
	"time"

	"feature-factory/prime/refusal"
	"feature-factory/prime/util/sleep"
)

const (
	// usualPort is below the range from which the kernel picks ports, and no well-known server uses it.
	usualPort   = 31283
	acceptPause = 50 * time.Millisecond
)

// Address returns where [Open] listens for the proxy, in a sandbox to which those ports are passed.
func Address(ports []int) string {
	port := usualPort
	for slices.Contains(ports, port) {
		port++
	}
	return net.JoinHostPort("127.0.0.1", strconv.Itoa(port))
}

// Open is called inside the sandbox. It listens at [Address] and on each of the ports, and then returns. Until ctx is
// done, it forwards their connections to the proxy's Unix socket.
func Open(ctx context.Context, socket string, ports []int) error {
	own, err := net.Listen("tcp", Address(ports))
	if err != nil {
		return fmt.Errorf("listen for the proxy: %w", err)
	}
	listeners := map[net.Listener]int{own: 0}
	for _, port := range slices.Compact(slices.Sorted(slices.Values(ports))) {
		if err := listenOn(port, listeners); err != nil {
			for listener := range listeners {
				_ = listener.Close()
			}
			return err
		}
	}
	for listener, port := range listeners {
		go Forward(ctx, listener, socket, port)
	}
	return nil
}

// listenOn adds listeners for one port of both loopback addresses.
func listenOn(port int, listeners map[net.Listener]int) error {
	v4, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(port)))
	if errors.Is(err, os.ErrPermission) {
		return refusal.New("Port %d cannot be passed to a confined run, because only root may listen on it", port).
			Then("Serve it on a port above 1023, or set confine.network to host.")
	}
	if err != nil {
		return fmt.Errorf("pass port %d on: %w", port, err)
	}
	listeners[v4] = port
	// A machine may have no IPv6.
	if v6, err := net.Listen("tcp", net.JoinHostPort("::1", strconv.Itoa(port))); err == nil {
		listeners[v6] = port
	}
	return nil
}

// Forward pipes each of a listener's connections to a Unix socket. If port is 0, the bytes pass as they are, so any
// server may be at the socket. Otherwise a [Proxy] must be, which is asked for that port of the machine's loopback.
// Forward returns when ctx is done, having closed the listener and the connections.
func Forward(ctx context.Context, listener net.Listener, socket string, port int) {
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	var connections sync.WaitGroup
	defer connections.Wait()
	for {
		near, err := listener.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil: // Descriptors may have run out, which passes.
			_ = sleep.For(ctx, acceptPause)
		default:
			connections.Go(func() { forwardOne(ctx, near, socket, port) })
		}
	}
}

func forwardOne(ctx context.Context, near net.Conn, socket string, port int) {
	defer near.Close()
	conn, err := new(net.Dialer).DialContext(ctx, "unix", socket)
	if err != nil {
		return
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() {
		_ = conn.Close()
		_ = near.Close()
	})()
	far := conn
	if port != 0 {
		far, err = connect(conn, net.JoinHostPort("localhost", strconv.Itoa(port)), nil)
	}
	if err == nil {
		pipe(near, far)
	}
}
