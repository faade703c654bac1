package github

import (
	"fmt"
	"net/url"
	"testing"

	gh "github.com/google/go-github/v93/github"
)

// Only the last part of a comment's link tells a pull request from an issue, whatever the repository is called.
func FuzzCommentLink(f *testing.F) {
	f.Add("pull", uint16(7), "issuecomment-1/pull/8")
	f.Fuzz(func(t *testing.T, repo string, number uint16, anchor string) {
		for kind, want := range map[string]int{"pull": int(number), "issues": 0} {
			link := fmt.Sprintf("https://github.example/acme/%s/%s/%d#%s", url.PathEscape(repo), kind, number, anchor)
			if got := commentChanges(&[]*gh.IssueComment{{HTMLURL: &link}})[0].Pull; got != want {
				t.Errorf("%s is on pull request %d, want %d", link, got, want)
			}
		}
	})
}
