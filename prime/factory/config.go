package factory

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"feature-factory/prime/refusal"
)

const identityKey = "publishing_identity"

// These are the releases of the feature skill's CLI that changed what .factory.json may hold.
var (
	sinceIdentityVariable = []int{0, 8, 0} // FACTORY_PUBLISHING_IDENTITY took the place of publishing_identity.
	sinceMaxRetries       = []int{0, 10, 5}
	sinceUnknownKeys      = []int{0, 15, 0} // It and later ones may have keys that this program has not heard of.
)

// A configKey is an entry that .factory.json may have.
type configKey struct {
	since []int  // It is the first release that may take the key, or nil for all.
	want  string // It says what isFit accepts.
	isFit func(value any) bool
}

var (
	textKey  = configKey{want: "text that is not blank", isFit: isText}
	countKey = configKey{want: "a whole number above 0", isFit: isCount}
	// laterKey is one of which only the name is known, and that 0.7 lacks.
	laterKey = configKey{since: sinceIdentityVariable, isFit: func(any) bool { return true }}
)

var configKeys = map[string]configKey{
	"resolve":                 textKey,
	"verify":                  textKey,
	"publish":                 textKey,
	"bootstrap":               textKey,
	identityKey:               textKey,
	"bootstrap_timeout_ms":    countKey,
	"verify_timeout_ms":       countKey,
	"pr_draft":                {want: "true or false", isFit: isBoolean},
	"max_retries":             {since: sinceMaxRetries, want: countKey.want, isFit: isCount},
	"mcp_servers":             laterKey,
	"verify_scope":            laterKey,
	"verify_unavailable_exit": laterKey,
}

func isText(value any) bool {
	text, _ := value.(string)
	return strings.TrimSpace(text) != ""
}

func isCount(value any) bool {
	const maxSafeInteger = 1<<53 - 1
	n, _ := value.(float64)
	return n >= 1 && n <= maxSafeInteger && n == float64(int64(n))
}

func isBoolean(value any) bool {
	_, ok := value.(bool)
	return ok
}

// NeedsIdentityInConfig reports whether the CLI demands the publishing identity in .factory.json. Later ones reject it there.
func (c CLI) NeedsIdentityInConfig() bool { return !c.has(sinceIdentityVariable) }

// CheckConfig refuses the .factory.json of the checkout at root if this version of the CLI would reject it, or if
// it names another publisher than login. It passes a missing file, and any file if the version is unknown.
func (c CLI) CheckConfig(root, login string) error {
	data, err := ReadFile(root, configFile)
	if err != nil {
		return nil //nolint:nilerr // The file is optional, and the checks of a base refuse one that is unreadable.
	}
	return c.checkConfigText(data, login)
}

// CheckConfigOf is [CLI.CheckConfig] for the file that a run on base would get: origin's at the last fetch,
// or else the checkout's own.
func (c CLI) CheckConfigOf(ctx context.Context, checkout Checkout, base, login string) error {
	if fetched := checkout.readFetched(ctx, base, configFile); len(fetched) > 0 {
		return c.checkConfigText(fetched, login)
	}
	return c.CheckConfig(checkout.Root, login)
}

func (c CLI) checkConfigText(data []byte, login string) error {
	if c.Version == "" {
		return nil
	}
	var config map[string]any
	err := json.Unmarshal(data, &config)
	if err == nil {
		err = c.checkEntries(config, login)
	}
	if err != nil {
		return refusal.New("version %s of the feature skill cannot work with the .factory.json: %v", c.Version, err).
			Then("Correct it, and commit and push.")
	}
	return nil
}

func (c CLI) checkEntries(config map[string]any, login string) error {
	for _, name := range slices.Sorted(maps.Keys(config)) {
		key, known := configKeys[name]
		switch {
		case !known && c.has(sinceUnknownKeys):
		case !known, !c.has(key.since), name == identityKey && !c.NeedsIdentityInConfig():
			return fmt.Errorf("that version has no entry %.40q", name)
		case !key.isFit(config[name]):
			return fmt.Errorf("%q must be %s", name, key.want)
		}
	}
	required := []string{"resolve", "verify"}
	if c.NeedsIdentityInConfig() {
		required = append(required, "publish", identityKey)
	}
	for _, name := range required {
		if config[name] == nil {
			return fmt.Errorf("that version needs the entry %q", name)
		}
	}
	if config["bootstrap_timeout_ms"] != nil && config["bootstrap"] == nil {
		return errors.New(`it has "bootstrap_timeout_ms" without "bootstrap"`)
	}
	identity, _ := config[identityKey].(string)
	if identity != "" && login != "" && identity != login { // The run would stop for a person at its first step.
		return fmt.Errorf("%q must be %q, as FACTORY_PUBLISHING_IDENTITY is", identityKey, login)
	}
	return nil
}
