package sim

import "time"

// These are not go-github's types, which leave out a null, and which the client is to be tested against.

type wireError struct {
	Message string `json:"message"`
	Docs    string `json:"documentation_url"`
}

type wireUser struct {
	Login string `json:"login"`
	Type  string `json:"type"`
}

type wireRepo struct {
	ID            int64            `json:"id"`
	FullName      string           `json:"full_name"`
	Private       bool             `json:"private"`
	DefaultBranch string           `json:"default_branch,omitempty"`
	Permissions   *wirePermissions `json:"permissions,omitempty"`
}

type wirePermissions struct {
	Admin bool `json:"admin"`
	Push  bool `json:"push"`
	Pull  bool `json:"pull"`
}

type wirePermission struct {
	Permission string    `json:"permission"`
	Role       string    `json:"role_name"`
	User       *wireUser `json:"user"`
}

type wireBranch struct {
	Name       string         `json:"name"`
	Commit     wireCommit     `json:"commit"`
	Protection wireProtection `json:"protection"`
}

type wireCommit struct {
	SHA string `json:"sha"`
}

type wireProtection struct {
	Required wireContexts `json:"required_status_checks"`
}

type wireContexts struct {
	Contexts []string       `json:"contexts"`
	Checks   []wireAppCheck `json:"checks"`
}

type wireAppCheck struct {
	Context string `json:"context"`
	App     *int64 `json:"app_id"`
}

type wireRule struct {
	Type       string             `json:"type"`
	Parameters wireRuleParameters `json:"parameters"`
}

type wireRuleParameters struct {
	Strict bool           `json:"strict_required_status_checks_policy"`
	Checks []wireRequired `json:"required_status_checks"`
}

type wireRequired struct {
	Context string `json:"context"`
}

type wireListedPull struct {
	ID          int64     `json:"id"`
	Number      int       `json:"number"`
	Link        string    `json:"html_url"`
	State       string    `json:"state"`
	Title       string    `json:"title"`
	Body        string    `json:"body"`
	Draft       bool      `json:"draft"`
	Head        wireRef   `json:"head"`
	Base        wireRef   `json:"base"`
	Updated     time.Time `json:"updated_at"`
	MergeCommit string    `json:"merge_commit_sha"`
}

type wirePull struct {
	wireListedPull
	Merged         bool   `json:"merged"`
	Mergeable      *bool  `json:"mergeable"`
	MergeableState string `json:"mergeable_state"`
}

type wireRef struct {
	Ref  string    `json:"ref"`
	SHA  string    `json:"sha"`
	Repo *wireRepo `json:"repo"`
}

type wireSaid struct {
	ID   int64     `json:"id"`
	User *wireUser `json:"user"`
	Body string    `json:"body"`
	Link string    `json:"html_url"`
}

type wireComment struct {
	wireSaid
	Created time.Time `json:"created_at"`
	Updated time.Time `json:"updated_at"`
}

type wireInline struct {
	wireComment
	Review  int64  `json:"pull_request_review_id"`
	ReplyTo int64  `json:"in_reply_to_id,omitempty"`
	Path    string `json:"path"`
	Line    int    `json:"line"`
	Hunk    string `json:"diff_hunk"`
}

type wireReview struct {
	wireSaid
	State     string    `json:"state"`
	Submitted time.Time `json:"submitted_at,omitzero"`
}

type wireProgress struct {
	Status     string  `json:"status"`
	Conclusion *string `json:"conclusion"`
}

type wireCheck struct {
	ID   int64  `json:"id"`
	Name string `json:"name"`
	Head string `json:"head_sha"`
	wireProgress
}

type wireCheckRuns struct {
	Total     int            `json:"total_count"`
	CheckRuns []wireCheckRun `json:"check_runs"`
}

type wireCheckRun struct {
	wireCheck
	Suite  wireSuite  `json:"check_suite"`
	Output wireOutput `json:"output"`
}

type wireSuite struct {
	ID int64 `json:"id"`
}

type wireOutput struct {
	Title   string `json:"title"`
	Summary string `json:"summary"`
}

type wireStatuses struct {
	State    string       `json:"state"`
	Total    int          `json:"total_count"`
	Statuses []wireStatus `json:"statuses"`
}

type wireStatus struct {
	ID          int64  `json:"id"`
	Context     string `json:"context"`
	State       string `json:"state"`
	Description string `json:"description"`
}

type wireRuns struct {
	Total int       `json:"total_count"`
	Runs  []wireRun `json:"workflow_runs"`
}

type wireRun struct {
	wireCheck
	Workflow uint32    `json:"workflow_id"`
	Event    string    `json:"event"`
	Attempt  int       `json:"run_attempt"`
	Suite    int64     `json:"check_suite_id"`
	Updated  time.Time `json:"updated_at"`
}

type wireJobs struct {
	Total int       `json:"total_count"`
	Jobs  []wireJob `json:"jobs"`
}

type wireJob struct {
	wireCheck
	Run   int64      `json:"run_id"`
	Steps []wireStep `json:"steps"`
}

type wireStep struct {
	Name   string `json:"name"`
	Number int    `json:"number"`
	wireProgress
}
