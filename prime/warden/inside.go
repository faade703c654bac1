package warden

import (
	"context"
	"encoding/json"
	"net"
	"os"
	"path/filepath"
	"slices"

	"feature-factory/prime/agent"
	"feature-factory/prime/proxy"
)

// serviceFD is the descriptor of the socket on which the service calls.
const serviceFD = 3

// A passage says which connections the process inside the sandbox passes on. It holds no secret.
// What is left empty is not passed on.
type passage struct {
	Run            string `json:"run"`
	Daemon         string `json:"daemon,omitempty"` // Daemon is the argument that names the daemon's socket.
	Proxy          string `json:"proxy,omitempty"`  // Proxy is the proxy's socket.
	Ports          []int  `json:"ports,omitempty"`
	Gateway        string `json:"gateway,omitempty"` // Gateway is the gateway's socket.
	GatewayAddress string `json:"gateway_address,omitempty"`
}

// runInside runs a command line in the sandbox, and passes its connections on. The sandbox ends when it returns.
func runInside(ctx context.Context, encoded string, line []string) error {
	var p passage
	if err := json.Unmarshal([]byte(encoded), &p); err != nil {
		return err
	}
	if err := p.openWaysOut(ctx); err != nil {
		return err
	}
	cmd := command(line)
	cmd.Env = append(os.Environ(), agent.Mark(p.Run))
	if p.Daemon == "" {
		return cmd.Run()
	}

	socket := filepath.Join(os.TempDir(), filepath.Base(p.Daemon))
	cmd.Args[slices.Index(cmd.Args, p.Daemon)] = socket
	if err := admitService(ctx, socket); err != nil {
		return err
	}
	outlastSignals()
	err := cmd.Run()
	awaitWorkers(ctx, p.Run)
	return err
}

func (p passage) openWaysOut(ctx context.Context) error {
	if p.Proxy != "" {
		if err := proxy.Open(ctx, p.Proxy, p.Ports); err != nil {
			return err
		}
	}
	if p.Gateway != "" {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", p.GatewayAddress)
		if err != nil {
			return err
		}
		go proxy.Forward(ctx, listener, p.Gateway, 0)
	}
	return nil
}

// admitService passes the service's calls on to the daemon's socket.
func admitService(ctx context.Context, socket string) error {
	file := os.NewFile(serviceFD, "the service's socket")
	defer file.Close()
	listener, err := net.FileListener(file)
	if err != nil {
		return err
	}
	go proxy.Forward(ctx, listener, socket, 0)
	return nil
}
