package desk

import (
	"context"

	"feature-factory/prime/agent"
	"feature-factory/prime/machines"
	"feature-factory/prime/run"
)

// lastEntries is how many of a transcript's last entries a dossier has.
const lastEntries = 12

// A Dossier is a run's report, with its revisions and the end of its transcript. Its text is redacted.
type Dossier struct {
	Report
	Revisions  []View // oldest first
	Transcript []agent.Entry
	Next       NextBudgets
}

// NextBudgets are the budgets that a run's work would get if someone resumed, retried or revised it.
type NextBudgets struct {
	Resumed Amounts
	Afresh  Amounts // for a retry or a revision
	Most    Amounts // the profile's, up to which a resume may raise the caps
}

// Dossier returns all that a page shows of the named run, except its files.
func (d Desk) Dossier(c Caller, name string) (dossier Dossier, err error) {
	r, err := d.Find(c, name)
	if err != nil {
		return dossier, err
	}
	if dossier.Report, err = d.Report(r); err != nil {
		return dossier, err
	}
	revisions, err := d.read.Runs.Revisions(r.ID)
	if err != nil {
		return dossier, err
	}
	dossier.Revisions = d.replyAbout(revisions...).Runs
	resumed, afresh := d.read.Planner.NextBudgets(r)
	dossier.Next = NextBudgets{Resumed: AmountsOf(resumed), Afresh: AmountsOf(afresh)}
	dossier.Next.Most = AmountsOf(d.read.Settings.Current().LimitOf(r).Budget)
	if !r.Site.Away {
		dossier.Transcript, err = d.readTail(r, c.Env)
		return dossier, err
	}
	if d.Pool != nil {
		// The rest is worth showing without it, and says if the machine is silent.
		dossier.Transcript, _ = tailCall.Read(context.Background(), d.Pool, machines.Address{Run: r.ID}, r.ID)
		dossier.Hide(c.Env)
	}
	return dossier, nil
}

// readTail reads the end of the transcript of one of this machine's runs.
func (d Desk) readTail(r run.Run, callerEnv []string) (tail []agent.Entry, err error) {
	entries, err := agent.LastEntries(d.read.Dir.Transcript(r.ID), lastEntries)
	secrets := d.read.Secrets.ForOwnText(r, callerEnv)
	for _, e := range entries {
		tail = appendRedacted(tail, e, secrets)
	}
	return tail, err
}
