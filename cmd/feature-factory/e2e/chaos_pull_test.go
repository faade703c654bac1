package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	primesim "feature-factory/prime/agent/sim"
	"feature-factory/prime/desk"
	"feature-factory/prime/run"
)

// maxPushes is how often a person pushes to one branch.
const maxPushes = 3

// notes are the files that the revisions of a work add, one each.
var notes = []string{"first", "second"}

// A sequel is what is wanted of a work's pull request.
type sequel int

const (
	noSequel sequel = iota
	followed        // until it is green, which takes a repair
	revised         // once for each of notes, and all are asked for at once
)

func (w *work) branch() string { return "feature/" + w.issue }

// revisersPlay is the play of the revisions of a work.
func (w *work) revisersPlay() primesim.Play {
	play := primesim.Play{Pace: 4 * callPace, Rules: []primesim.Rule{repairs}}
	for _, note := range notes {
		play.Rules = append(play.Rules, primesim.Rule{When: "Add the " + note + " note", Run: primesim.Commit(note+".md", note)})
	}
	return play
}

// askForRevisions follows the first result of a work. The caller holds s.mu.
func (s *storm) askForRevisions(w *work, r result) {
	if w.sequel != revised || r.outcome != string(run.Completed) || len(w.revisions) > 0 {
		return
	}
	for _, note := range notes {
		revision := &work{issue: w.issue, note: note, asker: w.asker}
		w.revisions = append(w.revisions, revision)
		s.duties.Go(func() { w.asker.ask(revision) })
	}
}

// pushMeanwhile plays the people who push to a branch just as a reviser begins, or is done.
func (s *storm) pushMeanwhile() {
	_, _ = s.prime.Await(s.ctx, func(e primesim.Entry) bool { // ends with the test
		branch := e.FactoryID
		if !strings.HasPrefix(branch, "feature/") || e.Kind != primesim.Prompt && e.Kind != primesim.Idle {
			return false
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		if n := len(s.pushed[branch]); n < maxPushes {
			if commit, err := s.origin.add(branch, map[string]string{fmt.Sprint("people/", n): "by a person\n"}); err == nil { // or it has lost a race
				s.pushed[branch] = append(s.pushed[branch], commit)
				s.note("a person pushed %.7s to %s", commit, branch)
			}
		}
		return false
	})
}

func (s *storm) takeGitHubDown(int) bool {
	s.hub.SetOutage(true)
	s.mends = append(s.mends, func() { s.hub.SetOutage(false) })
	return true
}

func (s *storm) loseGitHubsReply(int) bool {
	s.hub.LoseReply()
	return true
}

var greenPattern = regexp.MustCompile(`\nwas green on (\w{7}) `)

// isGreen reports whether a result names a commit of w's branch that passes the checks.
func (s *storm) isGreen(w *work, r result) bool {
	m := greenPattern.FindStringSubmatch(r.text)
	return m != nil && s.origin.has(m[1], fixFile) && s.origin.contains(w.branch(), m[1])
}

// judgePull holds a work's branch and its pull request against what people did, and what was reported.
func (s *storm) judgePull(v *audit, w *work, runs []desk.View, ledger []primesim.Entry) {
	_, link := s.manifest(w)
	if w.sequel == noSequel || link == "" {
		return
	}
	for _, commit := range s.pushed[w.branch()] {
		if v.theirs++; !s.origin.contains(w.branch(), commit) {
			s.fault(v, lostCommit, "a person's %.7s is not on %s", commit, w.branch())
		}
	}
	said, owed := s.said(s.tb, link), 0
	for _, r := range runs {
		if r.Kind != run.KindRevision || r.PRURL != link {
			continue
		}
		v.revisions[string(r.Revision.Cause)+" "+string(r.Outcome)]++
		if r.Revision.Stage == run.Commenting {
			owed++
		}
		if head := r.Revision.Pushed; head != "" && !s.origin.contains(w.branch(), head) {
			s.fault(v, lostCommit, "%.7s of %s is not on %s", head, r.ID, w.branch())
		} else if head != "" && !slices.ContainsFunc(said, func(text string) bool { return strings.Contains(text, head[:7]) }) {
			s.fault(v, badComment, "none tells of %.7s, which %s pushed: %q", head, r.ID, said)
		}
	}
	if len(said) != owed {
		s.fault(v, badComment, "%d revisions of #%s have left %q", owed, w.issue, said)
	}
	for _, revision := range w.revisions {
		s.judgeResults(v, revision, ledger)
	}
	for _, e := range ledger {
		if e.FactoryID == w.branch() && e.Kind == primesim.SecondDriver {
			s.fault(v, secondDriver, "%s: worker %d", w.branch(), e.PID)
		} else if e.FactoryID == w.branch() && e.Waste != "" {
			s.fault(v, lateSpend, "%s: %s of %s: %.80q", w.branch(), e.Kind, runOf(e), e.Text)
		}
	}
}
