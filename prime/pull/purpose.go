package pull

import (
	"slices"
	"strings"
	"unicode"

	"feature-factory/prime/util/lazy"
)

// A purpose is what a check is for. GitHub does not say, so it is read from the check's name. Only a passed check of
// the first two purposes is evidence that the code works. The order matters: the purposes from forChores on do not
// judge the code, and those from forRequest on cannot be satisfied by any commit.
type purpose int

const (
	forCode     purpose = iota // It builds the code or is not understood, and so may run tests.
	forTests                   // It runs tests.
	forAnalysis                // It reads the code without running it, as a linter or a scanner does.
	forChores                  // It deploys, or prepares or sums up other jobs.
	forRequest                 // It is about the pull request, such as its title or labels, which no commit changes.
	forApproval                // It waits for a person's word.
)

// A vocabulary is a set of words in lower case.
type vocabulary []string

func newVocabulary(words string) vocabulary { return strings.Fields(words) }

// in reports whether any of the words is in the vocabulary.
func (v vocabulary) in(words []string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(v, word) })
}

var (
	testWords = newVocabulary(`test tests testing unit unittest unittests e2e
		pytest tox nox jest vitest mocha cypress playwright rspec minitest phpunit junit ctest nextest`)
	// These name tests only where nothing else in the name says otherwise.
	likelyTestWords = newVocabulary(`spec specs integration`)
	// A job such as "tests passed" sums up others, and often passes when they were skipped.
	summaryWords = newVocabulary(`ok pass passed success successful succeeded green failed failure complete conclusion`)
	filterWords  = newVocabulary(`changes changed filter paths detect`)
	// These jobs come before or after the tests, and are often named after them.
	helperWords = slices.Concat(filterWords,
		newVocabulary(`setup prepare matrix skip should status result results summary report reports gate required`))
	proseWords    = newVocabulary(`doc docs documentation changelog markdown`)
	buildWords    = newVocabulary(`build compile`)
	approvalWords = newVocabulary(`approval approvals approve approved approvers pullapprove codeowners policybot tide
		cla easycla dco wip`)
	requestWords = newVocabulary(`label labels labeler labeller labeling labelling autolabel triage assign assignee assigner
		greeting greetings welcome stale title semantic milestone commitlint backport automerge`)
	analysisWords = newVocabulary(`lint linter linters linting format formatting fmt style vet typecheck typing
		spell spelling typos analyze analyse analysis scan security audit license
		clippy rustfmt eslint prettier ruff flake8 pylint mypy pyright
		rubocop phpstan psalm shellcheck actionlint zizmor codeql semgrep trivy gitleaks govulncheck autofix`)
	choreWords = newVocabulary(`deploy deployment preview release publish dependabot notify notification comment
		review reviewer claude copilot coderabbit bugbot`)
)

// The checks of these apps carry the name of a site or a flag, which may be anything.
const (
	hostingApp lazy.Regexp = `(?i)^(?:vercel|netlify|header rules|redirect rules|pages changed` +
		`|cloudflare pages|workers builds)\b`
	analysisApp lazy.Regexp = `(?i)^(?:sonar|codacy|codeclimate|deepsource|security/|docs/readthedocs|pre-commit)`
	// A coverageApp judges what one commit adds to another.
	coverageApp lazy.Regexp = `(?i)^(?:codecov/|coverage/coveralls)`
	// A wholePipeline is named after its repository.
	wholePipeline lazy.Regexp = `^buildkite/[^/]+$`

	approvalPhrase lazy.Regexp = `(?i)policy-bot|require[ds]?.*\breview(?:s|ers)?\b|\breview(?:s|ers)?\b.*require`
	chorePhrase    lazy.Regexp = `(?i)^pre[-_ ]?(?:job|check)$|\badd.to.project\b`

	// template matches what stays unexpanded in the name of a job that is skipped.
	template lazy.Regexp = `\$\{\{.*?\}\}`
	// hump matches the joint of two words in camel case.
	hump lazy.Regexp = `([a-z]{2})([A-Z])`
)

// purposeOf reads what a check is for from its name. If the job's own name does not say, its matrix, its callers or its
// workflow may. guessed reports that neither the job's name nor its matrix has said.
func purposeOf(name, workflow string) (p purpose, guessed bool) {
	callers := strings.Split(name, " / ")
	job, matrix, _ := strings.Cut(callers[len(callers)-1], " (")
	p, builds := purposeIn(job)
	if p != forCode {
		return p, false
	}
	// Any other word in a matrix may be the name of a service or a target.
	if p, _ := purposeIn(matrix); p == forTests || p == forAnalysis {
		return p, false
	}
	outer := append([]string{workflow}, callers[:len(callers)-1]...)
	for _, text := range slices.Backward(outer) {
		p, _ := purposeIn(text)
		if p != forCode && (!builds || p < forRequest) {
			return p, true
		}
	}
	return forCode, true
}

// purposeIn reads one part of a name. The first case that matches decides. builds tells a name that says that the
// check builds the code from one that says nothing, since both are forCode.
func purposeIn(text string) (p purpose, builds bool) {
	words := wordsOfName(text)
	both := slices.Contains(words, "and") || strings.Contains(text, "&")
	switch {
	case hostingApp.Matches(text), chorePhrase.Matches(text):
		return forChores, false
	case analysisApp.Matches(text), coverageApp.Matches(text):
		return forAnalysis, false
	case wholePipeline.Matches(text) && !testWords.in(words):
		return forCode, true
	case summaryWords.in(words), testWords.in(words) && helperWords.in(words) && !both:
		return forChores, false
	case testWords.in(words):
		return forTests, false
	case proseWords.in(words):
		return forAnalysis, false
	case buildWords.in(words):
		return forCode, true
	case approvalWords.in(words), approvalPhrase.Matches(text):
		return forApproval, false
	case requestWords.in(words):
		return forRequest, false
	case analysisWords.in(words):
		return forAnalysis, false
	case choreWords.in(words), helperWords.in(words):
		return forChores, false
	case likelyTestWords.in(words):
		return forTests, false
	}
	return forCode, false
}

// preparationWords are those of a step that comes before or after the tests, or whose tool runs linters too.
var preparationWords = newVocabulary(`install set build compile upload download cache restore save publish post
	start stop create generate list select determine check lint tox nox`)

// IsTestStep reports whether a step of a job runs tests, going by its name.
func IsTestStep(name string) bool {
	if strings.EqualFold(name, "build and test") {
		return true
	}
	p, _ := purposeIn(name)
	words := wordsOfName(name)
	isAction := strings.Contains(name, "@") // An action's name says only what it is about, not that it runs tests.
	return p == forTests && testWords.in(words) && !preparationWords.in(words) && !isAction
}

// wordsOfName returns the words of a name. It splits "UnitTests" in two, and keeps the whole too for a name such as
// "CodeQL".
func wordsOfName(name string) []string {
	name = template.Compiled().ReplaceAllString(name, " ")
	return wordsOf(name + " " + hump.Compiled().ReplaceAllString(name, "$1 $2"))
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
