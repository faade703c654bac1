package redact

import (
	"strings"
	"testing"
)

func TestURLsLoseTheirCredentials(t *testing.T) {
	t.Parallel()
	const issue = "https://github.com/example/shop/issues/78"
	for text, want := range map[string]string{
		"https://user:TOKEN@github.com/example/shop/issues/78":           issue,
		"https://TOKEN@github.com/example/shop/issues/78":                issue,
		"https://TOKEN:@github.com/example/shop/issues/78":               issue,
		"https://TOKEN:x-oauth-basic@github.com/example/shop/issues/78":  issue,
		"https://me@example.com:TOKEN@github.com/example/shop/issues/78": issue,
		"https://me:a@b@TOKEN@github.com/example/shop/issues/78":         issue,
		"https://me:a/b#TOKEN@github.com/example/shop/issues/78":         issue,
		issue + "?token=TOKEN":                                            issue,
		issue + "?private_token=TOKEN#note_1":                             issue + "#note_1",
		issue + "?a=1&access_token=TOKEN&b=2":                             issue + "?a=1&b=2",
		issue + "?api_key=TOKEN&amp;sig=TOKEN&amp;b=2":                    issue + "?b=2",
		issue + "#access_token=TOKEN":                                     issue,
		issue + "?key=TOKEN4mW1xK9vB2nL7pT5":                              issue,
		issue + "?t=ghp_TOKEN" + strings.Repeat("a", 30):                  issue,
		"See " + issue + "?token=TOKEN. Then stop.":                       "See " + issue + ". Then stop.",
		"<HTTPS://TOKEN@host:8443/@me|a@b>":                               "<HTTPS://host:8443/@me|a@b>",
		"[https://a:TOKEN@host/x](https://a:TOKEN@host/x)":                "[https://host/x](https://host/x)",
		"use postgres://shop:TOKEN@db:5432/shop, or redis://:TOKEN@cache": "use postgres://db:5432/shop, or redis://cache",
		`{"a":"git+https://TOKEN@host/x","b":"me@example.com"}`:           `{"a":"git+https://host/x","b":"me@example.com"}`,
	} {
		if got := URLs(text); got != want || URLs(got) != got {
			t.Errorf("URLs(%q) = %q, want %q", text, got, want)
		}
		if got := Secrets(nil).Hide(text); strings.Contains(got, "TOKEN") || Secrets(nil).Hide(got) != got {
			t.Errorf("Hide(%q) = %q", text, got)
		}
	}
}

func TestHarmlessURLsStay(t *testing.T) {
	t.Parallel()
	for _, text := range []string{
		"ssh://git@host/repo", "ssh://ec2-user@host:22/a@b", "ssh://git@host:team/repo", "git@github.com:example/shop.git",
		"https://alice@bitbucket.org/team/shop",
		"https://medium.com/@alice", "http://localhost:3000/@vite/client", "http://[::1]:80/@me", "http://localhost:$PORT/@me",
		"https://example.com?to=a@example.com", "https://example.com,bob@example.com", "docker://alpine/git:2@sha256:abc",
		"https://x-access-token:${GH_TOKEN}@github.com/a/b", "postgres://user:<password>@host", "https://user:***@host",
		"https://$TOKEN@host",
		"https://example.com/?key=title&page_token=abc123&code=404", "https://example.com/reset?token={token}",
		"https://example.com/reset?token=...",
		"the token=abc of a?token=abc",
	} {
		if got := URLs(text); got != text {
			t.Errorf("URLs(%q) = %q", text, got)
		}
	}
}
