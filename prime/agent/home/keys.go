package home

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"feature-factory/prime/refusal"
	"feature-factory/prime/util/lazy"
)

// copilot is the provider whose login is a GitHub token.
const copilot = "github-copilot"

const (
	githubToken lazy.Regexp = `\bgh[pousr]_[A-Za-z0-9]{20,}|gh[pousr]_[A-Za-z0-9]{36}|github_pat_\w{20,}`
	// githubCommand finds a token that is too old to have a prefix.
	githubCommand lazy.Regexp = `"!(?:[^"\\]|\\.)*\bgh +auth +token\b`
)

var githubVariables = []string{"GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"}

// minTokenLength keeps a short placeholder in one of githubVariables from being found in innocent text.
const minTokenLength = 20

// A filler fetches those of an entry's values that come from commands.
type filler func(ctx context.Context, entry object) error

// settleKeys makes the credentials in c fit for a run: it fetches those that come from commands, and leaves out what it
// cannot fetch and what holds a GitHub token. It refuses if the run's own provider would be left out.
func (h Home) settleKeys(ctx context.Context, c config, own string) (notes []string, err error) {
	withCopilot := c.needsCopilot(own)
	if withCopilot && (c.auth()[copilot] != nil || c.providers()[copilot] != nil || h.getenv(copilotVariable) != "") {
		notes = append(notes, "A run can read the login of github-copilot, which is a GitHub token.")
	}
	f := fetcher{home: h, results: map[string]fetched{}}
	sections := []struct {
		file    string
		entries object
		fill    filler
	}{
		{authFile, c.auth(), f.fillLogin},
		{modelsFile, c.providers(), f.fillProvider},
	}
	for _, section := range sections {
		for name := range section.entries {
			entry := child(section.entries, name)
			var obstacle *refusal.Error
			if name == copilot && !withCopilot {
				obstacle = &refusal.Error{Cause: "it is a GitHub token, and the run's model does not need it"}
			} else {
				obstacle = h.settleEntry(ctx, name, entry, section.fill)
			}
			if err := ctx.Err(); err != nil {
				return nil, err
			}
			if obstacle == nil {
				continue
			}
			cause := fmt.Sprintf("A run cannot use %q in %s, because %s", name, h.original(section.file), obstacle.Cause)
			if name == own {
				return nil, refusal.New("%s", cause).Then("%s", obstacle.Fix)
			}
			delete(section.entries, name)
			notes = append(notes, cause+".")
		}
	}
	return append(notes, h.dropGitHubTokens(c)...), nil
}

// settleEntry fetches an entry's values, and returns what keeps it from a run, or nil.
func (h Home) settleEntry(ctx context.Context, name string, entry object, fill filler) *refusal.Error {
	forbidden := &refusal.Error{Cause: "it holds a GitHub token", Fix: "Give it another key, or set `confine: off`"}
	if name != copilot && h.holdsGitHubToken(entry) {
		return forbidden
	}
	if err := fill(ctx, entry); err != nil {
		return &refusal.Error{
			Cause: fmt.Sprintf("its command failed: %v", err),
			Fix:   "Make the command work with no terminal, as by unlocking the password manager",
		}
	}
	if name != copilot && h.holdsGitHubToken(entry) {
		return forbidden
	}
	return nil
}

// dropGitHubTokens leaves out each package, MCP server, other setting or other file that holds a GitHub token.
func (h Home) dropGitHubTokens(c config) (notes []string) {
	drop := func(file string, entries object) {
		for name, entry := range entries {
			if h.holdsGitHubToken(entry) {
				delete(entries, name)
				note := fmt.Sprintf("A run cannot use %q in %s, because it holds a GitHub token.", name, h.original(file))
				notes = append(notes, note)
			}
		}
	}
	if packages := list(c.settings(), "packages"); slices.ContainsFunc(packages, h.holdsGitHubToken) {
		c.settings()["packages"] = slices.DeleteFunc(packages, h.holdsGitHubToken)
		notes = append(notes, "A run cannot use a package of Prime's whose address holds a GitHub token.")
	}
	drop(settingsFile, child(c.settings(), "mcpServers"))
	for file, content := range c {
		if file != authFile && file != modelsFile {
			drop(file, content)
		}
	}
	return notes
}

func (h Home) holdsGitHubToken(value any) bool {
	data, _ := json.Marshal(value) // What was decoded can be encoded.
	content := string(data)
	if githubToken.Matches(content) || githubCommand.Matches(content) {
		return true
	}
	return slices.ContainsFunc(githubVariables, func(name string) bool {
		token := h.getenv(name)
		return len(token) >= minTokenLength && strings.Contains(content, token)
	})
}
