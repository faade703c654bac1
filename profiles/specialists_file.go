package profiles

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// primeDir holds Prime's settings, under a repository and under the home directory.
const primeDir = ".prime/agent"

// choices is a feature-factory.json as the adapter sees it. The adapter checks
// no types, so the file is read as untyped JSON and judged as JavaScript would.
type choices struct {
	path    string
	entries []entry  // the entries that set something
	notes   []string // warnings about this file, and about any that was passed over
}

type entry struct {
	label        string // profiles.<key>, or profile
	model        string
	thinking     string
	setsThinking bool // any value hides the agent's effort, even one that is then dropped
}

// readChoices returns the first file that holds a JSON object. Files are never merged.
func readChoices(repo, home string) (c choices) {
	for _, base := range slices.Compact([]string{repo, home}) {
		if base == "" {
			continue
		}
		path := filepath.Join(base, primeDir, "feature-factory.json")
		object, err := readObject(path)
		switch {
		case errors.Is(err, fs.ErrNotExist):
		case c.path != "":
			c.notes = append(c.notes, fmt.Sprintf("%s is ignored: %s wins, and the two are not merged", path, c.path))
		case err != nil:
			c.notes = append(c.notes, fmt.Sprintf("%s is skipped: %v", path, err))
		default:
			c.path = path
			c.read(object)
		}
	}
	return c
}

// maxFileSize bounds a file that a run may have written. Real ones have a few lines.
const maxFileSize = 1 << 20

func readObject(path string) (map[string]any, error) {
	if info, err := os.Stat(path); err == nil && (!info.Mode().IsRegular() || info.Size() > maxFileSize) {
		return nil, errors.New("it is not a regular file of at most 1 MiB")
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if bytes.HasPrefix(data, []byte("\ufeff")) {
		return nil, errors.New("the adapter cannot read a byte order mark: save it as UTF-8 without one")
	}
	var parsed any
	if err := json.Unmarshal(data, &parsed); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return nil, fmt.Errorf("line %d is not JSON: %w", 1+bytes.Count(data[:max(syntax.Offset-1, 0)], []byte("\n")), err)
		}
		return nil, err
	}
	object, ok := parsed.(map[string]any)
	if !ok {
		return nil, errors.New("it is not a JSON object")
	}
	return object, nil
}

func (c *choices) read(object map[string]any) {
	c.noteUnknown("", object, "profiles", "profile")
	switch named := object["profiles"].(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(named)) {
			c.readEntry("profiles."+key, named[key])
		}
	case nil:
		if _, present := object["profiles"]; present {
			c.note("profiles is null, which makes the adapter fail and stops every run: remove it")
		}
	default:
		c.note("profiles is ignored: it is not an object")
	}
	if fallback := object["profile"]; fallback != nil {
		c.readEntry("profile", fallback)
	}
}

func (c *choices) readEntry(label string, value any) {
	object, _ := value.(map[string]any)
	c.noteUnknown(label+".", object, "model", "thinking")
	model, thinking := object["model"], object["thinking"]
	if !truthy(model) && !truthy(thinking) {
		c.note(`%s is ignored: it is not an object with a "model" or a "thinking"`, label)
		return
	}
	e := entry{label: label, setsThinking: thinking != nil}
	if truthy(model) {
		e.model = fmt.Sprint(model)
		if _, isText := model.(string); !isText || !strings.Contains(e.model, "/") {
			c.note("%s.model %q will fail the spawn: write provider/id", label, e.model)
		}
	}
	e.thinking, _ = thinking.(string)
	if e.setsThinking && !slices.Contains(ThinkingLevels, e.thinking) {
		c.note("%s.thinking %q is dropped, and the agents' own effort with it: use one of %s",
			label, fmt.Sprint(thinking), strings.Join(ThinkingLevels, ", "))
	}
	c.entries = append(c.entries, e)
}

// entryFor returns the most specific entry for a. The adapter takes nothing from any other.
func (c *choices) entryFor(a agent) entry {
	for _, label := range a.labels() {
		if i := slices.IndexFunc(c.entries, func(e entry) bool { return e.label == label }); i >= 0 {
			return c.entries[i]
		}
	}
	return entry{}
}

func (c *choices) noteUnknown(prefix string, object map[string]any, known ...string) {
	for _, key := range slices.Sorted(maps.Keys(object)) {
		if !slices.Contains(known, key) {
			c.note("%s%s is ignored: the keys here are %s", prefix, key, strings.Join(known, " and "))
		}
	}
}

func (c *choices) note(format string, args ...any) {
	c.notes = append(c.notes, c.path+": "+fmt.Sprintf(format, args...))
}

func truthy(v any) bool { return v != nil && v != false && v != "" && v != 0.0 }
