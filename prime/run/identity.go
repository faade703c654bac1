package run

import (
	"fmt"
	"strings"
)

// An Identity says as whom a run works. It holds no secret.
//
// Invariant: it changes only when someone asks for the run again, resumes it or retries it.
type Identity struct {
	Login   string `json:"login,omitempty"`    // on GitHub; "" until it is known
	EnvFile string `json:"env_file,omitempty"` // its repository's own; "" if that has none
	// CallerSecrets tells apart the callers whose own secrets runs use. It is "" if the run uses none.
	CallerSecrets string `json:"lender,omitempty"`
}

// UsesCallerEnv reports whether the run uses the environment of the shell that asked for it.
func (r Request) UsesCallerEnv() bool { return r.Host.CallerEnv || r.Identity.CallerSecrets != "" }

// Conflict says how the identity that a run would get now differs from the one that it was admitted with, or returns "".
func (admitted Identity) Conflict(now Identity) string {
	switch {
	case admitted.EnvFile != "" && now.EnvFile == "":
		return fmt.Sprintf("it was admitted with the credentials in %s, and its repository no longer has that env_file",
			admitted.EnvFile)
	case admitted.Login != "" && !strings.EqualFold(admitted.Login, now.Login):
		return fmt.Sprintf("it was admitted to publish as %s, and would now publish as %s", admitted.Login, now.Login)
	}
	return ""
}

// Identify gives a run another identity.
type Identify struct{ Identity }
