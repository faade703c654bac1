package desk

import "testing"

func TestASearchIsNoIdea(t *testing.T) {
	t.Parallel()
	d := newDesk(t, Access{})
	for text, label := range map[string]string{
		"label:factory":    "factory",
		"Label: factory":   "factory",
		"`label:factory`.": "factory",
		`is:issue is:open label:"good first issue"`:       "'good first issue'",
		"Please build all open issues with label:factory": "factory",
		"milestone:v2": "NAME",

		"https://github.com/acme/shop/issues":                                    "NAME",
		"https://github.com/acme/shop/issues?q=is%3Aopen+label%3Afactory":        "factory",
		"Work through https://github.com/acme/shop/labels/factory":               "factory",
		"github.com/acme/shop/milestone/3":                                       "NAME",
		"https://github.com/search?q=repo%3Aacme%2Fshop+label%3Abug&type=issues": "bug",
		"https://acme.atlassian.net/issues/?jql=project%3DSHOP":                  "NAME",
	} {
		if _, err := d.Do(t.Context(), operator, Command{Verb: Start, Text: text}); !isRefusal(err, "run --label "+label+".") {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestAnIdeaOrATicketIsNoSearch(t *testing.T) {
	t.Parallel()
	for _, text := range []string{
		"",
		"Support label:x filters in the search box",
		"Make https://shop.example/issues load faster",
		"Fix https://shop.example/search",
		"Fix the open issues",
		"42 label:factory",
		"https://github.com/acme/shop/issues/42",
		"Please build https://acme.atlassian.net/jira/software/projects/SHOP/boards/1?selectedIssue=SHOP-7.",
		"https://acme.atlassian.net/browse/SHOP-7?jql=project%3DSHOP",
	} {
		if err := CheckSearch(text); err != nil {
			t.Errorf("%q: %v", text, err)
		}
	}
}
