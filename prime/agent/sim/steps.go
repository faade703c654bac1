package sim

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// someCommit is used wherever run.json must name a commit.
const someCommit = "0123456789abcdef0123456789abcdef01234567"

var artifacts = map[string]string{
	"story": "artifacts/story.md", "brief": "artifacts/technical-brief.md", "pre_pr": "gates/pre_pr.md",
}

// initRun builds the sandbox aside and renames it into place, so that a kill -9
// at a random moment does not leave the run's id blocked for ever.
func (d *driver) initRun(play Play) error {
	t := d.task
	branch := t.branch()
	base := t.base
	if base == "" {
		base, _ = git(t.repo, "branch", "--show-current")
	} else if _, err := git(t.repo, "show-ref", "--verify", "refs/heads/"+base); err != nil {
		return fmt.Errorf("there is no local branch %s; no run created", base)
	}
	switch {
	case os.Getenv("FACTORY_PUBLISHING_IDENTITY") == "":
		return errors.New("factory init requires a publishing identity; no run created")
	case exists(t.sandbox()):
		return fmt.Errorf("sandbox destination '%s' already exists without a manifest; no run created", t.sandbox())
	}
	staged := filepath.Join(filepath.Dir(t.sandbox()), ".init-"+randomHex(4))
	defer os.RemoveAll(staged)
	if play.Git {
		clone := []string{"clone", "--branch", base, ".", staged}
		if err := gitAll(t.repo, clone, []string{"-C", staged, "switch", "-c", branch}); err != nil {
			return err
		}
	}
	now := time.Now()
	run := manifest{
		Version: 1, RunID: t.id, Branch: branch, Worktree: ".", PRBase: base, CreatedAt: stamp(now), UpdatedAt: stamp(now),
		Status: "running", Mode: t.mode, MaxParallel: 3, MaxRetries: t.retries, PRDraft: true,
		Gates: map[string]gate{}, Steps: []agentStep{}, Slices: []slice{},
	}
	if err := writeJSON(filepath.Join(staged, ".factory", t.id, "run.json"), run); err != nil {
		return err
	}
	if err := os.Rename(staged, t.sandbox()); err != nil {
		return err
	}
	d.record(Entry{Time: now, Kind: RunWrite, Step: "init", Text: run.Status})
	return nil
}

// work returns the next step of a run that this driver holds.
func (d *driver) work(play Play, run *manifest) move {
	step := func(name string, edit func() error) move { return d.change(name, run, edit) }
	agent := func(name, next string) move {
		return step(name, func() error {
			err := d.acceptAgent(run)
			run.Steps = append(run.Steps, agentStep{next, "running", 1})
			return err
		})
	}
	open := func(name string) move { return step(name, func() error { return d.openGate(run, name) }) }

	pending, revised := run.gateAt("pending"), run.gateAt("changes")
	s := run.inHand()
	switch {
	case os.Getenv("GH_TOKEN") == "":
		return d.end("park", run, "needs-human", "publishing identity unobservable: launch with an inherited GH_TOKEN and retry.")
	case d.mustRevalidate(play, run):
		return step("revalidate", func() error { return d.revalidate(play, run) })
	case pending != "":
		return d.decide(run, pending)
	case revised != "":
		return open(revised)
	case len(run.Gates) == 0:
		return open("story")
	case len(run.Steps) == 0:
		return agent("spec", "spec-writer")
	case len(run.Steps) == 1:
		return agent("plan", "work-decomposer")
	case len(run.Gates) == 1:
		return open("brief")
	case len(run.Slices) == 0:
		return step("seed", func() error {
			run.Slices = d.plannedSlices()
			return nil
		})
	case s != nil && s.Status != "running":
		return step("build-"+s.ID, func() error {
			s.Status = "running"
			s.BaseRef = someCommit
			return nil
		})
	case s != nil:
		return step("merge-"+s.ID, func() error { return d.merge(play, s) })
	case len(run.Steps) == 2:
		return agent("verify", "test-verifier")
	case run.Validator == nil:
		return step("validate", func() error {
			const report = "artifacts/validation-report.md"
			run.Validator = object{"verdict": "GO", "report": report, "reviewed_head": d.head(play), "loops": 0}
			return errors.Join(d.acceptAgent(run), writeFile(d.task.path(report), "# Validation\n\nVerdict: GO\n"))
		})
	case len(run.Gates) == 2:
		return open("pre_pr")
	case run.PRURL == nil:
		return step("pr", func() error { return d.openPull(play, run) })
	}
	return d.end("complete", run, "completed", "draft-pr-recorded")
}

// openPull pushes whatever the branch has. Only afterwards does the feature skill's CLI refuse to record a head that it
// has not validated.
func (d *driver) openPull(play Play, run *manifest) error {
	if !play.Publish {
		run.PRURL = new(d.task.pullLink())
	} else if err := d.task.publish(run); err != nil {
		return err
	}
	if d.unvalidated(play, run) {
		run.PRURL = nil
		d.moved = true
	}
	return nil
}

// head returns the commit of the run's branch.
func (d *driver) head(play Play) string {
	if !play.Git {
		return someCommit
	}
	// A branch that is gone matches no verdict.
	commit, _ := git(d.task.sandbox(), "rev-parse", "refs/heads/"+d.task.branch())
	return commit
}

// unvalidated reports whether the feature skill's CLI would refuse to go on, because the branch has moved since its
// validation.
func (d *driver) unvalidated(play Play, run *manifest) bool {
	return !play.Heedless && run.Validator["reviewed_head"] != d.head(play)
}

// mustRevalidate reports whether the driver knows that the branch has moved, or is about to learn it from a refused
// approval.
func (d *driver) mustRevalidate(play Play, run *manifest) bool {
	switch run.Gates["pre_pr"].Status {
	case "approved":
		return d.moved && !play.Heedless
	case "pending":
		return (decision(d.answer) == "approved" || run.Mode == "autonomous") && d.unvalidated(play, run)
	}
	return false
}

// revalidate is the workflow's recovery: the new head is validated, and the last gate is presented afresh.
func (d *driver) revalidate(play Play, run *manifest) error {
	d.answer = ""
	d.moved = false
	run.Validator["reviewed_head"] = d.head(play)
	run.Gates["pre_pr"] = gate{Status: "pending", Artifact: artifacts["pre_pr"]}
	return appendFile(d.task.path(artifacts["pre_pr"]), fmt.Appendf(nil, "\nValidated again at %s\n", d.head(play)))
}

func (d *driver) plannedSlices() []slice {
	dir := "src/"
	if d.script.play(d.task.id).Publish {
		dir += d.task.id + "/"
	}
	var plan []slice
	for _, id := range []string{"store", "api", "ui"} {
		plan = append(plan, slice{ID: id, Status: "pending", Attempts: 1, Stack: "backend",
			DependsOn: []string{}, Paths: []string{dir + id + ".md"}, TestPlan: []string{"true"}})
	}
	return plan
}

func (d *driver) acceptAgent(run *manifest) error {
	if len(run.Steps) == 0 {
		return nil
	}
	last := &run.Steps[len(run.Steps)-1]
	last.Status = "accepted"
	return d.review(last.Agent, "APPROVE")
}

func (d *driver) review(subject, verdict string, fixes ...string) error {
	return writeJSON(d.task.path("reviews/"+subject+".json"), object{
		"subject": subject, "reviewer": "work-reviewer", "verdict": verdict, "attempt": 1,
		"findings": []string{}, "required_fixes": append([]string{}, fixes...),
	})
}

func (d *driver) openGate(run *manifest, name string) error {
	path := d.task.path(artifacts[name])
	run.Gates[name] = gate{Status: "pending", Artifact: artifacts[name]}
	if exists(path) { // The artifact was revised when the changes were asked for.
		return nil
	}
	err := writeFile(path, fmt.Sprintf("# %s: %s\n\nA simulated %s, for run %s.\n", name, d.task.title(), name, run.RunID))
	if name != "brief" {
		return err
	}
	return errors.Join(err, d.acceptAgent(run),
		writeFile(d.task.path("plan/plan.md"), "# Plan\n\n1. store\n2. api\n3. ui\n"),
		writeJSON(d.task.path("plan/slices.json"), object{"slices": d.plannedSlices()}))
}

func (d *driver) decide(run *manifest, name string) move {
	status := decision(d.answer)
	switch {
	case status != "":
	case run.Mode == "autonomous":
		status = "approved"
	case run.Mode == "headless":
		return d.end(name+"-gate", run, "needs-human", "headless run reached a human gate")
	default:
		return present(name)
	}
	return d.change(name+"-gate", run, func() error {
		answer := d.answer
		d.answer = ""
		d.moved = false
		run.Gates[name] = gate{status, new(stamp(time.Now())), artifacts[name]}
		if status != "changes" {
			return nil
		}
		return appendFile(d.task.path(artifacts[name]), []byte("\nRevised for "+answer+"\n"))
	})
}

func (d *driver) merge(play Play, s *slice) error {
	s.Status = "merged"
	s.ReviewRef = new("reviews/" + s.ID + ".json")
	s.MergeCommit = new(someCommit)
	if err := d.review(s.ID, "APPROVE"); err != nil || !play.Git {
		return err
	}
	if err := d.task.commitEdits(play.Edits); err != nil {
		return err
	}
	file := s.Paths[0]
	if err := writeFile(filepath.Join(d.task.sandbox(), file), "Simulated work on: "+d.task.request+"\n"); err != nil {
		return err
	}
	commit := []string{"commit", "--allow-empty", "-m", "Add the " + s.ID + " slice"}
	return gitAll(d.task.sandbox(), []string{"add", file}, commit)
}

// end is a step that parks or finishes the run. Any slice in hand is to blame.
func (d *driver) end(step string, run *manifest, status, reason string) move {
	return d.change(step, run, func() error {
		s := run.inHand()
		run.Status = status
		run.Result = &result{status, cmp.Or(reason, "the reviewer's findings need a person's decision")}
		if s == nil {
			return nil
		}
		s.Status = "blocked"
		s.Attempts = run.MaxRetries
		s.ReviewRef = new("reviews/" + s.ID + ".json")
		return d.review(s.ID, "REJECT", "Escape commas and quotes in exported fields", "Add a test for an empty order list")
	})
}

func (d *driver) archiveRun(play Play) error {
	t := d.task
	if play.Git {
		branch := t.branch()
		if _, err := git(t.repo, "fetch", t.sandbox(), branch+":"+branch); err != nil {
			return err
		}
	}
	return copyDir(t.path(""), t.archive())
}

// copyDir is not atomic, and neither is the feature skill's copy.
func copyDir(from, to string) error {
	return errors.Join(os.RemoveAll(to), os.CopyFS(to, os.DirFS(from)))
}
