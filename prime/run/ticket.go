package run

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A Ticket is what its tracker has said of the ticket that a run is for. It is zero for an idea, and until it has been read.
// A revision has none.
type Ticket struct {
	Title string `json:"title,omitempty"` // one line, redacted
	Issue Issue  `json:"issue,omitzero"`  // zero unless the ticket is an issue on GitHub

	// Version identifies the text that a writer has asked for, by a label or a comment. It is "" for any other ask.
	// Such a run also waits for the issues that block its own.
	Version string `json:"version,omitempty"`

	// Snapshot says that the driver is given a copy of that text, and does not know of the issue.
	// So the feature skill does not have the pull request close it.
	Snapshot bool `json:"snapshot,omitempty"`
}

// An Issue names an issue on GitHub.
type Issue struct {
	Repo   string `json:"repo"` // as owner/name, in lower case
	Number int    `json:"number"`
}

func (i Issue) String() string { return fmt.Sprintf("%s#%d", i.Repo, i.Number) }

// FullTitle returns the line by which people know the request. That of a ticket is its reference, and then its title.
func (r Request) FullTitle() string {
	switch {
	case r.Ticket.Title == "":
		return r.Title
	case strings.Contains(r.Title, "/"): // A link would leave no room for the title in a list.
		return r.Ticket.Title
	case strings.Trim(r.Title, "0123456789") == "":
		return "#" + r.Title + " " + r.Ticket.Title
	default:
		return r.Title + " " + r.Ticket.Title
	}
}

// maxLabel is the most characters that GitHub allows in a label's name.
const maxLabel = 50

// CheckLabel refuses a name by which GitHub could not list issues.
func CheckLabel(name string) error {
	switch {
	case strings.Contains(name, ","):
		return fmt.Errorf("%q has a comma, which GitHub reads as two labels: name one label", name)
	case name == "", utf8.RuneCountInString(name) > maxLabel, strings.ContainsFunc(name, unicode.IsControl):
		return fmt.Errorf("%.60q is not a label, which has from 1 to %d characters on one line", name, maxLabel)
	}
	return nil
}
