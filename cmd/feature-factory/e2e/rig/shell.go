package rig

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"slices"
	"strings"
)

// Command returns the program with those arguments, to be run in the repository.
func (r *Rig) Command(args ...string) *exec.Cmd {
	cmd := exec.Command(r.Exe, args...)
	cmd.Dir = r.Repo
	cmd.Env = r.Env
	return cmd
}

// Output runs a command that must succeed, and returns its standard output.
func (r *Rig) Output(args ...string) string {
	r.TB.Helper()
	var stderr bytes.Buffer
	cmd := r.Command(args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		r.TB.Fatalf("feature-factory %s: %v\n%s%s", strings.Join(args, " "), err, out, &stderr)
	}
	return string(out)
}

// Says returns all that a command prints, whether or not it succeeds.
func (r *Rig) Says(args ...string) string {
	out, _ := r.Command(args...).CombinedOutput()
	return string(out)
}

// Converse gives a command that input. The command must exit with code, and print each of want.
func (r *Rig) Converse(input, args string, code int, want ...string) {
	r.TB.Helper()
	cmd := r.Command(strings.Fields(args)...)
	cmd.Stdin = strings.NewReader(input)
	out, _ := cmd.CombinedOutput() // The exit code is checked below.
	lacksOne := slices.ContainsFunc(want, func(text string) bool { return !strings.Contains(string(out), text) })
	if cmd.ProcessState.ExitCode() != code || lacksOne {
		r.TB.Fatalf("%s: %v, want %d and %q:\n%s", args, cmd.ProcessState, code, want, out)
	}
}

// Decode runs a command that must succeed, and reads the JSON that it prints into v.
func (r *Rig) Decode(v any, args ...string) {
	r.TB.Helper()
	Must(r.TB, json.Unmarshal([]byte(r.Output(args...)), v))
}

// Printed runs a command that must succeed, and returns the run that it prints as JSON.
func (r *Rig) Printed(args ...string) Run {
	r.TB.Helper()
	var run Run
	r.Decode(&run, args...)
	return run
}

// Status returns the run that has that id or ticket.
func (r *Rig) Status(name string) Run {
	r.TB.Helper()
	return r.Printed("status", name, "--json")
}

// List returns all the runs that pass the filters, which are options of `list`.
func (r *Rig) List(filters ...string) []Run {
	r.TB.Helper()
	var runs []Run
	r.Decode(&runs, append([]string{"list", "--json", "--limit", "10000"}, filters...)...)
	return runs
}

// AwaitState waits until a run is in that state, and returns it.
func (r *Rig) AwaitState(name, state string) Run {
	r.TB.Helper()
	var run Run
	Eventually(r.TB, name+" to be "+state, func() bool {
		run = r.Status(name)
		return run.State == state
	})
	return run
}

// AwaitOutcome waits until a run has ended, and returns its outcome.
func (r *Rig) AwaitOutcome(name string) string {
	r.TB.Helper()
	return r.AwaitState(name, "ended").Outcome
}
