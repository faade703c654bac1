package pull

import (
	"slices"
	"strings"
	"unicode"
)

// A purpose is what a check is for. GitHub does not say, so it is read from the check's name.
type purpose int

const (
	forCode     purpose = iota // it judges the code in some way, as a build or a linter does; so is any that is not understood
	forTests                   // it runs tests
	forChores                  // it labels, deploys or the like, so its passing says nothing of the code
	forApproval                // it waits for a person's word
)

var (
	testWords = strings.Fields(`test tests testing spec specs unit unittest unittests integration e2e
		pytest tox nox jest vitest mocha cypress playwright rspec minitest phpunit junit ctest nextest`)
	// A job such as "tests passed" sums up others, and often passes when they were skipped.
	summaryWords  = strings.Fields(`ok pass passed success succeeded green status result results summary report gate complete required`)
	lintWords     = strings.Fields(`lint linter linting format formatting fmt style vet clippy typecheck`)
	approvalWords = strings.Fields(`approval approvals approve approved approvers pullapprove codeowners policybot tide`)
	choreWords    = strings.Fields(`label labels labeler labeller labeling labelling autolabel triage assign assignee assigner
		greeting greetings welcome stale cla dco wip title semantic automerge dependabot notify notification
		changes changed filter deploy deployment preview release publish`)
)

// purposeOf tells what a check is for by its name. For a job that does not say, its workflow's name may.
func purposeOf(name, workflow string) purpose {
	words := wordsOf(name)
	has := func(list []string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(list, word) })
	}
	switch {
	case has(testWords) && !has(summaryWords):
		return forTests
	case has(approvalWords), strings.Contains(strings.ToLower(name), "policy-bot"):
		return forApproval
	case has([]string{"review", "reviews", "reviewers"}) && has([]string{"require", "required", "requires"}):
		return forApproval
	case has(lintWords):
		return forCode
	case has(choreWords) && !has([]string{"build", "compile"}):
		return forChores
	case has(summaryWords), has([]string{"setup", "prepare"}), workflow == "":
		return forCode
	default:
		return purposeOf(workflow, "")
	}
}

// wordsOf splits text into words in lower case.
func wordsOf(text string) []string {
	return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// family returns the name that all jobs of a matrix share.
func family(name string) string {
	name, _, _ = strings.Cut(name, " (")
	return name
}

// isPartOf reports whether a job is the one that was skipped under that name, or a part of it.
// GitHub expands neither a matrix nor a called workflow that it skips.
func isPartOf(job, skipped string) bool {
	skipped, _, templated := strings.Cut(family(skipped), "${{")
	return family(job) == skipped || strings.HasPrefix(job, skipped+" / ") || templated && strings.HasPrefix(job, skipped)
}
