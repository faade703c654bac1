package markdown

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"feature-factory/prime/desk"
	"feature-factory/prime/run"
)

// An Artifact is one of the files that are shown at a gate.
type Artifact struct {
	Name, Text string
	Unreadable bool
}

// A Showing is what a comment about a wait needs besides the run.
type Showing struct {
	Artifacts []Artifact
	// Unheard says that the comment goes where no command is read, as on a fork's upstream.
	Unheard bool
}

// Wait words the gate or the question that a run waits at, and how to answer it. The run must be waiting.
func Wait(v desk.View, showing Showing, public func(string) string) string {
	s := subject{v, public}
	headline, answers := s.headline(s.waitsFor()), s.answers()
	if showing.Unheard {
		answers = "No command is read in this repository. To answer, the operator starts from " + s.inShell("status") + "."
	}
	if s.Wait.Gate == "" {
		return paragraphs(headline, s.quote.prose(s.Wait.Words), answers)
	}

	var change string
	if s.Revision != nil {
		change = unlessEmpty("Its driver sums the change up:\n\n%s", s.quote.prose(s.Wait.Words))
	} else if s.Wait.Commit != "" {
		change = "The code is not on GitHub until that is approved. The operator can read it with " + s.inShell("diff") + "."
	}
	// The answers come before the artifacts, which may fill many screens.
	opening := paragraphs(headline, s.quote.prose(remarks(s.Wait.Summary, showing.Artifacts)), change, answers)
	return paragraphs(opening, s.artifacts(showing.Artifacts, maxComment-weight(opening)))
}

// waitsFor words in a clause what a waiting run waits for.
func (s subject) waitsFor() string {
	switch gate := s.Wait.Gate; {
	case gate == "":
		return "has a question"
	case slices.Contains(run.GateNames, gate):
		return "waits at the `" + gate + "` gate"
	default:
		return "waits at a gate"
	}
}

// usualAnswer spells the command with which a waiting run goes on.
func (s subject) usualAnswer() string {
	if s.Wait.Gate == "" {
		return command("steer <answer>")
	}
	return command("approve" + unlessEmpty(" %.7s", s.Wait.Commit))
}

func (s subject) answers() string {
	items := []string{"Someone with write access can answer with a comment:", ""}
	if s.Wait.Gate == "" {
		items = append(items, "- "+s.usualAnswer()+" passes the answer on.")
	} else {
		items = append(items, "- "+s.usualAnswer()+" lets it go on.", "- "+command("changes <what>")+" sends it back.")
	}
	return strings.Join(append(items, "- "+command("cancel")+" ends it."), "\n")
}

// remarks returns a gate's summary without the start of its first artifact, with which that may end.
func remarks(summary string, artifacts []Artifact) string {
	hasText := func(a Artifact) bool { return a.Text != "" }
	first := slices.IndexFunc(artifacts, hasText)
	if first < 0 {
		return summary
	}
	artifact, start := strings.TrimSpace(artifacts[first].Text), 0
	for line := range strings.Lines(summary) {
		if strings.HasPrefix(artifact, strings.TrimSpace(strings.TrimRight(summary[start:], "…"))) {
			break
		}
		start += len(line)
	}
	return summary[:start]
}

// artifacts quotes the artifacts in their order. The short ones are whole, and the long ones share the room that is left.
func (s subject) artifacts(artifacts []Artifact, room int) string {
	artifacts = slices.Clone(artifacts)
	shortestFirst := make([]int, len(artifacts))
	for i, a := range artifacts {
		artifacts[i].Text = s.quote.visible(a.Text)
		shortestFirst[i] = i
	}
	slices.SortStableFunc(shortestFirst, func(a, b int) int { return len(artifacts[a].Text) - len(artifacts[b].Text) })

	quoted := make([]string, len(artifacts))
	for done, i := range shortestFirst {
		const separator = len("\n\n")
		quoted[i] = s.artifact(artifacts[i], room/(len(artifacts)-done)-separator)
		room -= weight(quoted[i]) + separator
	}
	return paragraphs(quoted...)
}

// artifact quotes one artifact, whose text is visible already, within room.
func (s subject) artifact(a Artifact, room int) string {
	name, verb := s.quote.inline(a.Name), "status"
	language := "text"
	switch path.Ext(a.Name) {
	case ".md":
		language = "markdown"
	case ".json":
		language = "json"
	case ".diff":
		language = "diff"
		verb = "diff"
	}
	if a.Unreadable {
		return fmt.Sprintf("The artifact %s cannot be read. The operator can look for it with %s.", name, s.inShell(verb))
	}
	if language != "diff" { // A broken line of a diff would pass for another.
		a.Text = wrap(a.Text)
	}
	cutTitle := fmt.Sprintf("The artifact %s, **cut to fit**. The operator finds all of it with %s:", name, s.inShell(verb))
	quoted, cut := block(a.Text, language, room-weight(cutTitle)-len("\n\n"))
	if cut {
		return paragraphs(cutTitle, quoted)
	}
	return paragraphs("The artifact "+name+":", quoted)
}
