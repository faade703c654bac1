package chaos

import (
	"fmt"
	"regexp"
	"strings"

	"feature-factory/cmd/feature-factory/e2e/rig"
	primesim "feature-factory/prime/agent/sim"
)

// maxPushes is how often a person pushes to one branch.
const maxPushes = 3

// notes are the files that the revisions of a work add, one each.
var notes = []string{"first", "second"}

// A followUp is what is wanted of a work's pull request.
type followUp int

const (
	noFollowUp followUp = iota
	followed            // until it is green, which takes a repair
	revised             // once for each of notes, and all are asked for at once
)

func (w *work) branch() string { return "feature/" + w.issue }

// revisersPlay is the play of the revisions of a work.
func (w *work) revisersPlay() primesim.Play {
	play := primesim.Play{Pace: 4 * rig.CallPace, Rules: []primesim.Rule{rig.Repairs}}
	for _, note := range notes {
		play.Rules = append(play.Rules, primesim.Rule{When: "Add the " + note + " note", Run: primesim.Commit(note+".md", note)})
	}
	return play
}

// askForRevisions asks for a work's revisions once it has first completed. The caller holds tr.mu.
func (tr *trial) askForRevisions(w *work, r result) {
	if w.followUp != revised || r.outcome != "completed" || len(w.revisions) > 0 {
		return
	}
	for _, note := range notes {
		revision := &work{issue: w.issue, note: note, asker: w.asker}
		w.revisions = append(w.revisions, revision)
		tr.goroutines.Go(func() { w.asker.ask(revision) })
	}
}

// pushMeanwhile plays the people who push to a branch just as a reviser begins, or is done.
func (tr *trial) pushMeanwhile() {
	// Nothing matches, so this reads the ledger until the test ends.
	_, _ = tr.Prime.Await(tr.ctx, func(e primesim.Entry) bool {
		branch := e.FactoryID
		beginsOrEnds := e.Kind == primesim.Prompt || e.Kind == primesim.Idle
		if !strings.HasPrefix(branch, "feature/") || !beginsOrEnds {
			return false
		}
		tr.mu.Lock()
		defer tr.mu.Unlock()
		if n := len(tr.pushed[branch]); n < maxPushes {
			// This fails if a revision pushes in the same instant, and the person then gives up.
			commit, err := tr.Origin.Add(branch, map[string]string{fmt.Sprint("people/", n): "by a person\n"})
			if err == nil {
				tr.pushed[branch] = append(tr.pushed[branch], commit)
				tr.note("a person pushed %.7s to %s", commit, branch)
			}
		}
		return false
	})
}

func (tr *trial) takeGitHubDown(int) bool {
	tr.Hub.SetOutage(true)
	tr.mends = append(tr.mends, func() { tr.Hub.SetOutage(false) })
	return true
}

func (tr *trial) loseGitHubsReply(int) bool {
	tr.Hub.LoseReply()
	return true
}

var greenPattern = regexp.MustCompile(`\nwas green on (\w{7}) `)

// isGreen reports whether a result names a commit of w's branch that passes the checks.
func (tr *trial) isGreen(w *work, r result) bool {
	m := greenPattern.FindStringSubmatch(r.text)
	return m != nil && tr.Origin.Has(m[1], rig.FixFile) && tr.Origin.Contains(w.branch(), m[1])
}

// checkPull compares a work's branch and its pull request with what people did, and with what was reported.
func (tr *trial) checkPull(v *audit, w *work, runs []rig.Run, ledger []primesim.Entry) {
	link := tr.manifest(w).PRURL
	if w.followUp == noFollowUp || link == "" {
		return
	}
	for _, commit := range tr.pushed[w.branch()] {
		v.theirs++
		if !tr.Origin.Contains(w.branch(), commit) {
			tr.fault(v, lostCommit, "a person's %.7s is not on %s", commit, w.branch())
		}
	}
	comments := tr.Comments(tr.TB, link)
	wantComments := 0
	for _, r := range runs {
		if r.Kind != "revision" || r.PRURL != link {
			continue
		}
		v.revisions[r.Revision.Cause+" "+r.Outcome]++
		if r.Revision.Stage == "commenting" {
			wantComments++
		}
		head := r.Revision.Pushed
		if head == "" {
			continue
		}
		if !tr.Origin.Contains(w.branch(), head) {
			tr.fault(v, lostCommit, "%.7s of %s is not on %s", head, r.ID, w.branch())
		} else if !strings.Contains(strings.Join(comments, "\n"), head[:7]) {
			tr.fault(v, badComment, "none reports %.7s, which %s pushed: %q", head, r.ID, comments)
		}
	}
	if len(comments) != wantComments {
		tr.fault(v, badComment, "%d revisions of #%s have left %q", wantComments, w.issue, comments)
	}
	for _, revision := range w.revisions {
		tr.checkResults(v, revision, ledger)
	}
	for _, e := range ledger {
		if e.FactoryID == w.branch() && e.Kind == primesim.SecondDriver {
			tr.fault(v, secondDriver, "%s: worker %d", w.branch(), e.PID)
		} else if e.FactoryID == w.branch() && e.Waste != "" {
			tr.fault(v, lateSpend, "%s: %s of %s: %.80q", w.branch(), e.Kind, rig.RunOf(e), e.Text)
		}
	}
}
