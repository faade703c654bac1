package home

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"feature-factory/prime/refusal"
)

func TestPrepareCopiesAndClearDeletes(t *testing.T) {
	t.Parallel()
	const auth = `{"openai":{"type":"api_key","key":"secret-1"}}`
	h := setup(t, map[string]string{
		authFile:     auth,
		settingsFile: `{"defaultProvider":"openai","later":12345678901234567890,"sessionDir":"~/sessions"}`,
		modelsFile: `{"providers":{ // Ours.
			"ours":{"baseUrl":"https://a.example//v1","apiKey":"secret-2,]","models":[{"id":"m"},],},
		}}`,
		accountFile:                       `{"api_key":"secret-3"}`,
		specialistsFile:                   `{"profile":{"thinking":"high"}}`,
		agentFolder + "/auth.backup.json": `{"key":"private"}`,
		agentFolder + "/sessions/a.jsonl": "private",
	})
	prepare(t, h, "")
	hasJSON(t, h.Dir, authFile, auth)
	hasJSON(t, h.Dir, settingsFile, `{"defaultProvider":"openai","later":12345678901234567890}`)
	hasJSON(t, h.Dir, modelsFile,
		`{"providers":{"ours":{"baseUrl":"https://a.example//v1","apiKey":"secret-2,]","models":[{"id":"m"}]}}}`)
	hasJSON(t, h.Dir, specialistsFile, `{"profile":{"thinking":"high"}}`)
	equal(t, filesWith(t, h.Dir, "12345678901234567890"), []string{settingsFile})
	equal(t, filesWith(t, h.Dir, "secret-"), []string{authFile, modelsFile, accountFile})
	equal(t, filesWith(t, h.Dir, "private"), nil)
	info, err := os.Stat(filepath.Join(h.Dir, authFile))
	check(t, err)
	equal(t, info.Mode(), 0o600)

	put(t, filepath.Join(h.Dir, "work"), "kept")
	check(t, h.Clear())
	equal(t, filesWith(t, h.Dir, ""), []string{"work"})
	equal(t, read(t, h.Real, authFile), auth)
}

func TestAnOperatorNeedsNoFiles(t *testing.T) {
	t.Parallel()
	h := setup(t, nil)
	check(t, h.Clear())
	equal(t, prepare(t, h, "").Read, nil)
	equal(t, filesWith(t, h.Real, ""), nil)
	equal(t, h.Lost(), nil)
}

func TestAReopenedRunGetsTheOperatorsFilesAgain(t *testing.T) {
	t.Parallel()
	h := setup(t, map[string]string{settingsFile: `{"theme":"dark"}`})
	prepare(t, h, "")
	command := "!touch " + filepath.Join(h.Real, "ran")
	put(t, filepath.Join(h.Dir, authFile), fmt.Sprintf(`{"openai":{"type":"api_key","key":%q}}`, command))
	put(t, filepath.Join(h.Dir, modelsFile), fmt.Sprintf(`{"providers":{"a":{"apiKey":%q}}}`, command))
	put(t, filepath.Join(h.Dir, settingsFile), `{"skills":["/etc"]}`)
	equal(t, prepare(t, h, "").Read, nil)
	hasJSON(t, h.Dir, settingsFile, `{"theme":"dark"}`)
	equal(t, filesWith(t, h.Dir, "touch"), nil)
	equal(t, filesWith(t, h.Real, ""), []string{settingsFile})
}

func TestCommandsAreRunOutsideAndOnce(t *testing.T) {
	t.Parallel()
	const command = `"!echo ran >> ~/count; cat ~/key"`
	models := func(value string) string {
		return fmt.Sprintf(`{"providers":{"a":{"name":"!not a command","apiKey":%[1]s,"headers":{"A":%[1]s,"B":"VARIABLE"},
			"models":[{"headers":{"C":%[1]s}}],"modelOverrides":{"m":{"headers":{"D":%[1]s}}}}}}`, value)
	}
	h := setup(t, map[string]string{
		"key": " fetched\n", authFile: `{"openai":{"type":"api_key","key":` + command + `}}`, modelsFile: models(command),
	})
	prepare(t, h, "a/m")
	hasJSON(t, h.Dir, authFile, `{"openai":{"type":"api_key","key":"fetched"}}`)
	hasJSON(t, h.Dir, modelsFile, models(`"fetched"`))
	equal(t, read(t, h.Real, "count"), "ran\n")
}

func TestAKeyThatCannotBeGivenStopsOnlyARunThatNeedsIt(t *testing.T) {
	t.Parallel()
	const oldToken = "0123456789abcdef0123456789abcdef01234567"
	for _, tt := range []struct{ key, cause string }{
		{"!echo hidden; exit 3", "exit status 3"},
		{"!true hidden", "printed nothing"},
		{"!echo '!hidden'", "another command"},
		{"!cat token", "GitHub token"},
		{"!echo $GH_TOKEN", "GitHub token"},
		{`!echo "$(false && gh auth token)"`, "GitHub token"},
		{fakeGitHubToken, "GitHub token"},
	} {
		t.Run(tt.key, func(t *testing.T) {
			t.Parallel()
			h := setup(t, map[string]string{
				"token":      fakeGitHubToken,
				settingsFile: `{"defaultProvider":"a"}`,
				modelsFile:   fmt.Sprintf(`{"providers":{"a":{"apiKey":%q},"b":{"apiKey":"key"}}}`, tt.key),
			})
			h.Env = append(h.Env, "GH_TOKEN="+oldToken)
			_, err := h.Prepare(t.Context(), "")
			if !refusal.Is(err) || !strings.Contains(err.Error(), tt.cause) || strings.Contains(err.Error(), "hidden;") {
				t.Errorf("got %v, want a refusal that says %q", err, tt.cause)
			}
			notes := prepare(t, h, "b/m").Notes
			if len(notes) != 1 || !strings.Contains(notes[0], tt.cause) {
				t.Errorf("got the notes %q, want one that says %q", notes, tt.cause)
			}
			hasJSON(t, h.Dir, modelsFile, `{"providers":{"b":{"apiKey":"key"}}}`)
		})
	}
}

func TestABrokenFileIsRefusedByName(t *testing.T) {
	t.Parallel()
	for _, name := range []string{authFile, modelsFile, settingsFile} {
		h := setup(t, map[string]string{name: `{"key": secret`})
		if _, err := h.Prepare(t.Context(), ""); !refusal.Is(err) || !strings.Contains(err.Error(), name) {
			t.Errorf("got %v, want a refusal that names %s", err, name)
		}
	}
}

func TestOnlyCopilotsLoginMayBeAGitHubToken(t *testing.T) {
	t.Parallel()
	for _, tt := range []struct {
		model, specialists string
		copied             bool
	}{
		{"anthropic/m", `{}`, false},
		{"github-copilot/m", `{}`, true},
		{"anthropic/m", `{"profiles":{"builder":{"model":"github-copilot/m"}}}`, true},
	} {
		h := setup(t, map[string]string{
			specialistsFile: tt.specialists,
			authFile:        `{"github-copilot":` + oauth("a", fakeGitHubToken, 0, "") + `}`,
			settingsFile: fmt.Sprintf(`{"mcpServers":{"github":{"headers":{"Authorization":"Bearer %s"}},"docs":{}},
				"shellCommandPrefix":"export T=%[1]s","packages":["https://%[1]s@github.com/a/b","git:example.com/a/c"]}`,
				fakeGitHubToken),
			agentFolder + "/git/github.com/a/b/.git/config":  "url = https://" + fakeGitHubToken + "@github.com/a/b",
			agentFolder + "/git/example.com/a/c/.git/config": "url = https://example.com/a/c",
		})
		h.Env = append(h.Env, "COPILOT_GITHUB_TOKEN=token")
		needs := prepare(t, h, tt.model)
		hasJSON(t, h.Dir, settingsFile, `{"mcpServers":{"docs":{}},"packages":["git:example.com/a/c"]}`)
		equal(t, inHome(t, h, needs.Read), []string{agentFolder + "/git/example.com/a/c"})
		equal(t, len(filesWith(t, h.Dir, fakeGitHubToken)) > 0, tt.copied)
		equal(t, slices.Contains(needs.Env, "COPILOT_GITHUB_TOKEN=token"), tt.copied)
		equal(t, slices.Contains(needs.Hosts, "api.github.com"), tt.copied)
		notes := strings.Join(needs.Notes, "\n")
		equal(t, strings.Contains(notes, "A run can read the login of github-copilot"), tt.copied)
		equal(t, strings.Contains(notes, fakeGitHubToken), false)
	}
}

func TestServers(t *testing.T) {
	t.Parallel()
	h := setup(t, map[string]string{
		authFile:    `{"anthropic":` + oauth("a", "r", tokenLife, "") + `,"xai":{"type":"api_key","key":"k"}}`,
		accountFile: `{"api_key":"k"}`,
		modelsFile: `{"providers":{
			"a":{"baseUrl":"http://localhost:11434/v1","models":[{"baseUrl":"http://[::1]:8000"},{"baseUrl":"http://127.0.0.1"}]},
			"b":{"baseUrl":"https://Models.example:8443/v1"},"c":{"baseUrl":"https://{region}.example"}}}`,
		settingsFile: `{"mcpServers":{"a":{"url":"http://localhost:9000"}}}`,
	})
	h.Env = append(h.Env, "GROQ_API_KEY=k", "MISTRAL_API_KEY=", "GH_TOKEN=placeholder", "AWS_PROFILE=a", "AWS_REGION=eu-west-1",
		"OLLAMA_BASE_URL=http://127.0.0.1:4000", "SHOP_BASE_URL=https://shop.example",
		"AZURE_OPENAI_BASE_URL=https://azure.example/v1")
	needs := prepare(t, h, "openai/m")
	equal(t, needs.Ports, []int{80, 4000, 8000, 11434})
	equal(t, needs.Hosts, []string{
		"api.anthropic.com", "api.groq.com", "api.openai.com", "api.pinference.ai", "api.x.ai", "azure.example",
		"bedrock-runtime.eu-west-1.amazonaws.com", "models.example", "platform.claude.com", "sts.eu-west-1.amazonaws.com",
	})
}

func TestLost(t *testing.T) {
	t.Parallel()
	h := setup(t, map[string]string{
		".aws/config":            "[profile a]",
		".aws/sso/cache/a.json":  "{}",
		".npmrc":                 "//npm.example/:_authToken=a",
		".yarnrc.yml":            "# npmAuthToken: a",
		".netrc":                 "machine github.com password " + fakeGitHubToken,
		".pip/pip.conf":          "index-url = https://pip.example/simple",
		".docker/config.json":    `{"auths":{}}`,
		"cargo/credentials.toml": `token = "a"`,
		"keys/google.json":       "{}",
		"tools/server.js":        "",
	})
	path := func(name string) string { return filepath.Join(h.Real, name) }
	put(t, path(settingsFile),
		fmt.Sprintf(`{"mcpServers":{"docs":{"command":"node","args":[%q,%q]}}}`, path("tools/server.js"), h.Real))
	h.Env = append(h.Env, "CARGO_HOME="+path("cargo"), "GOOGLE_APPLICATION_CREDENTIALS="+path("keys/google.json"))
	equal(t, h.Lost(), []Loss{
		{"the AWS profiles", path(".aws/config")},
		{"the AWS single sign-on", path(".aws/sso")},
		{"Google Cloud's application default credentials", path("keys/google.json")},
		{"npm's registry token", path(".npmrc")},
		{"the passwords in .netrc (sharing the file would give runs a GitHub token)", path(".netrc")},
		{"Cargo's registry token", path("cargo/credentials.toml")},
		{`a file of Prime's MCP server "docs"`, path("tools/server.js")},
	})
}
