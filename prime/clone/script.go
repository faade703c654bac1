package clone

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os/exec"
	"strings"
	"time"

	"feature-factory/prime/confine"
	"feature-factory/prime/excerpt"
	"feature-factory/prime/refusal"
	"feature-factory/prime/util/clip"
	"feature-factory/prime/util/unattended"
)

const (
	configFile  = ".factory.json"
	scriptLimit = 15 * time.Minute // The feature skill has the same default.
)

// config is what a revision takes from .factory.json.
type config struct {
	Bootstrap       string `json:"bootstrap"`
	BootstrapMillis int64  `json:"bootstrap_timeout_ms"` // zero means scriptLimit
	Verify          string `json:"verify"`
	VerifyMillis    int64  `json:"verify_timeout_ms"`       // zero means scriptLimit
	UnavailableExit int    `json:"verify_unavailable_exit"` // zero means that every failure is the code's
}

// config reads the base's file, which neither the pull request nor the session can change.
func (r Revision) config(ctx context.Context) (config, error) {
	var cfg config
	if listed, err := r.clean().run(ctx, "ls-tree", baseRef, "--", configFile); err != nil || listed == "" {
		return cfg, err
	}
	text, err := r.clean().run(ctx, "cat-file", "blob", baseRef+":"+configFile)
	if err != nil {
		return cfg, err
	}
	if err := json.Unmarshal([]byte(text), &cfg); err != nil {
		return cfg, refusal.New("%s is invalid on %s: %v", configFile, r.Base, err).Then("Correct it there.")
	}
	return cfg, nil
}

// An outcome is how bootstrap or verify ended.
type outcome struct {
	failure string // such as "exited with 2"; "" if it passed
	code    int
	output  *excerpt.Writer
}

// quote returns the failure with a little of its output.
func (o outcome) quote() string {
	if output := o.output.Text(quoteLimit); output != "" {
		return o.failure + ": " + output
	}
	return o.failure
}

// report returns the part of the output that shows the failure, and then how the command of that name ended.
func (o outcome) report(name string) string {
	return strings.TrimSpace(fmt.Sprintf("%s\n(%s %s)", o.output.Text(shownLimit), name, o.failure))
}

// bootstrap runs the repository's command of that name. Having none is a success.
func (r Revision) bootstrap(ctx context.Context, cfg config) (outcome, error) {
	if cfg.Bootstrap == "" {
		return outcome{}, nil
	}
	return r.script(ctx, cfg.Bootstrap, cfg.BootstrapMillis)
}

// script runs one of the repository's commands in the session's clone, and clears up after it.
func (r Revision) script(ctx context.Context, command string, millis int64) (outcome, error) {
	before, err := r.noteTree(ctx)
	if err != nil {
		return outcome{}, err
	}
	runner := scriptRunner{dir: r.Work(), env: Sealed(r.Env)}
	if r.Confinement != nil {
		runner.wrap = r.Confinement.Script
	}
	ended, err := runner.run(ctx, command, millis)
	if ctx.Err() != nil {
		brief, cancel := briefly(ctx)
		defer cancel()
		_ = r.clearLeftovers(brief, before) // If this fails, the next call recovers them.
		return outcome{}, ctx.Err()
	}
	if err != nil {
		return outcome{}, err
	}
	return ended, r.clearLeftovers(ctx, before)
}

// A scriptRunner runs a repository's commands in one folder.
type scriptRunner struct {
	dir  string
	env  []string
	wrap func(*exec.Cmd) error // If it is set, it rewrites each command before its start.
}

// run gives a command that many milliseconds, or scriptLimit. The command's own failure is no error.
func (s scriptRunner) run(ctx context.Context, command string, millis int64) (outcome, error) {
	limit := scriptLimit
	if millis > 0 {
		limit = time.Duration(min(millis, math.MaxInt64/int64(time.Millisecond))) * time.Millisecond // More would overflow.
	}
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	output := new(excerpt.Writer)
	cmd := exec.CommandContext(limited, "/bin/sh", "-c", command)
	cmd.Dir = s.dir
	cmd.Env = s.env
	cmd.Stdout = output
	cmd.Stderr = output
	if s.wrap != nil {
		if err := s.wrap(cmd); err != nil {
			return outcome{}, err
		}
	}
	err := unattended.Run(cmd)

	ended := outcome{output: output}
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case ctx.Err() != nil:
		return outcome{}, ctx.Err()
	case err == nil:
	case limited.Err() != nil:
		ended.failure = fmt.Sprintf("timed out after %v", limit)
	case s.wrap != nil && confine.FailedToStart(output.Text(quoteLimit)): // No driver could mend that.
		return outcome{}, refusal.New("%q cannot be confined: %s", clip.HeadWords(command, quoteLimit), output.Text(quoteLimit))
	case exited && exit.Exited():
		ended.code = exit.ExitCode()
		ended.failure = fmt.Sprintf("exited with %d", ended.code)
	case exited:
		ended.failure = fmt.Sprintf("was ended by a %v", exit)
	default:
		return outcome{}, refusal.New("%q cannot be started: %v", clip.HeadWords(command, quoteLimit), err)
	}
	return ended, nil
}
