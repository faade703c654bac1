package issues

import (
	"feature-factory/prime/journal"
	"feature-factory/prime/run"
	"feature-factory/prime/settings"
)

// A Standing is what the operator should know of the polling of a repository's issues.
type Standing struct {
	Label string `json:"label"`

	// Earlier has the open issues that had the label before it was turned on, and that it has therefore not started.
	Earlier []run.Issue `json:"earlier,omitempty"`
	// Trouble says why labels and comments are not being acted on, or is "".
	Trouble string `json:"trouble,omitempty"`
}

// Standings stores the standing of each repository, so that a digest has it even while the service is down.
type Standings struct{ Journal *journal.Journal }

func standingSetting(root string) string { return "issues.standing " + root }

// Of returns the standing of a repository under its present label.
func (s Standings) Of(repo settings.Repo) (standing Standing, err error) {
	if repo.Label != "" {
		err = s.Journal.Setting(standingSetting(repo.Path), &standing)
	}
	if standing.Label != repo.Label {
		return Standing{}, err
	}
	return standing, err
}

// Set stores the standing of the checkout at root.
func (s Standings) Set(root string, standing Standing) error {
	return s.Journal.SetSetting(standingSetting(root), standing)
}
