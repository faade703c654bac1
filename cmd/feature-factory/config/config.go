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

	"feature-factory/prime/settings"
	"feature-factory/profiles"
)

// Config is config.yaml with its defaults filled in and its paths made absolute.
type Config struct {
	// Name is the service's name on the mesh.
	Name string
	// Circle is the circle that it joins there. Empty leaves the choice to the peer.
	Circle string
	// Mesh is the URL of repowire's daemon. Empty leaves it to repowire's own settings.
	Mesh string
	// Prime is Prime Agent's executable: a path, or a name to find on PATH.
	Prime string
	// Skills are the paths of skills that every run gets.
	Skills []string

	// MaxRuns is how many runs work at once.
	MaxRuns int
	// MaxDailyCost caps what all runs together spend in 24 hours. [profiles.NoCostCap] lifts the cap.
	MaxDailyCost float64
	// MaxDailyTokens does the same for tokens that have no price. A negative number lifts the cap.
	MaxDailyTokens int

	// Approver is the peer that answers gates. Empty leaves each gate to its run's asker.
	Approver string
	// ReportTo names the peers that are told every result.
	ReportTo []string
	// OnEvent is the shell command that is run for each gate, question, result and held queue. Empty runs none.
	OnEvent string
	// Bots names the GitHub bots whose comments on a pull request are acted on.
	Bots []string
	// BotAccount says that the token's account is nobody's own, unless a repository says otherwise.
	BotAccount bool

	// Allow says who may ask. If it names nobody, everyone may.
	Allow struct{ Peers, Circles []string }

	// Confine says what a run may reach, unless its repository has a section of its own.
	Confine settings.Confine

	// Pool says which other machines this one works with.
	Pool Pool

	Repos []Repo
	// Profiles holds the built-in profiles too.
	Profiles map[string]profiles.Profile
	Triggers []Trigger
}

// defaults returns the settings that hold without a file.
func defaults() Config {
	return Config{
		Name:           program,
		Prime:          "prime-agent",
		MaxRuns:        2,
		MaxDailyCost:   300,
		MaxDailyTokens: 500_000_000,
		Profiles:       profiles.Builtin(),
	}
}

// A Repo is a repository in which runs may be asked for. It has either a Path or a URL.
type Repo struct {
	Path    string            // This is a checkout of the user's.
	URL     string            // The service makes a clone of its own from this address.
	Name    string            // It is unique, and is the folder's name unless the file sets one.
	Base    string            // Runs start from this branch. Empty means the remote's default branch.
	Profile string            // Empty means the default profile.
	EnvFile string            // If set, this file has more variables for the repository's runs.
	Confine *settings.Confine // If set, this replaces the one for all repositories, from which it has inherited.
	Needs   string            // These are the tags that a machine must have to take its runs, sorted and joined by commas.

	Label      string // An issue that gets this label starts a run. Empty means that GitHub is not polled for issues.
	BotAccount bool   // The token's account is nobody's own.
}

// Load reads the file at path. A missing or empty file gives the defaults, unless
// a [Misnamed] file seems meant to be the missing one.
func Load(path string) (Config, error) { return decode(path, read(path)) }

func decode(path string, f contents) (Config, error) {
	if f.problem != "" {
		return Config{}, errors.New(f.problem)
	}
	root, err := parse(path, f.text)
	if err != nil {
		return Config{}, err
	}
	c := defaults()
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
		"on_event":         value(r, &c.OnEvent, shellCommand),
		"bots":             list(r, &c.Bots, peer),
		"bot_account":      value(r, &c.BotAccount, yesOrNo),
		"allow":            func(n *yaml.Node) { c.readAllow(r, n) },
		"confine":          func(n *yaml.Node) { c.Confine = r.readConfine(n, settings.Confine{}) },
		"pool":             func(n *yaml.Node) { c.readPool(r, n) },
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
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		var doc yaml.Node
		switch err := decoder.Decode(&doc); {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, SyntaxError(path, err)
		case unset(doc.Content[0]): // An empty document, as after a closing ---, is harmless.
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
	return fmt.Errorf("%s:1: %s: %s", path, cause, hint) // The parser gives the number of every line but the first.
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
			"stack":             value(r, &p.Stack, onOrOff),
			"needs":             r.needs(&p.Needs),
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
	repo := Repo{BotAccount: c.BotAccount}
	switch {
	case n.Kind == yaml.ScalarNode && isAddress(n.Value):
		r.key = "url"
		value(r, &repo.URL, r.remote)(n)
	case n.Kind == yaml.ScalarNode:
		r.key = "path"
		value(r, &repo.Path, r.path)(n)
	default:
		before := len(r.mistakes)
		r.fields(n, fields{
			"url":         value(r, &repo.URL, r.remote),
			"path":        value(r, &repo.Path, r.checkout),
			"name":        value(r, &repo.Name, word),
			"base":        value(r, &repo.Base, word),
			"profile":     value(r, &repo.Profile, c.profileName),
			"env_file":    value(r, &repo.EnvFile, r.path),
			"needs":       r.needs(&repo.Needs),
			"label":       value(r, &repo.Label, label),
			"bot_account": value(r, &repo.BotAccount, yesOrNo),
			"confine":     func(n *yaml.Node) { repo.Confine = new(r.readConfine(n, c.Confine)) },
		})
		hasExactlyOne := (repo.Path == "") != (repo.URL == "")
		if !hasExactlyOne && len(r.mistakes) == before {
			r.fail(n, "a repository needs either a path or a url")
		}
	}
	if repo.Path == "" && repo.URL == "" {
		return
	}
	if repo.URL != "" {
		lastPart := repo.URL[strings.LastIndexAny(repo.URL, "/:")+1:]
		repo.Name = cmp.Or(repo.Name, strings.TrimSuffix(lastPart, ".git"))
		if _, err := MeshName(repo.Name); err != nil || repo.Name[0] == '.' { // The name becomes that of the clone's folder.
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
