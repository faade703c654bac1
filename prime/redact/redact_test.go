package redact

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func TestHide(t *testing.T) {
	t.Parallel()
	secrets := From([]string{
		"GH_TOKEN=hunter22", "OPENAI_APIKEY=hunter22-and-more", "DATABASE_URL=postgres://shop:s3cr3tpw@db/shop",
		"INNOCENT=q8Zr4mW1xK9vB2nL7pT5", "FACTORY_PUBLISHING_IDENTITY=example", "HOME=/home/example", "AUTH=none",
		"SSH_AUTH_SOCK=/run/agent", "TOKENIZERS_PARALLELISM=disabled", "GIT_AUTHOR_NAME=example",
	})
	for text, want := range map[string]string{
		"token hunter22 and hunter22-and-more":             "token [redacted] and [redacted]",
		"the password is s3cr3tpw":                         "the password is [redacted]",
		"key q8Zr4mW1xK9vB2nL7pT5":                         "key [redacted]",
		"ghp_" + strings.Repeat("a", 36) + ".":             "[redacted].",
		"x-api-key: sk-ant-" + strings.Repeat("b", 30):     "x-api-key: [redacted]",
		"https://bot:unknown@example.com/x":                "https://[redacted]@example.com/x",
		"https://github.com/example/shop/pull/7, none":     "https://github.com/example/shop/pull/7, none",
		"feature/task-runner-for-the-nightly-export-jobs":  "feature/task-runner-for-the-nightly-export-jobs",
		"caching is disabled":                              "caching is disabled",
		"-----BEGIN RSA PRIVATE KEY-----\nMIIE\nabc\n----": "[redacted]----",
	} {
		if got := secrets.Hide(text); got != want {
			t.Errorf("Hide(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestCuttingLeavesNoHalfSecretOrHalfCharacter(t *testing.T) {
	t.Parallel()
	secrets := From([]string{"GH_TOKEN=hunter22hunter22"})
	text := "日本語 hunter22hunter22 日本語"
	for limit := len(mark); limit <= len(text); limit++ {
		for _, got := range []string{secrets.Excerpt(text, limit), Tail(secrets.Hide(text), limit)} {
			if len(got) > limit || !utf8.ValidString(got) || strings.Contains(got, "hun") {
				t.Errorf("limit %d: %q", limit, got)
			}
		}
	}
}
