package clone

import (
	"encoding/base64"
	"os"
	"slices"
	"strings"

	"feature-factory/prime/factory"
	"feature-factory/prime/util/lazy"
	"feature-factory/prime/util/unattended"
)

// shortestToken is the length below which a value is not searched for in other variables.
// A placeholder such as GH_TOKEN=x would otherwise remove every variable with an x in it.
const shortestToken = 8

const (
	tokenName  lazy.Regexp = `(?i)(^|_)(GH|GITHUB)_(\w+_)?(TOKEN|PAT|PASSWORD|SECRET|PRIVATE_KEY)(_|$)`
	tokenShape lazy.Regexp = `gh[pousr]_[A-Za-z0-9]{20,}|\b(ghs|github_pat)_[\w.-]{20,}`
	// accessName matches the variables that lead to credentials without holding any.
	accessName lazy.Regexp = `^(SSH_(AUTH_SOCK|AGENT_PID|ASKPASS)|GIT_SSH(_COMMAND)?|VSCODE_GIT_\w+` +
		`|GIT_CONFIG_(COUNT|PARAMETERS|KEY_\d+|VALUE_\d+))$`
	base64Word lazy.Regexp = `[A-Za-z0-9+/]{11,}`
)

// Sealed returns env as a revision's session, bootstrap and verify get it: with no
// GitHub token under any name, no ssh agent, no credential helper, no login of gh's
// and no prompts. Model providers' keys stay. It hides no file from a shell.
func Sealed(env []string) []string {
	kept := withoutCredentials(factory.WithoutGitContext(env))
	return unattended.With(unattended.Env(kept),
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=credential.helper", "GIT_CONFIG_VALUE_0=",
		"GH_CONFIG_DIR="+os.DevNull, "GH_PROMPT_DISABLED=1", "GIT_EDITOR=true")
}

// withoutCredentials returns env with no GitHub token under any name, no way to one, and none of the mesh's variables.
func withoutCredentials(env []string) []string {
	var tokens []string
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		// A variable such as GITHUB_TOKEN_FILE holds a path, which others may well share.
		value = strings.TrimSpace(value)
		if tokenName.Matches(name) && len(value) >= shortestToken && value[0] != '/' {
			tokens = append(tokens, value)
		}
	}
	return slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		name, value, _ := strings.Cut(entry, "=")
		return tokenName.Matches(name) || accessName.Matches(name) || strings.HasPrefix(name, "REPOWIRE_") || holdsToken(value, tokens)
	})
}

// holdsToken looks inside base64 too, which is how an Authorization header carries a token.
func holdsToken(value string, tokens []string) bool {
	texts := []string{value}
	for _, word := range base64Word.Compiled().FindAllString(value, -1) {
		decoded, _ := base64.RawStdEncoding.DecodeString(word) // What comes before an error is enough.
		texts = append(texts, string(decoded))
	}
	text := strings.Join(texts, "\n")
	hasKnownToken := slices.ContainsFunc(tokens, func(token string) bool { return strings.Contains(text, token) })
	return hasKnownToken || tokenShape.Matches(text)
}
