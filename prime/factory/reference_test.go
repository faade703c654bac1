package factory

import (
	"cmp"
	"slices"
	"testing"
)

func TestReferences(t *testing.T) {
	t.Parallel()
	const jira = "example.atlassian.net"
	for _, want := range []Reference{ // An empty Plain means that it equals Text.
		{Text: "42", ID: "42"},
		{Text: "#42", ID: "42"},
		{Text: "GH-42", Plain: "#42", ID: "42"},
		{Text: "gh-42", Plain: "#42", ID: "42"},
		{Text: "SHOP-42", ID: "shop-42"},
		{Text: "Example/Shop.js#12", ID: "12", Repo: "example/shop.js"},
		{Text: "example/web/shop#12", ID: "12", Repo: "example/web/shop"},

		{
			Text: "https://www.GitHub.com/Example/Shop/issues/42#issuecomment-1",
			ID:   "42", Host: "github.com", Repo: "example/shop",
		},
		{
			Text:  "github.com/example/shop/issues/42",
			Plain: "https://github.com/example/shop/issues/42",
			ID:    "42", Host: "github.com", Repo: "example/shop",
		},
		{Text: "https://gitlab.com/example/web/shop/-/issues/42", ID: "42", Host: "gitlab.com", Repo: "example/web/shop"},
		{Text: "https://gitlab.com/example/shop/-/work_items/42", ID: "42", Host: "gitlab.com", Repo: "example/shop"},
		{Text: "http://gitea.example:3000/example/shop/issues/42/", ID: "42", Host: "gitea.example", Repo: "example/shop"},
		{
			Text: "https://bitbucket.org/example/shop/issues/42/export-orders",
			ID:   "42", Host: "bitbucket.org", Repo: "example/shop",
		},

		{Text: "https://" + jira + "/browse/SHOP-42", ID: "shop-42", Host: jira},
		{Text: "https://" + jira + "/browse/GH-42", ID: "gh-42", Host: jira},
		{
			Text:  "https://" + jira + "/browse/SHOP-42?jql=parent%3DSHOP-7#comment-1",
			Plain: "https://" + jira + "/browse/SHOP-42",
			ID:    "shop-42", Host: jira,
		},
		{
			Text:  "https://" + jira + "/jira/software/projects/SHOP/boards/1?label=q-3&selectedIssue=SHOP-42",
			Plain: "SHOP-42",
			ID:    "shop-42", Host: jira,
		},
		{Text: "https://" + jira + "/projects/SHOP/issues/SHOP-42", ID: "shop-42", Host: jira},
		{Text: "https://team-1.atlassian.net/browse/SHOP-42", Plain: "SHOP-42", ID: "shop-42", Host: "team-1.atlassian.net"},
		{
			Text:  "https://linear.app/example/issue/ENG-7/support-utf-8",
			Plain: "https://linear.app/example/issue/ENG-7",
			ID:    "eng-7", Host: "linear.app",
		},
		{Text: "https://example.youtrack.cloud/issue/SHOP-42", ID: "shop-42", Host: "example.youtrack.cloud"},
		{
			Text:  "https://example.youtrack.cloud/agiles/120-1/current?issue=SHOP-42",
			Plain: "SHOP-42",
			ID:    "shop-42", Host: "example.youtrack.cloud",
		},

		{Text: "https://redmine.example/issues/42", ID: "42", Host: "redmine.example"},
		{Text: "https://dev.azure.com/example/shop/_workitems/edit/42/", ID: "42", Host: "dev.azure.com"},
		{Text: "https://app.shortcut.com/example/story/42/export-orders", ID: "42", Host: "app.shortcut.com"},
	} {
		want.Plain = cmp.Or(want.Plain, want.Text)
		if got, ok := ParseReference(want.Text); !ok || got != want {
			t.Errorf("got %+v, %v\nwant %+v", got, ok, want)
		}
		// A key must survive a resolver that passes it on to the feature skill's own rules.
		if keys := ticketKeys(want.Plain); ticketKey.Matches(want.ID) && !slices.Equal(keys, []string{want.ID}) {
			t.Errorf("the feature skill finds the keys %q in %s", keys, want.Plain)
		}
	}
}

func TestWhatIsNoReference(t *testing.T) {
	t.Parallel()
	for _, word := range []string{
		"", "+1", "-1", ":100:", ":+1:", "042", "#0", "GH-0", "--base", "1/2", "shop#12",
		"/shop#12", "../shop#12", "example/shop#", "example/shop#12x",
		"https://github.com/example/shop/pull/7",
		"https://github.com/example/shop/issues",
		"https://github.com/example/shop/issues/42 and more",
		"https://github.com/example/shop#12",
		"github.com/example/shop#12",
		"https://gitlab.com/example/shop/-/merge_requests/7",
		"https://example.atlassian.net/jira/software/projects/SHOP/boards/1?selectedIssue=",
		"ftp://example.com/example/shop/issues/42",
	} {
		if ref, ok := ParseReference(word); ok || ref != (Reference{}) {
			t.Errorf("%q is read as %+v", word, ref)
		}
	}
}

func TestLocate(t *testing.T) {
	t.Parallel()
	fork := checkout(t, `git remote set-url origin https://git.example/Me/Shop.git
		git remote add upstream https://git.example/acme/shop`)
	for word, want := range map[string]Ticket{ // An empty Request means that it equals the word.
		"12":                                    {},
		"GH-12":                                 {Request: "#12"},
		"Me/Shop#12":                            {Request: "#12"},
		"https://git.example/me/shop/issues/12": {},
		"https://jira.example/browse/SHOP-12":   {},
		"https://redmine.example/issues/12":     {Source: "redmine.example"},

		"acme/shop#12": {Request: "https://git.example/acme/shop/issues/12", Source: "acme/shop"},
		"https://git.example/acme/shop/issues/12": {Source: "acme/shop"},

		"acme/blog#12": {Request: "https://git.example/acme/blog/issues/12", Source: "acme/blog", Foreign: true},

		"https://github.com/me/shop/issues/12":   {Source: "github.com/me/shop", Foreign: true},
		"https://github.com/acme/shop/issues/12": {Source: "acme/shop", Foreign: true},
	} {
		ref, _ := ParseReference(word)
		want.Request = cmp.Or(want.Request, word)
		if got := fork.Locate(t.Context(), ref); got != want {
			t.Errorf("%s is %+v, want %+v", word, got, want)
		}
	}
}
