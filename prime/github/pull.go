package github

import (
	"context"
	"fmt"
	"strings"

	gh "github.com/google/go-github/v93/github"
)

// A State says whether a pull request is open, and if not, how it ended.
type State string

// The states of a pull request.
const (
	Open   State = "open"
	Merged State = "merged"
	Closed State = "closed" // without a merge
)

// Mergeability says whether a pull request conflicts with its base.
type Mergeability string

// What is known of a merge.
const (
	Unknown     Mergeability = "" // GitHub is still working it out: ask again
	Clean       Mergeability = "clean"
	Conflicting Mergeability = "conflicting"
)

// A Pull is a pull request.
type Pull struct {
	Number int    `json:"number"`
	State  State  `json:"state"`
	Head   string `json:"head"`   // the commit; it may lag behind a push
	Branch string `json:"branch"` // the head's branch
	Base   string `json:"base"`   // the branch that it would be merged into

	// These are owner/name in lower case, as the repositories are called now. HeadRepo is unset if the fork is gone.
	HeadRepo string `json:"head_repo,omitempty"`
	BaseRepo string `json:"base_repo"`

	Mergeable   Mergeability `json:"mergeable,omitempty"`
	MergeCommit string       `json:"merge_commit,omitempty"` // unset until it is merged
}

// Pull returns a pull request.
func (c Client) Pull(ctx context.Context, number int) (Pull, error) {
	return get(ctx, c, fmt.Sprintf("/pulls/%d", number), func(w *gh.PullRequest) Pull {
		p := Pull{
			Number: w.GetNumber(), State: Open,
			Head: w.GetHead().GetSHA(), Branch: w.GetHead().GetRef(), Base: w.GetBase().GetRef(),
			HeadRepo: strings.ToLower(w.GetHead().GetRepo().GetFullName()),
			BaseRepo: strings.ToLower(w.GetBase().GetRepo().GetFullName()),
		}
		switch {
		case w.GetMerged(): // until then, merge_commit_sha names a test merge
			p.State, p.MergeCommit = Merged, w.GetMergeCommitSHA()
		case w.GetState() == "closed":
			p.State = Closed
		case w.GetMergeable():
			p.Mergeable = Clean
		case w.Mergeable != nil: // mergeable_state would not do, since a draft may say only "draft"
			p.Mergeable = Conflicting
		}
		return p
	})
}
