package clone

import (
	"encoding/base64"
	"slices"
	"strings"
	"testing"
)

func TestSealed(t *testing.T) {
	t.Parallel()
	const secret = "0123456789abcdef0123"
	shaped := "ghp_" + strings.Repeat("a1", 18)
	basic := func(token string) string {
		return "Authorization: basic " + base64.StdEncoding.EncodeToString([]byte("x-access-token:"+token))
	}
	gone := []string{
		"GH_TOKEN=" + secret, "GITHUB_TOKEN=x", "GH_ENTERPRISE_TOKEN=b", "GITHUB_ENTERPRISE_TOKEN=f",
		"COPILOT_GITHUB_TOKEN=c", "HOMEBREW_GITHUB_API_TOKEN=d", "github_pat=e",
		"GITHUB_TOKEN_FILE=/usr/bin", "MIRROR=https://me:" + secret + "@example.invalid/",
		"HEADER=" + basic(secret), "OTHER_HEADER=" + basic(shaped),
		"NODE_AUTH=" + shaped, "FINE=github_pat_" + strings.Repeat("A_1", 20),
		"SSH_AUTH_SOCK=/agent", "SSH_ASKPASS=ask", "GIT_ASKPASS=ask",
		"GIT_SSH_COMMAND=ssh -i key",
		"GIT_CONFIG_COUNT=2", "GIT_CONFIG_KEY_0=a.b", "GIT_CONFIG_KEY_1=a.c", "GIT_CONFIG_VALUE_1=d",
		"GIT_CONFIG_PARAMETERS='a.b=c'", "GH_CONFIG_DIR=/gh", "GIT_TERMINAL_PROMPT=1", "GIT_DIR=/elsewhere",
	}
	kept := []string{
		"PATH=/usr/bin:/x", "GITHUB_PATH=/p", "GITHUB_API_URL=https://example.invalid",
		"ANTHROPIC_API_KEY=sk-" + strings.Repeat("z", 30), "HF_TOKEN=hf_abcdefghijk", "HIGH_TOKEN_LIMIT=9",
	}
	env := slices.Concat(gone, kept)
	sealed := Sealed(env)
	for _, entry := range env {
		if got, want := slices.Contains(sealed, entry), slices.Contains(kept, entry); got != want {
			t.Errorf("%s: kept is %v", entry, got)
		}
	}
	equal(t, slices.Equal(env, slices.Concat(gone, kept)), true)
	equal(t, slices.Equal(Sealed(sealed), sealed), true)
}

func TestSealedGitAsksNoHelper(t *testing.T) {
	r := setupCore(t, "")
	const ask = `printf 'url=https://example.invalid\n\n' | git credential fill 2>&1 || true`
	r.sh(r.root, `git config --global credential.https://example.invalid.helper '!echo username=me; echo password=stored; :'`)
	has(t, r.sh(r.root, ask), "password=stored")
	r.Env = Sealed(r.Env)
	has(t, r.sh(r.root, ask), "terminal prompts disabled")
}

func FuzzSealedKeepsNoCopyOfTheToken(f *testing.F) {
	f.Add("0123456789abcdef", "MIRROR", "https://me:", "@example.invalid/")
	f.Fuzz(func(t *testing.T, token, name, before, after string) {
		if token != strings.TrimSpace(token) || len(token) < shortestToken || token[0] == '/' || strings.Contains(name, "=") {
			t.Skip("that is no token, or no name")
		}
		header := "Authorization: basic " + base64.StdEncoding.EncodeToString([]byte(before+token+after))
		sealed := Sealed([]string{name + "=" + before + token + after, "GH_TOKEN=" + token, "HEADER=" + header})
		if !slices.Equal(sealed, Sealed(nil)) {
			t.Errorf("got %q", sealed)
		}
	})
}
