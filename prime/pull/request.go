package pull

import "time"

// A Status says whether a pull request is open, and if not, how it ended.
type Status string

// These are the statuses of a pull request.
const (
	Open   Status = "open"
	Merged Status = "merged"
	Closed Status = "closed" // It was closed without a merge.
)

// Mergeability says whether a pull request conflicts with its base.
type Mergeability string

// These are the values of Mergeability.
const (
	Unknown     Mergeability = "" // GitHub is still working it out, so ask again.
	Clean       Mergeability = "clean"
	Conflicting Mergeability = "conflicting"
)

// A Request is a pull request, without its checks and comments.
type Request struct {
	Number int    `json:"number"`
	Status Status `json:"status"`
	Author string `json:"author,omitempty"` // This login opened it, and also posts our comments.
	Head   string `json:"head"`             // It is the head commit, and may lag behind a push.
	Branch string `json:"branch"`           // It is the head's branch.
	Base   string `json:"base"`             // It would be merged into this branch.

	// These are owner/name in lower case, as the repositories are called now. HeadRepo is unset if the fork is gone.
	HeadRepo string `json:"head_repo,omitempty"`
	BaseRepo string `json:"base_repo"`

	Draft       bool         `json:"draft,omitempty"`
	AutoMerge   bool         `json:"auto_merge,omitempty"` // GitHub merges it as soon as its rules are met.
	Mergeable   Mergeability `json:"mergeable,omitempty"`
	MergeCommit string       `json:"merge_commit,omitempty"` // It is unset until the merge.
	ClosedAt    time.Time    `json:"closed_at,omitzero"`
}

// Details are read only when a revision may follow, since each query for them counts against the rate limit.
type Details struct {
	InMergeQueue bool
	Resolved     []int64  // These threads are resolved. Each is known by its first comment.
	Writers      []string // These reviewers may push to the repository.
}
