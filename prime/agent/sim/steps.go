package sim

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// someCommit stands wherever run.json must name a commit.
const someCommit = "0123456789abcdef0123456789abcdef01234567"

var artifacts = map[string]string{"story": "artifacts/story.md", "brief": "artifacts/technical-brief.md", "pre_pr": "gates/pre_pr.md"}

// initRun builds the sandbox aside and renames it into place, so that a kill -9
// at a random moment does not leave the run's id blocked for ever.
func (d *driver) initRun(play Play) error {
	j := d.job
	branch, base := j.branch(), j.base
	if base == "" {
		base, _ = git(j.repo, "branch", "--show-current")
	} else if _, err := git(j.repo, "show-ref", "--verify", "refs/heads/"+base); err != nil {
		return fmt.Errorf("there is no local branch %s; no run created", base)
	}
	switch {
	case os.Getenv("FACTORY_PUBLISHING_IDENTITY") == "":
		return errors.New("factory init requires a publishing identity; no run created")
	case exists(j.sandbox()):
		return fmt.Errorf("sandbox destination '%s' already exists without a manifest; no run created", j.sandbox())
	}
	staged := filepath.Join(filepath.Dir(j.sandbox()), ".init-"+randomHex(4))
	defer os.RemoveAll(staged)
	if play.Git {
		if err := gitAll(j.repo, []string{"clone", "--branch", base, ".", staged}, []string{"-C", staged, "switch", "-c", branch}); err != nil {
			return err
		}
	}
	now := time.Now()
	run := manifest{
		Version: 1, RunID: j.id, Branch: branch, Worktree: ".", PRBase: base, CreatedAt: stamp(now), UpdatedAt: stamp(now),
		Status: "running", Mode: j.mode, MaxParallel: 3, MaxRetries: j.retries, PRDraft: true,
		Gates: map[string]gate{}, Steps: []agentStep{}, Slices: []slice{},
	}
	if err := writeJSON(filepath.Join(staged, ".factory", j.id, "run.json"), run); err != nil {
		return err
	}
	if err := os.Rename(staged, j.sandbox()); err != nil {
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

	switch pending, revised, s := run.gateAt("pending"), run.gateAt("changes"), run.inHand(); {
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
			s.Status, s.BaseRef = "running", someCommit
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
			return errors.Join(d.acceptAgent(run), writeFile(d.job.path(report), "# Validation\n\nVerdict: GO\n"))
		})
	case len(run.Gates) == 2:
		return open("pre_pr")
	case run.PRURL == nil:
		return step("pr", func() error { return d.openPull(play, run) })
	}
	return d.end("complete", run, "completed", "draft-pr-recorded")
}

// openPull pushes whatever the branch holds. Only afterwards does the factory refuse to record a head that it has not validated.
func (d *driver) openPull(play Play, run *manifest) error {
	if !play.Publish {
		run.PRURL = new("https://github.com/example/" + filepath.Base(d.job.repo) + "/pull/7")
	} else if err := d.job.publish(run); err != nil {
		return err
	}
	if d.unvalidated(play, run) {
		run.PRURL, d.moved = nil, true
	}
	return nil
}

// head returns the commit of the run's branch.
func (d *driver) head(play Play) string {
	if !play.Git {
		return someCommit
	}
	commit, _ := git(d.job.sandbox(), "rev-parse", "refs/heads/"+d.job.branch()) // a branch that is gone matches no verdict
	return commit
}

// unvalidated reports whether the factory would refuse to go on, because the branch has moved since its validation.
func (d *driver) unvalidated(play Play, run *manifest) bool {
	return !play.Heedless && run.Validator["reviewed_head"] != d.head(play)
}

// mustRevalidate reports whether the driver knows that the branch has moved, or is about to learn it from a refused approval.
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
	d.answer, d.moved = "", false
	run.Validator["reviewed_head"] = d.head(play)
	run.Gates["pre_pr"] = gate{Status: "pending", Artifact: artifacts["pre_pr"]}
	return appendFile(d.job.path(artifacts["pre_pr"]), fmt.Appendf(nil, "\nValidated again at %s\n", d.head(play)))
}

func (d *driver) plannedSlices() []slice {
	dir := "src/"
	if d.script.play(d.job.id).Publish {
		dir += d.job.id + "/"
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
	return writeJSON(d.job.path("reviews/"+subject+".json"), object{
		"subject": subject, "reviewer": "work-reviewer", "verdict": verdict, "attempt": 1,
		"findings": []string{}, "required_fixes": append([]string{}, fixes...),
	})
}

func (d *driver) openGate(run *manifest, name string) error {
	path := d.job.path(artifacts[name])
	run.Gates[name] = gate{Status: "pending", Artifact: artifacts[name]}
	if exists(path) { // revised when the changes were asked for
		return nil
	}
	err := writeFile(path, fmt.Sprintf("# %s: %s\n\nA simulated %s, for run %s.\n", name, d.job.title(), name, run.RunID))
	if name != "brief" {
		return err
	}
	return errors.Join(err, d.acceptAgent(run),
		writeFile(d.job.path("plan/plan.md"), "# Plan\n\n1. store\n2. api\n3. ui\n"),
		writeJSON(d.job.path("plan/slices.json"), object{"slices": d.plannedSlices()}))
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
		d.answer, d.moved = "", false
		run.Gates[name] = gate{status, new(stamp(time.Now())), artifacts[name]}
		if status != "changes" {
			return nil
		}
		return appendFile(d.job.path(artifacts[name]), []byte("\nRevised for "+answer+"\n"))
	})
}

func (d *driver) merge(play Play, s *slice) error {
	s.Status, s.ReviewRef, s.MergeCommit = "merged", new("reviews/"+s.ID+".json"), new(someCommit)
	if err := d.review(s.ID, "APPROVE"); err != nil || !play.Git {
		return err
	}
	file := s.Paths[0]
	if err := writeFile(filepath.Join(d.job.sandbox(), file), "Simulated work on: "+d.job.request+"\n"); err != nil {
		return err
	}
	return gitAll(d.job.sandbox(), []string{"add", file}, []string{"commit", "--allow-empty", "-m", "Add the " + s.ID + " slice"})
}

// end is a step that parks or finishes the run. Any slice in hand is to blame.
func (d *driver) end(step string, run *manifest, status, reason string) move {
	return d.change(step, run, func() error {
		s := run.inHand()
		run.Status, run.Result = status, &result{status, cmp.Or(reason, "the reviewer's findings need a person's decision")}
		if s == nil {
			return nil
		}
		s.Status, s.Attempts, s.ReviewRef = "blocked", run.MaxRetries, new("reviews/"+s.ID+".json")
		return d.review(s.ID, "REJECT", "Escape commas and quotes in exported fields", "Add a test for an empty order list")
	})
}

func (d *driver) archiveRun(play Play) error {
	j := d.job
	if branch := j.branch(); play.Git {
		if _, err := git(j.repo, "fetch", j.sandbox(), branch+":"+branch); err != nil {
			return err
		}
	}
	return copyDir(j.path(""), j.archive())
}

// copyDir is not atomic, and neither is the factory's copy.
func copyDir(from, to string) error {
	return errors.Join(os.RemoveAll(to), os.CopyFS(to, os.DirFS(from)))
}
