package github

import (
	"context"
	"fmt"
	"strings"

	"feature-factory/prime/pull"

	gh "github.com/google/go-github/v93/github"
)

// Pull returns a pull request.
func (c Client) Pull(ctx context.Context, number int) (pull.Request, error) {
	return get(ctx, c, fmt.Sprintf("/pulls/%d", number), func(w *gh.PullRequest) pull.Request {
		p := pull.Request{
			Number: w.GetNumber(), Status: pull.Open, Author: w.GetUser().GetLogin(),
			Head: w.GetHead().GetSHA(), Branch: w.GetHead().GetRef(), Base: w.GetBase().GetRef(),
			HeadRepo: strings.ToLower(w.GetHead().GetRepo().GetFullName()),
			BaseRepo: strings.ToLower(w.GetBase().GetRepo().GetFullName()),
			Draft:    w.GetDraft(), AutoMerge: w.AutoMerge != nil, ClosedAt: w.GetClosedAt().Time,
		}
		switch {
		case w.GetMerged(): // Until the merge, merge_commit_sha names a test merge.
			p.Status = pull.Merged
			p.MergeCommit = w.GetMergeCommitSHA()
		case w.GetState() == "closed":
			p.Status = pull.Closed
		case w.GetMergeable():
			p.Mergeable = pull.Clean
		case w.Mergeable != nil: // mergeable_state would not do, since a draft may say only "draft".
			p.Mergeable = pull.Conflicting
		}
		return p
	})
}
