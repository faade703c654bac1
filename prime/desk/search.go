package desk

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"feature-factory/prime/factory"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/util/lazy"
	"feature-factory/prime/util/shell"
)

const (
	// maxSearch is how long a request can be and still be only a search.
	maxSearch = 2000

	// qualifier matches one term of a search of issues, as GitHub and GitLab spell it.
	qualifier lazy.Regexp = `(?i)(?:^|\s)-?(labels?|is|state|milestone|assignee|author|repo|sort|no|type|project):` +
		`(?:\s?"([^"]*)"|\s?'([^']*)'|(\S+))`
	spacedLabel lazy.Regexp = `(?i)\blabel: +`
	anyLink     lazy.Regexp = `(?i)(?:https?://|\bgithub\.com/)[^\s>|)\]]+`
	listPath    lazy.Regexp = `(?i)/(?:issues|pulls|labels(?:/([^/]+))?|(?:milestones?|projects|boards)(?:/.*)?)/?$`
)

// aroundSearch has the words that may stand beside a search, and add nothing to it.
var aroundSearch = strings.Fields(`all and any are at backlog build can could do each every everything fix for from handle
	has have here implement in is issue issues labeled labelled list matching of on ones open pick please queue run start take
	task tasks thanks that the these this those through ticket tickets tonight under up with work you`)

// CheckSearch refuses a request that is only a search of a tracker, such as "label:factory" or a link to a list of issues.
// A driver would take it for the name of a feature.
func CheckSearch(text string) error {
	if len(text) > maxSearch {
		return nil
	}
	var label string
	var isSearch bool
	cutTerms := func(query string) string {
		for _, term := range qualifier.Compiled().FindAllStringSubmatch(query, -1) {
			isSearch = true
			if strings.HasPrefix(strings.ToLower(term[1]), "label") {
				label = strings.TrimRight(term[2]+term[3]+term[4], ".,!?`")
			}
		}
		return qualifier.Compiled().ReplaceAllString(query, " ")
	}
	rest := anyLink.Compiled().ReplaceAllStringFunc(text, func(address string) string {
		u, err := url.Parse(address)
		// The link to a ticket may be that of the board or the search on which it is open.
		if _, isTicket := factory.ParseReference(strings.TrimRight(address, ".,;!?")); isTicket || err != nil {
			return address
		}
		list := listPath.Groups(u.Path)
		searchesGitHub := u.Path == "/search" && strings.Contains(u.Host, "github")
		if list == nil && !searchesGitHub && !u.Query().Has("jql") {
			return address
		}
		isSearch = true
		if list != nil {
			label = cmp.Or(list[1], u.Query().Get("labels"))
		}
		cutTerms(u.Query().Get("q"))
		return " "
	})
	rest = cutTerms(spacedLabel.Compiled().ReplaceAllString(strings.ReplaceAll(rest, "`", " "), "label:"))

	words := strings.FieldsFunc(strings.ToLower(rest), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	if !isSearch || slices.ContainsFunc(words, func(word string) bool { return !slices.Contains(aroundSearch, word) }) {
		return nil
	}
	option := "NAME"
	if run.CheckLabel(label) == nil {
		option = shell.Quote(label)
	}
	return refusal.New("that is a search for tickets, and not work to build").
		Then("To build each open GitHub issue that has a label: run --label %s. Otherwise name the tickets.", option)
}
