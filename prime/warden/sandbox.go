package warden

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"

	"feature-factory/prime/agent"
	"feature-factory/prime/agent/home"
	"feature-factory/prime/run/prompt"
)

// prepareHome gives the sandbox Prime's settings and logins, and whatever else Prime needs of this machine.
func (w *warden) prepareHome(ctx context.Context) error {
	policy, network := &w.Sandbox.Policy, &w.Sandbox.Network
	env := overseer(w.cmd.Env, w.Run) // A command that fetches a key ends with the run too.
	private := home.Home{Real: policy.RealHome, Dir: policy.Home, Env: env, Instructions: prompt.Confined}
	needs, err := private.Prepare(ctx, w.Session.Model)
	if err != nil {
		return err
	}
	for _, note := range needs.Notes {
		fmt.Fprintln(os.Stderr, note)
	}
	w.cmd.Env = needs.Env
	policy.Read = append(policy.Read, needs.Read...)
	network.Ports = append(network.Ports, needs.Ports...)
	if len(network.Hosts) > 0 { // An empty list allows every host.
		network.Hosts = append(network.Hosts, needs.Hosts...)
	}
	w.duties.Go(func() { private.KeepLogins(ctx) })
	return nil
}

// listenForService makes the socket at which the service finds the daemon. The process inside accepts its connections.
func (w *warden) listenForService(ctx context.Context) error {
	listener, err := listenAt(ctx, w.Session.Socket)
	if err != nil {
		return err
	}
	defer listener.Close()
	file, err := listener.File()
	if err != nil {
		return err
	}
	w.cmd.ExtraFiles = []*os.File{file}
	w.inside.Daemon = w.Session.Socket
	return nil
}

// enclose puts the command in its sandbox, behind the process that connects it to the warden.
func (w *warden) enclose(context.Context) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	encoded, err := json.Marshal(w.inside)
	if err != nil {
		return err
	}
	w.cmd.Path = program
	w.cmd.Args = slices.Concat([]string{program, insideRole, string(encoded)}, w.Command)
	// Only the command gets the run's mark. A signal to bubblewrap would kill it with no time to clean up.
	w.cmd.Env = agent.Environment(w.cmd.Env)
	policy := w.Sandbox.Policy
	policy.Read = append(policy.Read, program, w.Sockets)
	policy.Write = append(policy.Write, w.Folder.ghSettings())
	return policy.Wrap(w.cmd)
}
