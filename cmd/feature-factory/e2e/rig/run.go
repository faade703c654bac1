package rig

import "regexp"

// RunID matches the id of a run.
var RunID = regexp.MustCompile(`ff-[0-9a-f]{8}`)

// A Run has the fields that tests read of a run as --json and MCP give it. Its names and values are
// released, so it is declared apart from the program's own types: a change to those must not change it.
type Run struct {
	ID        string `json:"id"`
	Kind      string `json:"kind"`
	State     string `json:"state"`
	Outcome   string `json:"outcome"`
	Title     string `json:"title"`
	Asker     string `json:"asker"`
	Repo      string `json:"repo"`
	RepoPath  string `json:"repo_path"`
	Base      string `json:"base"`
	FactoryID string `json:"factory_id"`
	Mode      string `json:"mode"`
	Until     string `json:"until"`
	Reviewer  string `json:"reviewer"`
	Parent    string `json:"parent"`
	RetryOf   string `json:"retries"`
	PRURL     string `json:"pr_url"`
	Branch    string `json:"branch"`
	Sandbox   string `json:"sandbox"`

	Machine       string `json:"machine"`
	Silent        bool   `json:"machine_silent"`
	CancelPending bool   `json:"cancel_pending"`

	Unwatched        bool   `json:"unwatched"`
	WhyQueued        string `json:"why_queued"`
	PreflightFailure string `json:"obstacle"`
	Suspended        bool   `json:"paused"`
	Detail           string `json:"detail"`

	Slices   []Slice   `json:"slices"`
	Wait     *Wait     `json:"waiting_for"`
	Pull     *Pull     `json:"pull"`
	Revision *Revision `json:"revision"`

	Spent  Amounts `json:"spent"`
	Budget Amounts `json:"budget"`
	Total  Amounts `json:"total"`

	Reason    string `json:"reason"`
	Remedy    string `json:"remedy"`
	Ungated   bool   `json:"ungated"`
	Resumable bool   `json:"resumable"`
}

// A Slice is one part of a feature.
type Slice struct {
	Status string `json:"status"`
}

// A Wait is the gate or the question at which a run stands.
type Wait struct {
	Seq  int    `json:"seq"`
	Gate string `json:"gate"`
}

// A Pull is where a followed pull request stands.
type Pull struct {
	Head      string `json:"head"`
	Checks    string `json:"checks"`
	Review    string `json:"review"`
	Revising  string `json:"revising"`
	Revisions int    `json:"revisions"`
}

// A Revision is how far a revision has come.
type Revision struct {
	Cause    string `json:"cause"`
	Stage    string `json:"stage"`
	Summary  string `json:"summary"`
	Verified bool   `json:"verified"`
	Pushed   string `json:"pushed"`
}

// Amounts are what a run has spent, or may spend.
type Amounts struct {
	Turns    int     `json:"turns"`
	Tokens   int     `json:"tokens"`
	Seconds  int     `json:"seconds"`
	Cost     float64 `json:"cost_usd"`
	Unpriced int     `json:"unpriced_tokens"`
}
