package clone

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"feature-factory/prime/factory"
	"feature-factory/prime/redact"
	"feature-factory/prime/refusal"
	"feature-factory/prime/util/lazy"
)

const (
	// remoteKey matches the settings that make a remote, and that tell gh which one to use.
	remoteKey lazy.Regexp = `^remote\..+\.(url|pushurl|gh-resolved)$`
	// portableKey matches the settings of one checkout that also suit another clone of its repository.
	portableKey lazy.Regexp = `^((user|author|committer|commit|gpg|url|http|credential|ssh|protocol|filter)\..+` +
		`|core\.(sshcommand|autocrlf|eol)|lfs\.(.+\.)?(url|pushurl|access|fetchinclude|fetchexclude))$`
	// includeKey matches the settings that name other files, whose own settings git has already listed.
	includeKey lazy.Regexp = `^include(if)?\.`
	// settingsVariable matches the variables that give git settings which [ReadSettings] may not have seen.
	settingsVariable lazy.Regexp = `^GIT_CONFIG_(COUNT|PARAMETERS|SYSTEM)=`
)

// Settings are the git settings that a user has in a checkout, in a form that applies anywhere.
// They include those of the user's global file, some of which may depend on where the checkout lies.
type Settings struct {
	remotes []setting // these hold no credentials
	general []setting
	// rewrites says that some setting may rewrite an address, whether or not it is among the others.
	rewrites bool
}

// ReadSettings reads the settings of the user's checkout. If that is gone, it reads the global ones.
func ReadSettings(ctx context.Context, checkout string, env []string) (Settings, error) {
	g := readOnly(checkout, env)
	if absent(filepath.Join(checkout, ".git")) {
		g = offline("/", env, nil)
	}
	listed, err := g.run(ctx, "config", "--list", "--null", "--show-scope")
	if err != nil {
		return Settings{}, err
	}
	var s Settings
	for pair := range slices.Chunk(records(listed), 2) {
		scope, entry := pair[0], parseSetting(pair[len(pair)-1])
		s.rewrites = s.rewrites || strings.HasPrefix(entry.key, "url.")
		isLocal := scope == "local" || scope == "worktree"
		switch {
		case isLocal && remoteKey.Matches(entry.key):
			s.addRemote(entry, checkout)
		case isLocal && portableKey.Matches(entry.key), scope == "global" && !includeKey.Matches(entry.key):
			s.general = append(s.general, setting{entry.key, entry.absolute(checkout)})
		}
	}
	return s, nil
}

// addRemote adds one of a remote's settings. Credentials in its address become a rule that puts them back.
func (s *Settings) addRemote(entry setting, checkout string) {
	written := entry.value
	entry.value = redact.URLs(written)
	if entry.value != written {
		s.rewrites = true
		s.general = append(s.general, setting{"url." + written + ".insteadof", entry.value})
	}
	if strings.HasPrefix(written, ".") {
		entry.value = factory.ParseRemote(checkout, written).URL
	}
	s.remotes = append(s.remotes, entry)
	if remote, ok := strings.CutSuffix(entry.key, ".url"); ok {
		name := strings.TrimPrefix(remote, "remote.")
		s.remotes = append(s.remotes, setting{remote + ".fetch", "+" + heads + "*:refs/remotes/" + name + "/*"})
	}
}

// Env returns env for a git that is to reach the remotes as the user's own would in the checkout.
func (s Settings) Env(env []string) []string {
	return repo{env: env}.withEnv("GIT_CONFIG_GLOBAL=" + os.DevNull).withSecret(s.general).env
}

// Address returns the address from which a remote is fetched, as git would use it. It is "" if there is no such remote.
func (s Settings) Address(ctx context.Context, remote string, env []string) (string, error) {
	i := slices.IndexFunc(s.remotes, func(entry setting) bool { return entry.key == "remote."+remote+".url" })
	if i < 0 {
		return "", nil
	}
	if !s.rewrites && !slices.ContainsFunc(env, settingsVariable.Matches) {
		return s.remotes[i].value, nil
	}
	g := repo{dir: "/", env: s.Env(factory.WithoutGitContext(env))}
	return g.run(ctx, "ls-remote", "--get-url", "--", s.remotes[i].value)
}

// Remotes returns every address of a remote, as it is written in a run's own checkout.
func (s Settings) Remotes() (addresses []string) {
	for _, entry := range s.remotes {
		if strings.HasSuffix(entry.key, "url") {
			addresses = append(addresses, entry.value)
		}
	}
	return addresses
}

// DefaultRepo returns the owner/name that the user has chosen with `gh repo set-default`, or "".
func (s Settings) DefaultRepo() string {
	for _, choice := range s.remotes {
		remote, isChoice := strings.CutSuffix(choice.key, ".gh-resolved")
		i := slices.IndexFunc(s.remotes, func(entry setting) bool { return entry.key == remote+".url" })
		switch {
		case !isChoice:
		case choice.value != "base":
			return choice.value
		case i >= 0:
			return factory.ParseRemote("", s.remotes[i].value).Repo
		}
	}
	return ""
}

// PushAddress returns the address to which git would push for origin in the checkout. It may hold credentials.
func PushAddress(ctx context.Context, checkout string, env []string) (string, error) {
	g := readOnly(checkout, env)
	g.env = factory.WithoutGitContext(env) // A setting in the environment may rewrite it too.
	return g.run(ctx, "remote", "get-url", "--push", "origin")
}

// Write writes the settings, less the remotes, as a file that a run can be given as GIT_CONFIG_GLOBAL.
// The checkout's own file would not do, since the feature skill builds in a clone of it.
func (s Settings) Write(path string) error {
	text := formatSettings(s.general)
	if old, err := os.ReadFile(path); err == nil && string(old) == text { // A live run may be reading it.
		return nil
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		return refusal.New("the run's git settings cannot be written: %v", err)
	}
	return nil
}

// formatSettings returns settings as a file of git's has them.
func formatSettings(settings []setting) string {
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace
	var text strings.Builder
	for _, s := range settings {
		dot := strings.LastIndex(s.key, ".")
		section, subsection, nested := strings.Cut(s.key[:dot], ".")
		if nested {
			section += ` "` + quote(subsection) + `"`
		}
		fmt.Fprintf(&text, "[%s]\n\t%s = \"%s\"\n", section, s.key[dot+1:], quote(s.value))
	}
	return text.String()
}
