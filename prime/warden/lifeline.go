package warden

import (
	"fmt"
	"os"
)

// lifelineScript waits for a line from the warden, and ends the run's processes if the warden has gone without one.
// It is a shell that does not name this program, so that `pkill -9 -f feature-factory` spares it.
const lifelineScript = `read -r line || exec "$PROGRAM" ` + lifelineRole + ` "$0"`

// tieLifeline starts the process that ends a run if this one dies. On Linux a sandbox dies with its warden in any case,
// but a run that is not confined does not, and nor does one on macOS. Call release when nothing of the run is left.
func tieLifeline(runID string) (release func(), err error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := command([]string{"/bin/sh", "-c", lifelineScript, runID})
	cmd.Env = overseer([]string{"PROGRAM=" + program}, runID)
	line, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("start the warden's lifeline: %w", err)
	}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_ = cmd.Wait() // Whoever ends the run's processes ends this one too.
	}()
	return func() {
		fmt.Fprintln(line)
		<-ended
	}, nil
}
