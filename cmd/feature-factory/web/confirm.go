package web

import (
	"fmt"
	"slices"
	"strings"

	"feature-factory/mesh/wording"
	"feature-factory/prime/admission"
	"feature-factory/prime/desk"
	"feature-factory/prime/run"
)

// startQuestion says what a start would really do, before any money is spent on it.
// It has a line for each piece of work, and says nothing that changes by itself from one moment to the next.
func startQuestion(previews []desk.Preview) string {
	var lines []string
	for _, p := range previews {
		lines = append(lines, previewLine(p))
	}
	return strings.Join(lines, "\n")
}

func allRefused(previews []desk.Preview) bool {
	return !slices.ContainsFunc(previews, func(p desk.Preview) bool { return p.Problem == "" })
}

func previewLine(p desk.Preview) string {
	if p.Problem != "" {
		return fmt.Sprintf("%s would be refused: %s", p.Reference, p.Problem)
	}
	v := wording.Mesh.View(p.Run)
	work := fmt.Sprintf("“%s” in %s (%s)", v.Title, v.Repo, v.RepoPath)
	caps := capsOf(v.Budget)
	switch {
	case p.How == admission.Created:
		return fmt.Sprintf("Start a new run for %s, from %s. It may spend %s, and opens a pull request.", work, v.Base, caps)
	case p.How == admission.Joined:
		return fmt.Sprintf("Join %s, which is already under way for %s. Nothing new starts, and it may spend %s.",
			v.ID, work, caps)
	case p.How == admission.Existing:
		return fmt.Sprintf("Show the result of %s, which has completed %s. Nothing starts, and nothing is spent.", v.ID, work)
	case v.State == run.Following:
		return fmt.Sprintf("Resume %s, to follow the pull request of %s. Its repairs may spend %s.", v.ID, work, caps)
	default:
		return fmt.Sprintf("Resume %s, the ended run of %s. It gets a new budget, and may spend %s.", v.ID, work, caps)
	}
}

// capsOf words the most that a budget allows.
func capsOf(budget desk.Amounts) string {
	others := fmt.Sprintf("%s, %d turns and %s tokens", wording.Span(budget.Time()), budget.Turns, wording.Count(budget.Tokens))
	if budget.Cost > 0 {
		return "up to " + wording.Dollars(budget.Cost) + ", " + others
	}
	return "up to " + others + ", with no cap on cost"
}
