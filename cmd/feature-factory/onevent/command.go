package onevent

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"time"

	"feature-factory/prime/util/unattended"
)

// maxOutput is how many bytes of a command's output are kept.
const maxOutput = 16 << 10

// A Command is the operator's command, with all that it is run with.
type Command struct {
	Script string   // This is for /bin/sh -c. Empty means that the setting is off.
	Dir    string   // This is its working directory.
	Env    []string // This is its whole environment, but for the event's own variables.
	// EnvError says why the environment could not be read. Each try then fails with it.
	EnvError error
}

func (c Command) equal(other Command) bool {
	return c.Script == other.Script && c.Dir == other.Dir && slices.Equal(c.Env, other.Env)
}

// run runs the command for one event, and returns the beginning of what it wrote.
func (c Command) run(ctx context.Context, event *Event, timeout time.Duration) ([]byte, error) {
	if c.EnvError != nil {
		return nil, c.EnvError
	}
	input, err := json.Marshal(event)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()

	var output head
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", c.Script)
	cmd.Dir = c.Dir
	cmd.Env = unattended.With(c.Env, "FACTORY_EVENT_TEXT="+event.Text, "FACTORY_EVENT_KIND="+string(event.Kind))
	if event.Run != nil && event.Run.Machine != "" {
		cmd.Env = unattended.With(cmd.Env, "FACTORY_EVENT_MACHINE="+event.Run.Machine)
	}
	cmd.Stdin = bytes.NewReader(append(input, '\n'))
	cmd.Stdout = &output
	cmd.Stderr = &output
	err = unattended.Run(cmd)
	if err != nil && ctx.Err() != nil {
		err = fmt.Errorf("it was ended after %v", timeout)
	}
	return output.kept, err
}

// A head keeps the first [maxOutput] bytes that are written to it, and accepts the rest.
type head struct{ kept []byte }

func (h *head) Write(p []byte) (int, error) {
	h.kept = append(h.kept, p[:min(len(p), maxOutput-len(h.kept))]...)
	return len(p), nil
}
