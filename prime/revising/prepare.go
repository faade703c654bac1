package revising

import (
	"context"
	"fmt"

	"feature-factory/prime/factory"
	"feature-factory/prime/github"
	"feature-factory/prime/pull"
	"feature-factory/prime/pullrequests"
	"feature-factory/prime/redact"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
)

const (
	// logBudget is how many bytes of all failed checks' logs a brief quotes.
	logBudget = 16 << 10
	// maxLogs is how many failed checks have their logs quoted. The jobs of a matrix mostly fail alike.
	maxLogs = 4
)

// prepare makes the clone, and gathers what the revision's brief needs.
func (t Task) prepare(ctx context.Context) (run.Input, error) {
	p, err := t.readPull(ctx)
	if err != nil {
		return nil, err
	}
	if why := t.whyNeedless(ctx, p); why != "" && t.Run.Launched.IsZero() {
		return run.Needless{Why: why}, nil
	}
	if p.details.InMergeQueue {
		return nil, pullrequests.ErrInMergeQueue
	}
	if err := factory.CheckDisk(t.Config.Dir.Path); err != nil {
		return nil, refusal.Mendable(err)
	}

	prepared := run.Prepared{
		Target:    p.request.Base,
		Fork:      p.request.HeadRepo != p.request.BaseRepo,
		AutoMerge: p.request.AutoMerge,
		Story:     t.story(),
	}
	// A pull request can be given another base, as one in a stack is when the one below it is merged.
	t.Run.Base = prepared.Target
	t.Revision.Fork = prepared.Fork
	if prepared.Prepared, err = t.clone().Prepare(ctx); err != nil {
		return nil, err
	}
	prepared.Stat = t.Hide.HideTokens(prepared.Stat)
	prepared.Lacking = t.Hide.Hide(redact.URLs(prepared.Lacking))
	prepared.Logs = t.failureLogs(ctx, p.client)
	return prepared, ctx.Err()
}

// failureLogs returns an excerpt of the log of each of the first few failed checks.
func (t Task) failureLogs(ctx context.Context, client github.Client) (logs []string) {
	failed := t.Revision.Failed
	failed = failed[:min(len(failed), maxLogs)]
	for _, failure := range failed {
		log, err := client.Explain(ctx, failure, logBudget/len(failed))
		if err != nil { // The repository's own tests may still show the failure.
			log = fmt.Sprintf("Its log could not be read: %v", err)
		}
		logs = append(logs, t.Hide.Hide(redact.URLs(log)))
	}
	return logs
}

// whyNeedless says why an automatic revision has lost its purpose while it waited, which may have
// been all night, or returns "". What cannot be read counts as unchanged.
func (t Task) whyNeedless(ctx context.Context, p openPull) string {
	const mended = "there was nothing left to repair"
	switch revision := t.Revision; {
	case revision.Automatic() && p.details.InMergeQueue:
		return "the pull request had joined the merge queue while this waited"
	case revision.Cause == pull.ForConflict && p.request.Mergeable == pull.Clean && !t.stackConflicts():
		return mended
	case revision.Cause == pull.ForChecks:
		reports, err := p.client.Checks(ctx, p.request.Head)
		checks := pull.Judge(reports, pull.Demands{Required: namesOf(revision.Failed)})
		if err == nil && !checks.HasAnyOf(revision.Failed) {
			return mended
		}
	case revision.Stamp != "":
		comments, err := p.client.Comments(ctx, p.request.Number)
		if err != nil {
			return ""
		}
		stamp := pull.Conversation(comments).Stamp(revision.CommentIDs(), p.details.Resolved)
		if stamp != revision.Stamp {
			return "the conversation had moved on while this waited"
		}
	}
	return ""
}

// stackConflicts reports whether the upkeep of the pull request's stack has met a conflict, which GitHub need not see.
func (t Task) stackConflicts() bool {
	parent, _ := t.Config.Runs.Get(t.Revision.Parent) // One that cannot be read has none on record.
	return len(parent.Stack.Conflicts) > 0
}

func namesOf(failed []pull.Failure) (names []string) {
	for _, f := range failed {
		names = append(names, f.Name)
	}
	return names
}

// story returns what the run that opened the pull request was to build.
func (t Task) story() string {
	parent, err := t.Config.Runs.Get(t.Revision.Parent)
	if err == nil {
		parent, err = t.Config.Runs.WithText(parent)
	}
	if err != nil {
		return "It is no longer known."
	}
	return t.Config.Secrets.Story(parent)
}
