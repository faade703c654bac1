package sim

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"net/http"
	"slices"
	"strings"
	"time"
)

// A Build is one occasion for CI to run.
type Build struct {
	Dir            string // It is the repository's folder.
	Commit, Branch string
	Base           string // The pull request goes into this branch when the build starts. On a base, it is Branch.
	OnBase         bool   // Commit is the tip of a base, and not a pull request's head.
	Attempt        int    // It is 1, and one more for each rerun.
	Draft          bool   // The pull request is a draft.
	// Cause is "" for a new commit, or else what was given to [Repo.Trigger], or "reopened".
	Cause string
}

// A Job is one job of Actions, and how it ends.
type Job struct {
	// Name is unset for a run that has no jobs, such as a startup_failure or one that is action_required.
	Name       string
	Workflow   string // The jobs of one workflow make one run. The default is "CI".
	Conclusion string // The default is "success". A status such as "waiting" leaves the job unfinished.
	Step       string // It names the step that has that conclusion. The default is "Run " and the name.
	Log        string // That step prints this.
	Held       bool   // The job is in progress until [Repo.Release].

	// Event has started its run; unset is "pull_request", or "push" on a base. Each event makes a run of its own.
	Event           string
	ContinueOnError bool   // Its failure does not fail its run.
	Refused         string // It says why the job fails with no step and no log. Only an annotation shows this.
	Annotations     []Annotation
}

func (j *job) annotations() []Annotation {
	switch {
	case j.Refused != "":
		return []Annotation{{Path: ".github", Line: 1, Message: j.Refused}}
	case j.state() == "failure":
		exit := Annotation{Path: ".github", Line: 9, Message: "Process completed with exit code 1."}
		return append([]Annotation{exit}, j.Annotations...)
	}
	return j.Annotations
}

type job struct {
	Job
	id int64
}

func (j *job) state() string {
	if j.Held {
		return "in_progress"
	}
	return j.Conclusion
}

func (j *job) succeeded() bool {
	return slices.Contains([]string{"success", "neutral", "skipped"}, j.state())
}

type run struct {
	id, suite int64
	workflow  string
	event     string
	build     Build
	jobs      []*job // These are the jobs of the latest attempt.
	earlier   []*job // These are of earlier attempts, whose logs can still be read.
	updated   time.Time
}

func (r *run) state() string {
	counted := filter(r.jobs, func(j *job) bool { return !j.ContinueOnError || j.Held })
	for _, state := range []string{"in_progress", "queued", "waiting", "failure", "timed_out"} {
		if find(counted, func(j *job) bool { return j.state() == state }) != nil {
			return state
		}
	}
	if odd := find(counted, func(j *job) bool { return !j.succeeded() }); odd != nil {
		return odd.state()
	}
	if find(r.jobs, func(j *job) bool { return j.state() != "skipped" }) == nil {
		return "skipped"
	}
	return "success"
}

func (r *run) named() []*job { return filter(r.jobs, func(j *job) bool { return j.Name != "" }) }

// askCI returns the jobs of a build.
func (r *Repo) askCI(b Build) (jobs []*job) {
	if r.server.options.CI == nil {
		return nil
	}
	for _, j := range r.server.options.CI(b) {
		if j.Refused != "" {
			j.Conclusion = "failure"
		}
		if b.OnBase {
			j.Event = cmp.Or(j.Event, "push")
		}
		j.Event = cmp.Or(j.Event, "pull_request")
		j.Workflow = cmp.Or(j.Workflow, "CI")
		j.Conclusion = cmp.Or(j.Conclusion, "success")
		j.Step = cmp.Or(j.Step, "Run "+j.Name)
		jobs = append(jobs, &job{j, r.server.newID()})
	}
	return jobs
}

// start makes a run of each workflow.
func (r *Repo) start(b Build) {
	b.Dir = r.git.dir
	b.Attempt = 1
	first := len(r.runs)
	for _, j := range r.askCI(b) {
		own := find(r.runs[first:], func(other *run) bool { return other.workflow == j.Workflow && other.event == j.Event })
		if own == nil {
			own = &run{
				id: r.server.newID(), suite: r.server.newID(), workflow: j.Workflow, event: j.Event, build: b, updated: now(),
			}
			r.runs = append(r.runs, own)
		}
		own.jobs = append(own.jobs, j)
	}
}

func (r *Repo) runsOf(commit string) []*run {
	return filter(r.runs, func(run *run) bool { return commit == "" || run.build.Commit == commit })
}

// endHeld ends the jobs that are held on a commit. An empty commit means any, and an empty conclusion each job's own.
func (r *Repo) endHeld(commit, conclusion string) (ended int) {
	for _, run := range r.runsOf(commit) {
		for _, j := range filter(run.jobs, func(j *job) bool { return j.Held }) {
			j.Held = false
			j.Conclusion = cmp.Or(conclusion, j.Conclusion)
			run.updated = now()
			ended++
		}
	}
	return ended
}

// Release lets every job that is held now end, and returns how many there were.
func (r *Repo) Release() int {
	defer r.lock()()
	return r.endHeld("", "")
}

// Retrigger starts new runs on a commit that has had some. The old ones stay listed, with their held jobs cancelled.
func (r *Repo) Retrigger(commit string) {
	defer r.lock()()
	r.endHeld(commit, "cancelled")
	r.start(r.runsOf(commit)[0].build)
}

// Trigger has CI asked again about a commit that has had runs, as a label or a schedule would. Those go on as they are.
func (r *Repo) Trigger(commit, cause string) {
	defer r.lock()()
	build := r.runsOf(commit)[0].build
	build.Cause = cause
	r.start(build)
}

func onRun(handle func(call, *run) reply) func(call) reply {
	return func(c call) reply {
		if found := find(c.repo.runs, func(r *run) bool { return r.id == c.number("id") }); found != nil {
			return handle(c, found)
		}
		return notFound()
	}
}

func listRuns(c call) reply {
	runs := c.repo.runsOf(c.FormValue("head_sha"))
	slices.Reverse(runs)
	return ok(object{"total_count": len(runs), "workflow_runs": paged(c, runs, (*run).wire)})
}

func (r *run) wire() object {
	return with(progress(r.workflow, r.state()), object{
		"id": r.id, "head_sha": r.build.Commit, "workflow_id": crc32.ChecksumIEEE([]byte(r.workflow)),
		"event": r.event, "run_attempt": r.build.Attempt, "check_suite_id": r.suite, "updated_at": r.updated,
	})
}

func listJobs(c call, r *run) reply {
	return ok(object{"total_count": len(r.named()), "jobs": paged(c, r.named(), r.wireJob)})
}

func (r *run) wireJob(j *job) object {
	steps := []object{
		with(progress("Set up job", "success"), object{"number": 1}),
		with(progress(j.Step, j.state()), object{"number": 2}),
	}
	if j.state() == "waiting" || j.state() == "skipped" || j.Refused != "" {
		steps = steps[:0]
	}
	return with(progress(j.Name, j.state()), object{"id": j.id, "head_sha": r.build.Commit, "run_id": r.id, "steps": steps})
}

// postRerun keeps the jobs that succeeded, and takes the others from CI's answer for the next attempt.
func postRerun(c call, r *run) reply {
	if state := r.state(); unfinished(state) || state == "success" || state == "startup_failure" {
		return fail(http.StatusForbidden, "This workflow run cannot be retried")
	}
	r.build.Attempt++
	r.earlier = append(r.earlier, r.jobs...)
	r.jobs = filter(r.jobs, (*job).succeeded)
	r.updated = now()
	for _, again := range c.repo.askCI(r.build) {
		kept := find(r.jobs, func(j *job) bool { return j.Name == again.Name }) != nil
		if again.Workflow == r.workflow && again.Event == r.event && !kept {
			r.jobs = append(r.jobs, again)
		}
	}
	return reply{http.StatusCreated, struct{}{}}
}

func (r *Repo) job(id int64) (*run, *job) {
	for _, run := range r.runs {
		if j := find(slices.Concat(run.jobs, run.earlier), func(j *job) bool { return j.id == id }); j != nil {
			return run, j
		}
	}
	return nil, nil
}

func getJob(c call) reply {
	if run, j := c.repo.job(c.number("id")); j != nil {
		return ok(run.wireJob(j))
	}
	return notFound()
}

func getLog(c call) reply {
	_, j := c.repo.job(c.number("id"))
	if j == nil || j.Held || j.Refused != "" {
		return notFound()
	}
	c.header.Set("Location", fmt.Sprintf("%s/store/%d?sig=signature", c.repo.server.URL, j.id))
	return reply{status: http.StatusFound}
}

// serveLog is the store of logs, which is no part of the API.
func (s *Server) serveLog(w http.ResponseWriter, req *http.Request) {
	defer s.lock()()
	for _, r := range s.repos {
		if _, j := r.job(call{Request: req}.number("id")); j != nil && tokenOf(req) == "" {
			s.record(req, http.StatusOK, false)
			_, _ = fmt.Fprint(w, "\ufeff")
			for line := range strings.Lines(j.printed()) {
				_, _ = fmt.Fprint(w, now().Format("2006-01-02T15:04:05.0000000Z "), line)
			}
			return
		}
	}
	s.record(req, http.StatusForbidden, false)
	http.Error(w, "Server failed to authenticate the request", http.StatusForbidden)
}

// printed is the job's log with the runner's own lines around it.
func (j *job) printed() string {
	log := fmt.Sprintf("##[group]%s\n\x1b[36;1m%[1]s\x1b[0m\n##[endgroup]\n%s\n", j.Step, strings.TrimSuffix(j.Log, "\n"))
	if !j.succeeded() {
		log += "##[error]Process completed with exit code 1.\n"
	}
	return log + "Post job cleanup.\nCleaning up orphan processes\n"
}
