// Package config finds and reads the files that an operator edits.
//
// No file is needed. A file that exists is either understood in full or
// refused, with the file, line and cause of each mistake: nothing in it is
// skipped or guessed at. An error about an env file never quotes that file.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"feature-factory/profiles"
)

// Config is config.yaml with its defaults filled in and its paths made absolute.
type Config struct {
	Name           string   // on the mesh
	Circle         string   // empty is unset
	Mesh           string   // the daemon's URL; empty leaves it to repowire's own settings
	Prime          string   // Prime's executable: a path, or a name to find on PATH
	Skills         []string // skill paths to add to every run
	MaxRuns        int      // how many runs work at once
	MaxDailyCost   float64  // of all runs together in 24 hours; [profiles.NoCostCap] is none
	MaxDailyTokens int      // likewise, of the tokens that have no price; a negative number is none
	Approver       string   // the peer that answers gates; empty is each run's asker
	ReportTo       []string // peers that hear of every result
	Bots           []string // whose comments on a pull request are heeded
	Allow          struct{ Peers, Circles []string }
	Repos          []Repo
	Profiles       map[string]profiles.Profile // the built-in ones too
	Triggers       []Trigger
}

// A Repo is a repository served to the mesh.
type Repo struct {
	Path    string // empty for one that has a URL
	URL     string // of one that the factory clones itself
	Name    string // unique; the folder's name unless set
	Base    string // empty is the remote's default branch
	Profile string // empty is the default profile
	EnvFile string // variables for this repository's runs; empty is none
}

// Load reads the file at path. A missing or empty file gives the defaults, unless
// a [Misnamed] file stands in the place of a missing one.
func Load(path string) (Config, error) { return decode(path, read(path)) }

func decode(path string, f contents) (Config, error) {
	if f.trouble != "" {
		return Config{}, errors.New(f.trouble)
	}
	root, err := parse(path, f.text)
	if err != nil {
		return Config{}, err
	}
	c := Config{Name: program, Prime: "prime-agent", MaxRuns: 2, MaxDailyCost: 300, MaxDailyTokens: 500_000_000, Profiles: profiles.Builtin()}
	r := &reader{file: path}

	// These sections refer to one another, so they are read last and in order.
	var profileNodes, repoNodes, triggerNodes *yaml.Node
	r.fields(root, fields{
		"name":             value(r, &c.Name, ownName),
		"circle":           value(r, &c.Circle, MeshName),
		"mesh":             value(r, &c.Mesh, meshURL),
		"prime":            value(r, &c.Prime, r.executable),
		"skills":           list(r, &c.Skills, r.path),
		"max_runs":         value(r, &c.MaxRuns, slots),
		"max_daily_cost":   value(r, &c.MaxDailyCost, costCap),
		"max_daily_tokens": value(r, &c.MaxDailyTokens, tokenCap),
		"approver":         value(r, &c.Approver, peer),
		"report_to":        list(r, &c.ReportTo, peer),
		"bots":             list(r, &c.Bots, peer),
		"allow":            func(n *yaml.Node) { c.readAllow(r, n) },
		"profiles":         func(n *yaml.Node) { profileNodes = n },
		"repos":            func(n *yaml.Node) { repoNodes = n },
		"triggers":         func(n *yaml.Node) { triggerNodes = n },
	})
	c.readProfiles(r, profileNodes)
	for _, n := range items(repoNodes) {
		c.readRepo(r, n)
	}
	for _, n := range items(triggerNodes) {
		c.readTrigger(r, n)
	}
	if err := r.err(); err != nil {
		return Config{}, err
	}
	return c, nil
}

// parse returns the root of the file's one document, or nil if it has none.
func parse(path, text string) (*yaml.Node, error) {
	var root *yaml.Node
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var doc yaml.Node
		switch err := decoder.Decode(&doc); {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, SyntaxError(path, err)
		case unset(doc.Content[0]):
		case root != nil:
			return nil, fmt.Errorf("%s:%d: a second document starts here: remove the ---", path, doc.Line)
		default:
			root = doc.Content[0]
		}
	}
}

// SyntaxError words the YAML parser's error about path like any other mistake.
func SyntaxError(path string, err error) error {
	const hint = "use plain spaces, and quote values that start with punctuation, as in '@name'"
	cause := strings.TrimPrefix(err.Error(), "yaml: ")
	switch numbered, ok := strings.CutPrefix(cause, "line "); {
	case ok:
		return fmt.Errorf("%s:%s: %s", path, numbered, hint)
	case strings.Contains(cause, "UTF-"), strings.Contains(cause, "control characters"):
		return fmt.Errorf("%s: %s: save it as UTF-8", path, cause)
	case strings.Contains(cause, "anchor"):
		return fmt.Errorf("%s: %s: %s", path, cause, hint)
	}
	return fmt.Errorf("%s:1: %s: %s", path, cause, hint) // the parser numbers every line but the first
}

func (c *Config) readAllow(r *reader, n *yaml.Node) {
	if n.Kind != yaml.MappingNode {
		r.fail(n, "allow: say whether these are peers or circles, as in allow: {peers: [a, b], circles: [c]}")
		return
	}
	before := len(r.mistakes)
	r.fields(n, fields{"peers": list(r, &c.Allow.Peers, peer), "circles": list(r, &c.Allow.Circles, word)})
	if len(c.Allow.Peers)+len(c.Allow.Circles) == 0 && len(r.mistakes) == before {
		r.fail(n, "allow: it names nobody: list peers or circles, or remove allow to let everyone ask")
	}
}

func (c *Config) readProfiles(r *reader, section *yaml.Node) {
	r.pairs(section, func(name, n *yaml.Node) {
		if _, err := word(name.Value); err != nil {
			r.fail(name, "profile name: %v", err)
		} else if other, err := c.profileName(name.Value); err == nil && other != name.Value {
			r.fail(name, "profile name: %q differs from %q only in letter case", name.Value, other)
		}
		var p profiles.Profile
		r.fields(n, fields{
			"mode":              value(r, &p.Mode, mode),
			"max_retries":       value(r, &p.MaxRetries, profiles.ParseCount),
			"max_turns":         value(r, &p.Budget.Turns, profiles.ParseCount),
			"max_continuations": value(r, &p.Budget.Continuations, profiles.ParseCount),
			"max_tokens":        value(r, &p.Budget.Tokens, profiles.ParseCount),
			"timeout":           value(r, &p.Budget.Time, profiles.ParseDuration),
			"max_cost":          value(r, &p.Budget.Cost, costCap),
			"model":             value(r, &p.Model, model),
			"thinking":          value(r, &p.Thinking, thinking),
			"until":             value(r, &p.Follow.Until, profiles.ParseUntil),
			"reviewer":          value(r, &p.Follow.Reviewer, peer),
			"max_rounds":        value(r, &p.Follow.Rounds, profiles.ParseCount),
			"checks_timeout":    value(r, &p.Follow.ChecksTimeout, profiles.ParseDuration),
			"review_timeout":    value(r, &p.Follow.ReviewTimeout, profiles.ParseDuration),
		})
		c.Profiles[name.Value] = p.Or(c.Profiles[name.Value])
	})
	// The built-in profiles inherit too, or choosing one would escape the default's cost cap.
	for name, p := range c.Profiles {
		c.Profiles[name] = p.Or(c.Profiles[profiles.Default])
	}
}

func (c *Config) readRepo(r *reader, n *yaml.Node) {
	var repo Repo
	if n.Kind == yaml.ScalarNode {
		if r.key = "path"; isAddress(n.Value) {
			r.key = "url"
			value(r, &repo.URL, r.remote)(n)
		} else {
			value(r, &repo.Path, r.path)(n)
		}
	} else {
		before := len(r.mistakes)
		r.fields(n, fields{
			"url":      value(r, &repo.URL, r.remote),
			"path":     value(r, &repo.Path, r.checkout),
			"name":     value(r, &repo.Name, word),
			"base":     value(r, &repo.Base, word),
			"profile":  value(r, &repo.Profile, c.profileName),
			"env_file": value(r, &repo.EnvFile, r.path),
		})
		if (repo.Path == "") == (repo.URL == "") && len(r.mistakes) == before {
			r.fail(n, "a repository needs either a path or a url")
		}
	}
	if repo.Path == "" && repo.URL == "" {
		return
	}
	if repo.URL != "" {
		repo.Name = cmp.Or(repo.Name, strings.TrimSuffix(repo.URL[strings.LastIndexAny(repo.URL, "/:")+1:], ".git"))
		if _, err := MeshName(repo.Name); err != nil || repo.Name[0] == '.' { // it names the clone's folder
			r.fail(n, "%q cannot name a clone: give it a name of letters, digits, dots, hyphens and underscores", repo.Name)
		}
	}
	repo.Name = cmp.Or(repo.Name, filepath.Base(repo.Path))
	for _, other := range c.Repos {
		switch {
		case other.Path == repo.Path && other.URL == repo.URL:
			r.fail(n, "%s is listed twice: remove one", repo.Path+repo.URL)
		case strings.EqualFold(other.Name, repo.Name):
			r.fail(n, "%s already has the name %q: give one of them a name of its own", other.Path+other.URL, repo.Name)
		}
	}
	c.Repos = append(c.Repos, repo)
}

func (c *Config) profileName(s string) (string, error) {
	return oneOf(s, "profile", slices.Sorted(maps.Keys(c.Profiles)))
}

func (c *Config) repoName(s string) (string, error) {
	if len(c.Repos) == 0 {
		return "", fmt.Errorf("unknown repository %q: list it under repos", s)
	}
	var names []string
	for _, repo := range c.Repos {
		names = append(names, repo.Name)
	}
	return oneOf(s, "repository", names)
}
