package markdown

import (
	"fmt"

	"feature-factory/prime/desk"
	"feature-factory/prime/pull"
	"feature-factory/prime/run"
)

// pullRequest words the run's pull request and its checks, or returns "" if it has none.
func (s subject) pullRequest() string {
	if s.PRURL == "" {
		return ""
	}
	link := paragraphs("Pull request: "+s.quote.pullLink(s.PRURL), s.stack())
	if s.Pull == nil {
		return link
	}
	state := s.pullState()
	if s.State == run.Ended && s.Pull.State != pull.Merged { // Nothing polls it any more.
		return paragraphs(link, unlessEmpty("As last seen, %s.", state))
	}
	return paragraphs(link, sentences(unlessEmpty("Now %s.", state), s.review()))
}

// stack words what the run's pull request stands on, or returns "" for nothing.
func (s subject) stack() string {
	switch {
	case s.Stack == nil:
		return ""
	case s.Stack.Trouble != "": // That may quote git.
		return "Its stack needs a person, and " + s.inShell("status") + " shows the operator why."
	case s.Stack.PRURL == "" || s.Stack.Base == s.Base:
		return ""
	default:
		below := s.quote.pullLink(s.Stack.PRURL)
		return fmt.Sprintf("It stands on %s. Merge that first, and this one is then retargeted to %s.", below, s.quote.inline(s.Base))
	}
}

// pullState words in a clause where a followed pull request stands, or returns "" if that is not known.
func (s subject) pullState() string {
	switch p := s.Pull; {
	case p.State == pull.Merged:
		return "it is merged"
	case p.State == pull.Closed:
		return "it is closed"
	case p.Trouble != "":
		return "it cannot be read, and " + s.inShell("status") + " shows the operator why"
	case p.Revising != "" && s.RevisionWaits != "":
		return "its revision `" + p.Revising + "` waits for an answer there"
	case p.Revising != "":
		return "it is being revised by `" + p.Revising + "`"
	case p.Conflict:
		return "it conflicts with its base"
	case p.Checks == "":
		return ""
	case p.Checks == pull.Green && p.Unproven:
		return fmt.Sprintf("its checks are green on `%.7s`, though none is known to run tests", p.Head)
	case p.Checks == pull.Green:
		return fmt.Sprintf("its checks are green on `%.7s`", p.Head)
	case p.Checks == pull.Red:
		return "its checks are red" + unlessEmpty(": %s", s.quote.few(p.Failed))
	case p.Checks == pull.Pending:
		return "it waits for checks" + unlessEmpty(": %s", s.quote.few(p.Pending))
	case p.Checks == pull.Untested:
		return "it is " + pull.UntestedText
	case p.Checks == pull.Stuck:
		return "its checks need a person"
	default:
		return "no check has tested it"
	}
}

// review says that the run waits for its reviewer on the mesh, if it does.
func (s subject) review() string {
	if s.State != run.Following || s.Pull.Review != pull.Asked {
		return ""
	}
	return "It waits for a review by the peer " + s.quote.inline(s.Reviewer) + "."
}

// Footer words the end of a pull request's body: which run made it, who asked, and what it cost with all its revisions.
func Footer(v desk.View, revisions Revisions, public func(string) string) string {
	s := subject{v, public}
	cost := "Cost so far"
	if s.State == run.Ended {
		cost = "Cost"
	}
	return fmt.Sprintf("Made by feature-factory's run `%s`, which %s asked for. %s: %s.", s.ID, s.asker(), cost, s.cost(revisions))
}

// Closes words the line with which a pull request in the repository named pullRepo closes an issue.
func Closes(issue run.Issue, pullRepo string) string {
	if issue.Repo == pullRepo {
		return fmt.Sprintf("Closes #%d", issue.Number)
	}
	return "Closes " + issue.String()
}
