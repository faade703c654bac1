package clone

import (
	"path/filepath"
	"slices"
	"strings"

	"feature-factory/prime/util/lazy"
	"feature-factory/profiles"
)

// harmlessKey matches the settings that shape a commit or a checkout. Any other may hold a credential, lead past the
// warden, or name a file that a confined run cannot see.
const harmlessKey lazy.Regexp = `^((user|author|committer|gpg|filter|protocol|merge|pull|rebase|init)\..+` +
	`|commit\.gpgsign|core\.(autocrlf|eol|safecrlf|whitespace)|lfs\.fetch(in|ex)clude|http\.(.+\.)?ssl(verify|cainfo|capath))$`

// Confined returns the settings that a confined run gets.
func (s Settings) Confined() Settings {
	s.general = slices.DeleteFunc(slices.Clone(s.general), func(entry setting) bool { return !harmlessKey.Matches(entry.key) })
	return s
}

// SigningKey reports whether commits are to be signed, and returns the file or the folder with the key.
// That is "" if only an agent has it.
func (s Settings) SigningKey(home string) (path string, signs bool) {
	signs = slices.Contains([]string{"true", "yes", "on", "1"}, strings.ToLower(s.value(signKey)))
	if s.value("gpg.format") != "ssh" {
		return filepath.Join(home, ".gnupg"), signs
	}
	key := profiles.ExpandHome(s.value("user.signingkey"), home)
	if !filepath.IsAbs(key) {
		return "", signs
	}
	return key, signs
}

// Unsigned returns the settings with signing turned off.
func (s Settings) Unsigned() Settings {
	s.general = append(slices.Clip(s.general), setting{signKey, "false"})
	return s
}

// value returns the last value of a key, which is the one that counts.
func (s Settings) value(key string) string {
	for _, entry := range slices.Backward(s.general) {
		if entry.key == key {
			return entry.value
		}
	}
	return ""
}
