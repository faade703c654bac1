// Package setup connects the program to repowire and to the user's agents.
//
// It plans first and changes nothing until the plan is accepted. Running it
// twice is the same as running it once. It records what it adds, and undoing
// removes only that: a file that the user has since edited is never deleted or
// rolled back. It never writes to a repository.
package setup

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"runtime"
	"strings"

	"feature-factory/cmd/feature-factory/config"
	"feature-factory/prime/util/searchpath"
	"feature-factory/prime/util/shell"
)

// program names the MCP server, the spawn profile and the spawn folder.
const program = "feature-factory"

// Options say what [Run] does, and where.
type Options struct {
	In     io.Reader // The user's answer is read from here, unless Yes or DryRun is set.
	Out    io.Writer
	Getenv func(string) string
	Binary string // This is the program's own absolute path.
	Dir    string // The repository that holds this directory will be served.

	Yes    bool // Make the changes without asking.
	DryRun bool // Show the plan and stop.
	Undo   bool // Remove what setup added.
}

// A plan is the difference between the machine and what was asked for.
type plan struct {
	Options

	paths   config.Paths
	record  *record
	changes []change
	notes   []string // These say what is left to the user.

	isMember bool // The settings make this machine a member of a pool, and so it never joins the mesh.
}

// A change is one step, described in the imperative.
type change struct {
	what  string
	apply func(context.Context) error
	// byHand says how the user can do without the step, whose failure is then only
	// a note. It is empty for a step that must succeed.
	byHand string
}

// Run shows the changes, asks, and makes them. One that fails does not stop the
// rest, and a later run tries it again.
func Run(ctx context.Context, o Options) error {
	if !filepath.IsAbs(o.Binary) || !filepath.IsAbs(o.Getenv("HOME")) {
		return errors.New("HOME and the program's own path must be absolute")
	}
	paths, err := config.Locate(o.Getenv)
	if err != nil {
		return err
	}
	p := &plan{Options: o, paths: paths}
	if p.record, err = loadRecord(filepath.Join(paths.State, "setup.json")); err != nil {
		return err
	}
	if o.Undo {
		err = p.undo()
	} else {
		err = p.install(ctx)
	}
	if err != nil {
		return fmt.Errorf("nothing was changed: %w", err)
	}

	p.show()
	if len(p.changes) > 0 && !o.DryRun {
		if !o.Yes {
			yes, err := Confirm(ctx, o.In, o.Out, "Go ahead?", "pass --yes to go ahead without asking")
			if !yes {
				fmt.Fprintln(o.Out, "Nothing was changed.")
				return err
			}
		}
		err = p.apply(ctx)
	}
	for _, note := range p.notes {
		fmt.Fprintf(o.Out, "\n%s\n", note)
	}
	return err
}

// nextSteps says what follows setup. It takes the token's variables and the env file.
const nextSteps = `Next: put %s and FACTORY_PUBLISHING_IDENTITY (the token's GitHub login) in %s.
Then check this machine, and ask for a feature:

  feature-factory doctor
  feature-factory run "Export the orders table as CSV"`

// meshStep is setup's last note. It takes the spawn folder.
const meshStep = `For agents on a repowire mesh to ask, start the service there:

  repowire peer new %s --backend pi --profile feature-factory --circle default`

func (p *plan) install(ctx context.Context) error {
	checkout := p.inspect(ctx)
	repos, err := p.configure(checkout)
	if err != nil {
		return err
	}
	err = p.provide(p.paths.Env, []byte(envText), "a private file for the runs' secrets")
	if err := errors.Join(err, p.saveShell(), p.enableSpawn(repos), p.skill()); err != nil {
		return err
	}
	p.register()
	if runtime.GOOS == "linux" && searchpath.Find(p.Getenv("PATH"), "bwrap") == "" {
		p.note("Runs are confined with bubblewrap, and wait until it is there. " +
			"Install it, as with `sudo apt install bubblewrap` or `sudo dnf install bubblewrap`.")
	}
	p.note(nextSteps, tokenSettings(ctx, checkout.Origin), p.paths.Env)
	if p.isMember {
		p.note("This machine is a member of a pool. To have it take runs, start its service: feature-factory service install")
	} else {
		p.note(meshStep, shell.Quote(SpawnDir(p.paths)))
	}
	return nil
}

func (p *plan) undo() error {
	p.unregister()
	return errors.Join(p.disableSpawn(), p.revertFiles())
}

func (p *plan) add(what string, apply func(context.Context) error) {
	p.changes = append(p.changes, change{what: what, apply: apply})
}

// addOptional adds a step that may fail, because it depends on another program whose versions differ.
func (p *plan) addOptional(what, byHand string, apply func(context.Context) error) {
	p.changes = append(p.changes, change{what: what, apply: apply, byHand: byHand})
}

func (p *plan) note(format string, args ...any) {
	p.notes = append(p.notes, fmt.Sprintf(format, args...))
}

func (p *plan) show() {
	switch {
	case len(p.changes) == 0:
		fmt.Fprintln(p.Out, "Nothing to change.")
	case p.DryRun:
		fmt.Fprintln(p.Out, "Without --dry-run, setup would:")
	default:
		fmt.Fprintln(p.Out, "Setup will:")
	}
	for _, c := range p.changes {
		fmt.Fprintf(p.Out, "  - %s\n", strings.ReplaceAll(c.what, "\n", "\n      "))
	}
}

// Confirm asks a question, and reports whether the answer is yes. If there is
// nobody to answer, it returns an error that ends with inScripts, which says what to do instead.
func Confirm(ctx context.Context, in io.Reader, out io.Writer, question, inScripts string) (bool, error) {
	fmt.Fprint(out, question, " [y/N] ")
	lines := make(chan string, 1)
	go func() { // A read from a terminal cannot be cancelled.
		line, _ := bufio.NewReader(in).ReadString('\n')
		lines <- line
	}()
	select {
	case <-ctx.Done():
		return false, ctx.Err()
	case line := <-lines:
		if line == "" {
			return false, errors.New("no answer on standard input: " + inScripts)
		}
		answer := strings.ToLower(strings.TrimSpace(line))
		return answer == "y" || answer == "yes", nil
	}
}

// apply makes the changes, and saves the record after each.
func (p *plan) apply(ctx context.Context) error {
	// Nothing is changed that could not be recorded.
	if err := p.record.save(); err != nil {
		return err
	}
	var failures []error
	var leftOver []string
	for _, c := range p.changes {
		if err := ctx.Err(); err != nil {
			return err
		}
		title, _, _ := strings.Cut(c.what, "\n")
		switch err := c.apply(ctx); {
		case err == nil:
		case c.byHand != "" && ctx.Err() == nil:
			leftOver = append(leftOver, fmt.Sprintf("Could not %s: %v\n%s", title, err, c.byHand))
		default:
			failures = append(failures, fmt.Errorf("%s: %w", strings.TrimSuffix(title, ":"), err))
		}
		if err := p.record.save(); err != nil {
			return err
		}
	}
	p.notes = append(leftOver, p.notes...)
	fmt.Fprintf(p.Out, "Made %d of %d changes.\n", len(p.changes)-len(failures)-len(leftOver), len(p.changes))
	if p.Undo && len(failures) == 0 {
		return p.record.erase()
	}
	return errors.Join(failures...)
}
