package redact

import (
	"slices"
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

func TestSettingsAreNoSecrets(t *testing.T) {
	t.Parallel()
	for _, entry := range []string{
		"AUTH_PROVIDER=github", "TOKEN_TYPE=bearer", "SECRET_NAME=billing", "BASIC_AUTH_USER=deployer", "AUTH=disabled",
		"COOKIE_DOMAIN=example.com", "AUTH_URL=https://github.com/login", "ANTHROPIC_MODEL=claude-sonnet-4-5-20250929",
		"GITHUB_SHA=9eb594a3c61349c6d419fcab0a02bb638fb01b3d",
		"INVOCATION_ID=5f0c1d7e9b2a4c368e1f7a90b3d4c5e6", "TERM_SESSION_ID=3F2A9C1E-7B4D-4E8A-9C21-5D6E7F8A9B0C",
	} {
		if s := From([]string{entry}); len(s) > 0 {
			t.Errorf("%s is taken for a secret", entry)
		}
	}
	for _, entry := range []string{
		"BASIC_AUTH=me:letmein", "AUTH_HEADER=Basic bWU6", "AUTH_PROVIDER=q8Zr4mW1xK9vB2nL7pT5",
		"WEBHOOK_URL=https://example.com/hook/open",
		"AUTH_URL=https://example.com/q8Zr4mW1xK9v", "SSH_AUTH_SOCK=/run/agent", "SECRET_KEY_BASE=changeme",
	} {
		if s := From([]string{entry}); len(s) == 0 {
			t.Errorf("%s is taken for a setting", entry)
		}
	}
}

// Such a value would be hidden in innocent code, and a run's text would be withheld once its shell is gone.
func TestAnOrdinaryShellHasNoSecrets(t *testing.T) {
	t.Parallel()
	const id = "3f2a9c1e-7b4d-4e8a-9c21-5d6e7f8a9b0c"
	for _, entry := range []string{
		"LS_COLORS=rs=0:di=01;34:ln=01;36:*.7z=01;31", `PS1=\[\e[01;32m\]\u@\h:\w\$`, "HOSTNAME=codespaces-4f9a1c7be2",
		"NODE_OPTIONS=--max-old-space-size=4096", "JAVA_TOOL_OPTIONS=-Dfile.encoding=UTF-8", "RUST_LOG=info,hyper=warn,h2=off",
		"no_proxy=localhost,127.0.0.1,[::1]", "GIT_AUTHOR_EMAIL=12345+example@users.noreply.github.com",
		"AWS_PROFILE=AdministratorAccess-123456789012", "TERM_PROGRAM_VERSION=20240203-110809-5046fc22",
		"MAX_THINKING_TOKENS=100000", "VSCODE_NONCE=" + id, "CLAUDE_CODE_SESSION_ID=" + id,
	} {
		if s := From([]string{entry}); len(s) > 0 {
			t.Errorf("%s is taken for a secret", entry)
		}
	}
	for _, entry := range []string{
		"JAVA_OPTS=-Ddb.password=hunter22", "DATABASE=host=db,user=shop,pw=hunter22", "FLAGS=--id=q8Zr4mW1xK9vB2nL7pT5",
		"PASSWORD_EMAIL=q8Zr4mW1xK9vB2nL7pT5", "API_TOKENS=hunter22", "PIN_TOKEN=123456", "SHOP_SESSION_ID=" + id,
	} {
		if s := From([]string{entry}); len(s) == 0 {
			t.Errorf("%s is taken for a setting", entry)
		}
	}
}

func TestAWeakSecretIsHiddenOnlyInProse(t *testing.T) {
	t.Parallel()
	secrets := From([]string{"DB_PASSWORD=example", "CREDENTIALS=/etc/shop/key.json"})
	for _, text := range []string{
		"example", "it is example.", "PGPASSWORD=example psql", "mysql -pexample", `{"pw":"example"}`, `a\nexample`,
		"log in as admin/example",
		"postgres://shop:example@db/shop", "https://db/shop?pw=example", "/srv/.env:3:PASSWORD=example",
	} {
		if got := secrets.Hide(text); strings.Contains(got, "example") {
			t.Errorf("Hide(%q) = %q", text, got)
		}
	}
	for _, text := range []string{
		"see https://github.com/example/shop/pull/7.", "(http://example.com:8080/example)", "cannot read /home/example/shop",
		"in ~/example",
		"pushed feature/example", "src/example/orders", "edit `example.go`", "copy .env.example", "read /etc/shop/key.json",
	} {
		if got := secrets.Hide(text); got != text {
			t.Errorf("Hide(%q) = %q", text, got)
		}
	}
	if got := secrets.HideTokens("example"); got != "example" {
		t.Errorf("the name became %q", got)
	}
}

func TestATokenIsHiddenEverywhereUnlessItIsAPublicName(t *testing.T) {
	t.Parallel()
	for _, token := range []string{"q8Zr4mW1xK9vB2nL", "correct-horse-battery-staple", "pass phrase of 4 words, señor"} {
		secrets := From([]string{"GH_TOKEN=" + token})
		link := "https://example.com/x" + token + "x/pull/7"
		if a, b := secrets.Hide(link), secrets.HideTokens(link); a != "https://example.com/x[redacted]x/pull/7" || a != b {
			t.Errorf("%s: %q and %q", token, a, b)
		}
		secrets = secrets.Public("/src/" + token)
		if a, b := secrets.Hide("it is "+token), secrets.HideTokens(link); a != "it is [redacted]" || b != link {
			t.Errorf("%s, public: %q and %q", token, a, b)
		}
	}
}

func TestOverlappingSecretsAreHiddenWhole(t *testing.T) {
	t.Parallel()
	if got := From([]string{"A_KEY=abc123def", "B_KEY=123defghi", "C_KEY=redacted"}).Hide("abc123defghi"); got != Hidden {
		t.Error(got)
	}
}

func TestAMemoryStandsInForValuesThatAreGone(t *testing.T) {
	t.Parallel()
	const header, hunks = "diff --git a/a b/a\n", "@@ -0,0 +1 @@\n+gone42\n"
	stored := map[string]string{"gone42 and known42": "[redacted] and known42", hunks: "@@ -0,0 +1 @@\n+[redacted]\n"}
	secrets := Of("known42").WithMemory(func(text string) (string, bool) {
		shown, ok := stored[text]
		return shown, ok
	})
	secrets = secrets.With(Of("another1")).Public("shop")
	for _, c := range [][2]string{
		{secrets.Hide("gone42 and known42"), "[redacted] and [redacted]"},
		{secrets.Hide("never seen"), Withheld},
		{secrets.Hide(""), ""},
		{secrets.HideTokens("feature/never-seen"), "feature/never-seen"},
		{secrets.HidePatch(header + hunks), header + stored[hunks]},
		{secrets.HidePatch("1 file changed\n\n" + header + hunks + "+more\n"), "1 file changed\n\n" + header + Withheld + "\n"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func TestWhichValuesHidingDependsOn(t *testing.T) {
	t.Parallel()
	shaped := "sk-" + strings.Repeat("aB3", 12)
	secrets := Of("hunter22", `a"b\c-1234`, "first\nsecond", "postgres", shaped, "/run/agent.sock")
	for _, c := range []struct{ got, want []string }{
		{secrets.Needed(), []string{"hunter22", `a"b\c-1234`, "first\nsecond", "postgres"}},
		{secrets.NeededInProse("postgresql, " + shaped + " and /run/agent.sock"), nil},
		{secrets.NeededInProse("glued" + shaped), []string{shaped}},
		{secrets.NeededInProse(`{"text":"a\"b\\c-1234 first\nsecond"}`), []string{`a"b\c-1234`, "first\nsecond"}},
		{secrets.NeededInProse("mysql://shop:hunter22@db/shop"), []string{"hunter22"}},
		{secrets.NeededInCode("+image: postgres\n+first\n+second\n"), []string{"first\nsecond"}},
		{secrets.NeededInCode("+PGPASSWORD=postgres\n"), []string{"postgres"}},
	} {
		if !slices.Equal(c.got, c.want) {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}

func BenchmarkHide(b *testing.B) {
	text := strings.Repeat("ok  \tshop/orders\t0.31s\n"+
		"func Export(w io.Writer) error { // see https://example.com/docs?page=2\n", 42)
	secrets := Of("hunter22", "letmein", "Xk9$mQ2pL", "simulated-token-0123456789", strings.Repeat("aB3-", 25))
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		secrets.Hide(text)
	}
}
