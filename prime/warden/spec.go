package warden

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"slices"

	"feature-factory/prime/agent"
	"feature-factory/prime/confine"
	"feature-factory/prime/gateway"
	"feature-factory/prime/guard"
	"feature-factory/prime/proxy"
	"feature-factory/prime/util/self"
)

// A Spec tells a warden what its command may do. It holds secrets.
type Spec struct {
	Run     string `json:"run"`
	Folder  Folder `json:"folder"`
	Sockets string `json:"sockets"` // Sockets is the folder in which the warden listens for the run.

	// Env is the warden's own environment, which is the run's whole one. A later service reads it back from the process.
	Env []string `json:"-"`

	Session *Session `json:"session,omitempty"` // Session is nil for a script.
	Sandbox *Sandbox `json:"sandbox,omitempty"` // Sandbox is nil for a run that is not confined.
	GitHub  *GitHub  `json:"github,omitempty"`  // GitHub is nil for a run that reaches its remotes by itself.

	// Wrap takes these from the command.
	Command    []string `json:"command"`
	CommandDir string   `json:"command_dir"`
	CommandEnv []string `json:"command_env"`
}

// A Session says that the command is a Prime daemon.
type Session struct {
	Socket string    `json:"socket"` // Socket is where the service finds the daemon, and is one of the command's arguments.
	Model  string    `json:"model"`
	Guard  guard.Dir `json:"guard"`
}

// A Sandbox is what a confined run may reach, beside what Prime and the warden themselves need.
type Sandbox struct {
	Policy  confine.Policy `json:"policy"`
	Network proxy.Rules    `json:"network"` // Network is of no use if the policy shares the machine's.
}

// GitHub is how the run reaches its repository.
type GitHub struct {
	Grant gateway.Grant `json:"grant"`
	Env   []string      `json:"env"` // Env is for the gateway's own git, and has the token.
}

// Wrap rewrites a command that has not been started, so that a warden runs it. The command can have no input.
// The warden exits with the command's code, or with 126 if it cannot start the command.
func (s Spec) Wrap(cmd *exec.Cmd) error {
	if !mainCalled {
		return errors.New("start a warden: this program does not call warden.Main")
	}
	program, err := self.Path()
	if err != nil {
		return fmt.Errorf("start a warden: %w", err)
	}
	s.Command = append([]string{cmd.Path}, cmd.Args[1:]...)
	s.CommandDir = cmd.Dir
	s.CommandEnv = cmd.Env
	encoded, err := json.Marshal(s)
	if err != nil {
		return fmt.Errorf("start a warden: %w", err)
	}
	cmd.Path = program
	cmd.Args = []string{"feature-factory", wardenRole, s.Run}
	cmd.Dir = "/"
	cmd.Env = overseer(s.Env, s.Run)
	cmd.Stdin = bytes.NewReader(encoded)
	return nil
}

// overseer returns env for a process that ends with the run, and does none of its work.
func overseer(env []string, runID string) []string {
	return slices.Concat(agent.Environment(env), []string{agent.Mark(runID), agent.Overseer})
}
