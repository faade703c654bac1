package config_test

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"feature-factory/cmd/feature-factory/config"
	"feature-factory/profiles"
)

func loadText(t *testing.T, text string) (config.Config, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "config.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return config.Load(path)
}

func loadValid(t *testing.T, text string) config.Config {
	t.Helper()
	c, err := loadText(t, text)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return c
}

func TestReferenceNamesExactlyTheKeysThatLoadTakes(t *testing.T) {
	t.Parallel()
	var profileSettings []config.Setting
	for _, s := range config.ProfileSettings {
		profileSettings = append(profileSettings, s.Setting)
	}
	// The error for an unknown key lists the keys that the parser takes in that place.
	for text, settings := range map[string][]config.Setting{
		"bogus: 1":                     config.TopLevelSettings,
		"repos: [{bogus: 1}]":          config.RepoSettings,
		"profiles: {mine: {bogus: 1}}": profileSettings,
		"triggers: [{bogus: 1}]":       config.TriggerSettings,
		"allow: {bogus: 1}":            config.AllowSettings,
		"confine: {bogus: 1}":          config.ConfineSettings,
		"pool: {bogus: 1}":             config.PoolSettings,
	} {
		var keys []string
		for _, s := range settings {
			keys = append(keys, s.Key)
		}
		slices.Sort(keys)
		want := "use one of " + strings.Join(keys, ", ") + "\n"
		if _, err := loadText(t, text); !strings.Contains(fmt.Sprintln(err), want) {
			t.Errorf("%s: the reference has %v, but the parser says: %v", text, keys, err)
		}
	}
}

func TestReferenceHasTheTrueTopLevelDefaults(t *testing.T) {
	t.Parallel()
	defaults := loadValid(t, "")
	defaults.Profiles = nil // The next test covers them.
	documented := 0
	for _, s := range config.TopLevelSettings {
		if s.Default == "" {
			continue
		}
		if s.Key != "confine" && s.Key != "bot_account" { // Their defaults are zero values, which are the safe ones.
			documented++
		}
		got := loadValid(t, s.Key+": "+s.Default)
		got.Profiles = nil
		if !reflect.DeepEqual(got, defaults) {
			t.Errorf("%s is not the default of %s", s.Default, s.Key)
		}
	}
	if set := countSet(reflect.ValueOf(defaults)); set != documented {
		t.Errorf("the reference has %d defaults, but an empty file sets %d: %+v", documented, set, defaults)
	}
}

func TestReferenceHasTheTrueBuiltInProfiles(t *testing.T) {
	t.Parallel()
	builtin := profiles.Builtin()
	// The default profile gets the rest of its values when a run follows its pull request.
	completed := builtin[profiles.Default]
	completed.Follow = completed.Follow.Complete()
	builtin[profiles.Default] = completed

	documented := map[string][]string{}
	for _, s := range config.ProfileSettings {
		for name, value := range map[string]string{profiles.Default: s.Default, "quick": s.Quick, "careful": s.Careful} {
			if value != "" {
				documented[name] = append(documented[name], s.Key+": "+value)
			}
		}
	}
	for name, want := range builtin {
		text := fmt.Sprintf("profiles: {copy: {%s}}", strings.Join(documented[name], ", "))
		c := loadValid(t, text)
		if got := c.Profiles["copy"]; got != want.Or(c.Profiles[profiles.Default]) {
			t.Errorf("the reference describes %s as %+v, but it is %+v", name, got, want)
		}
		if set := countSet(reflect.ValueOf(want)); set != len(documented[name]) {
			t.Errorf("the reference has %v for %s, which sets %d keys: %+v", documented[name], name, set, want)
		}
	}
}

// countSet returns how many fields of a struct, and of the structs in it, are not zero.
func countSet(v reflect.Value) int {
	if v.IsZero() {
		return 0
	}
	if v.Kind() != reflect.Struct {
		return 1
	}
	count := 0
	for _, field := range v.Fields() {
		count += countSet(field)
	}
	return count
}
