package redact

import (
	"strings"
	"testing"
	"unicode/utf8"

	"feature-factory/prime/util/clip"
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
	for limit := len("…"); limit <= len(text); limit++ {
		for _, got := range []string{secrets.Excerpt(text, limit), clip.Tail(secrets.Hide(text), limit)} {
			if len(got) > limit || !utf8.ValidString(got) || strings.Contains(got, "hun") {
				t.Errorf("limit %d: %q", limit, got)
			}
		}
	}
}

// bothWays returns an environment's secrets as they are known, and as they are recalled.
func bothWays(env ...string) map[string]Secrets {
	return map[string]Secrets{"known": From(env), "recalled": Recall(From(env).Fingerprints())}
}

func TestSettingsAreNoSecrets(t *testing.T) {
	t.Parallel()
	for _, entry := range []string{
		"AUTH_PROVIDER=github", "TOKEN_TYPE=bearer", "SECRET_NAME=billing", "BASIC_AUTH_USER=deployer", "AUTH=disabled", "COOKIE_DOMAIN=example.com",
		"AUTH_URL=https://github.com/login", "ANTHROPIC_MODEL=claude-sonnet-4-5-20250929", "GITHUB_SHA=9eb594a3c61349c6d419fcab0a02bb638fb01b3d",
	} {
		if s := From([]string{entry}); len(s) > 0 {
			t.Errorf("%s is taken for a secret", entry)
		}
	}
	for _, entry := range []string{
		"BASIC_AUTH=me:letmein", "AUTH_HEADER=Basic bWU6", "AUTH_PROVIDER=q8Zr4mW1xK9vB2nL7pT5", "WEBHOOK_URL=https://example.com/hook/open",
		"AUTH_URL=https://example.com/q8Zr4mW1xK9v", "SSH_AUTH_SOCK=/run/agent", "SECRET_KEY_BASE=changeme",
	} {
		if s := From([]string{entry}); len(s) == 0 {
			t.Errorf("%s is taken for a setting", entry)
		}
	}
}

func TestAWeakSecretIsHiddenOnlyInProse(t *testing.T) {
	t.Parallel()
	for way, secrets := range bothWays("DB_PASSWORD=example", "CREDENTIALS=/etc/shop/key.json") {
		for _, text := range []string{
			"example", "it is example.", "PGPASSWORD=example psql", "mysql -pexample", `{"pw":"example"}`, `a\nexample`, "log in as admin/example",
			"postgres://shop:example@db/shop", "https://db/shop?pw=example", "/srv/.env:3:PASSWORD=example",
		} {
			if got := secrets.Hide(text); strings.Contains(got, "example") {
				t.Errorf("%s: Hide(%q) = %q", way, text, got)
			}
		}
		for _, text := range []string{
			"see https://github.com/example/shop/pull/7.", "(http://example.com:8080/example)", "cannot read /home/example/shop", "in ~/example",
			"pushed feature/example", "src/example/orders", "edit `example.go`", "copy .env.example", "read /etc/shop/key.json",
		} {
			if got := secrets.Hide(text); got != text {
				t.Errorf("%s: Hide(%q) = %q", way, text, got)
			}
		}
		if got := secrets.HideTokens("example"); got != "example" {
			t.Errorf("%s: the name became %q", way, got)
		}
	}
}

func TestATokenIsHiddenEverywhereUnlessItIsAPublicName(t *testing.T) {
	t.Parallel()
	for _, token := range []string{"q8Zr4mW1xK9vB2nL", "correct-horse-battery-staple", "pass phrase of 4 words, señor"} {
		for way, secrets := range bothWays("GH_TOKEN=" + token) {
			link := "https://example.com/x" + token + "x/pull/7"
			if a, b := secrets.Hide(link), secrets.HideTokens(link); a != "https://example.com/x[redacted]x/pull/7" || a != b {
				t.Errorf("%s: %q and %q", way, a, b)
			}
			secrets = secrets.Public("/src/" + token)
			if a, b := secrets.Hide("it is "+token), secrets.HideTokens(link); a != "it is [redacted]" || b != link {
				t.Errorf("%s, public: %q and %q", way, a, b)
			}
		}
	}
}

func TestOverlappingSecretsAreHiddenWhole(t *testing.T) {
	t.Parallel()
	if got := From([]string{"A_KEY=abc123def", "B_KEY=123defghi", "C_KEY=redacted"}).Hide("abc123defghi"); got != hidden {
		t.Error(got)
	}
}
