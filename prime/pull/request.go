package pull

import "time"

// A Status says whether a pull request is open, and if not, how it ended.
type Status string

// The statuses of a pull request.
const (
	Open   Status = "open"
	Merged Status = "merged"
	Closed Status = "closed" // without a merge
)

// Mergeability says whether a pull request conflicts with its base.
type Mergeability string

// What is known of a merge.
const (
	Unknown     Mergeability = "" // GitHub is still working it out: ask again
	Clean       Mergeability = "clean"
	Conflicting Mergeability = "conflicting"
)

// A Request is a pull request, without its checks and comments.
type Request struct {
	Number int    `json:"number"`
	Status Status `json:"status"`
	Author string `json:"author,omitempty"` // the login that opened it, which is also the one that our comments have
	Head   string `json:"head"`             // the commit; it may lag behind a push
	Branch string `json:"branch"`           // the head's branch
	Base   string `json:"base"`             // the branch that it would be merged into

	// These are owner/name in lower case, as the repositories are called now. HeadRepo is unset if the fork is gone.
	HeadRepo string `json:"head_repo,omitempty"`
	BaseRepo string `json:"base_repo"`

	Draft       bool         `json:"draft,omitempty"`
	AutoMerge   bool         `json:"auto_merge,omitempty"` // GitHub merges it as soon as its rules are met
	Mergeable   Mergeability `json:"mergeable,omitempty"`
	MergeCommit string       `json:"merge_commit,omitempty"` // unset until it is merged
	ClosedAt    time.Time    `json:"closed_at,omitzero"`
}

// Details are what is read of a pull request only when a revision may follow, since asking is never free.
type Details struct {
	InMergeQueue bool
	Resolved     []int64  // the threads that have been resolved, each by its first comment
	Writers      []string // those of its reviewers who may push to the repository
}
