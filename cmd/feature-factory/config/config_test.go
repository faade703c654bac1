package config

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"feature-factory/profiles"
)

func write(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// savedForms returns text as different editors save it.
func savedForms(t *testing.T, text string) map[string]string {
	t.Helper()
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	if err != nil {
		t.Fatal(err)
	}
	return map[string]string{
		"clean": text, "crlf": crlf, "bom": "\ufeff" + text, "utf-16": wide, "no final newline": strings.TrimSpace(text),
	}
}

func TestLoadDefaults(t *testing.T) {
	t.Parallel()
	want := Config{
		Name: "feature-factory", Prime: "prime-agent", Profiles: profiles.Builtin(),
		MaxRuns: 2, MaxDailyCost: 300, MaxDailyTokens: 500_000_000,
	}
	for name, p := range want.Profiles {
		p.Budget.Cost = 100 // The others inherit the default profile's cap.
		want.Profiles[name] = p
	}
	paths := []string{filepath.Join(t.TempDir(), "missing.yaml")}
	for _, content := range []string{"", "# nothing\n", "---\n", "{}", "repos:\nallow:\nname: ''\n"} {
		paths = append(paths, write(t, "config.yaml", content))
	}
	for _, path := range paths {
		got, err := Load(path)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("Load(%s): %v\n%s", path, err, diff)
		}
	}
}

func TestLoad(t *testing.T) {
	t.Setenv("HOME", "/home/user")
	const content = `# Sections may come before those they name.
triggers:
  pattern: '^ship (?P<key>\S+) (now)?'
  request: '${key} for $$5, $2'
  repo: API
  profile: night
name: "@factory"
circle: dev   # ours
mesh: http://127.0.0.1:9000
prime: bin/prime
skills: ~/skills/feature
max_runs: "4"
approver: '@telegram'
report_to: &leads [lead, "@ops"]
bots:
  - linter[bot]
  - "@copilot"
allow: {peers: *leads, circles: dev}
repos:
  - ~/src/shop/
  - {path: /src/billing, name: api, base: develop, profile: Careful, env_file: api.env}
profiles:
  night: {mode: Headless, timeout: 90m, max_tokens: 2M, max_turns: 1k, max_continuations: 9, max_retries: 5, thinking: HIGH}
  quick: {model: acme/small}
  default: {max_cost: $12.50, model: acme/large, max_turns: 700}
`
	for form, content := range savedForms(t, content) {
		path := write(t, "config.yaml", content)
		dir := filepath.Dir(path)
		want := Config{
			Name: "factory", Circle: "dev", Mesh: "http://127.0.0.1:9000", Prime: dir + "/bin/prime",
			Skills: []string{"/home/user/skills/feature"}, MaxRuns: 4, MaxDailyCost: 300, MaxDailyTokens: 500_000_000,
			Approver: "telegram", ReportTo: []string{"lead", "ops"},
			Bots: []string{"linter[bot]", "copilot"},
			Repos: []Repo{
				{Path: "/home/user/src/shop", Name: "shop"},
				{Path: "/src/billing", Name: "api", Base: "develop", Profile: "careful", EnvFile: dir + "/api.env"},
			},
			Profiles: map[string]profiles.Profile{
				"default": {Mode: profiles.Autonomous, Model: "acme/large", Budget: budget(700, 200, 6e6, 6*time.Hour)},
				"careful": {Mode: profiles.Gated, Model: "acme/large", Budget: budget(600, 200, 6e6, 6*time.Hour)},
				"quick": {
					Mode: profiles.Autonomous, Model: "acme/small", MaxRetries: 2,
					Budget: budget(200, 50, 2e6, 2*time.Hour),
				},
				"night": {
					Mode: profiles.Headless, Model: "acme/large", MaxRetries: 5, Thinking: "high",
					Budget: budget(1000, 9, 2e6, 90*time.Minute),
				},
			},
			Triggers: []Trigger{{regexp.MustCompile(`^ship (?P<key>\S+) (now)?`), "${key} for $$5, $2", "api", "night"}},
		}
		want.Allow.Peers = []string{"lead", "ops"}
		want.Allow.Circles = []string{"dev"}
		got, err := Load(path)
		if diff := cmp.Diff(want, got, cmp.Transformer("text", (*regexp.Regexp).String)); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", form, err, diff)
		}
	}
}

func budget(turns, continuations, tokens int, limit time.Duration) profiles.Budget {
	return profiles.Budget{Turns: turns, Continuations: continuations, Tokens: tokens, Time: limit, Cost: 12.5}
}

func TestCostCapsAreInherited(t *testing.T) {
	t.Parallel()
	const none = profiles.NoCostCap
	for content, want := range map[string][4]float64{ // These are the caps of default, quick, careful and own.
		"own: {}":                                                    {100, 100, 100, 100},
		"own: {}, default: {max_cost: 7}":                            {7, 7, 7, 7},
		"own: {}, default: {max_cost: }":                             {100, 100, 100, 100},
		"own: {max_cost: None}, quick: {max_cost: 500}":              {100, 500, 100, none},
		"own: {}, default: {max_cost: NONE}, careful: {max_cost: 3}": {none, none, 3, none},
	} {
		c, err := Load(write(t, "config.yaml", "profiles: {"+content+"}"))
		var got [4]float64
		for i, name := range []string{"default", "quick", "careful", "own"} {
			got[i] = c.Profiles[name].Budget.Cost
		}
		if err != nil || got != want {
			t.Errorf("%s: got %v, %v; want %v", content, got, err, want)
		}
	}
}

func TestFollowingIsInheritedKeyByKey(t *testing.T) {
	t.Parallel()
	c, err := Load(write(t, "config.yaml", `profiles:
  default: {until: Green, max_rounds: "5", checks_timeout: 45m}
  quick: {until: pr}
  night: {until: merged, reviewer: "@codex", review_timeout: 1d}
`))
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]profiles.Follow{
		"careful": {Until: profiles.UntilGreen, Rounds: 5, ChecksTimeout: 45 * time.Minute},
		"quick":   {Until: profiles.UntilPR, Rounds: 5, ChecksTimeout: 45 * time.Minute},
		"night": {
			Until: profiles.UntilMerged, Reviewer: "codex", Rounds: 5,
			ChecksTimeout: 45 * time.Minute, ReviewTimeout: 24 * time.Hour,
		},
	} {
		if got := c.Profiles[name].Follow; got != want {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
	}
}

func TestLoadNamesEachMistake(t *testing.T) {
	t.Parallel()
	for content, want := range map[string]string{
		"name: a\nmax-runs: 3":                        `:2: unknown key "max-runs": use one of allow,`,
		"confine.repos: [example/lib]":                `:1: unknown key "confine.repos": write confine: on a line of its own`,
		"allow:\n  peer: a":                           `:2: unknown key "peer": use one of circles, peers`,
		"name: a\nname: b":                            ":2: name is already set on line 1",
		"max_runs: 0":                                 `:1: max_runs: "0" is not a positive whole number such as 2`,
		"name: my/factory":                            `:1: name: "my/factory": a name or a circle has at most 64`,
		"circle: dév":                                 `:1: circle: "dév": a name or a circle has at most 64`,
		"mesh: http://a:secret@host":                  ":1: mesh: the mesh address holds credentials",
		"profiles:\n  a: {max_cost: 0}":               `:2: max_cost: "0" is not a positive amount of US dollars such as 10,`,
		"max_runs:3":                                  `:1: expected "key: value"`,
		"name: [a, b]":                                ":1: name: expected one value",
		"name: a\napprover: @b":                       ":2: found character that cannot start any token",
		"```yaml\nname: a":                            ":1: found character that cannot start any token",
		"name: caf\xe9 x":                             ": invalid trailing UTF-8 octet: save it as UTF-8",
		"name: a\n---\nname: b":                       ":2: a second document",
		"mesh: localhost:8377":                        ":1: mesh: expected a URL",
		"report_to: a, b":                             `:1: report_to: "a, b" is not one word`,
		"report_to:\n- a\n- '@a'":                     ":3: report_to: a is listed twice",
		"allow:\n  circles: dev, ops":                 `:2: circles: "dev, ops" is not one word`,
		"allow:\n  peers:\n  -":                       ":3: peers: the value is empty",
		"repos:\n- $HOME/shop":                        `:2: path: "$HOME/shop": only ~/ is expanded`,
		"repos:\n- ~":                                 ":2: path: the value is empty",
		"repos:\n- name: shop":                        ":2: a repository needs either a path or a url",
		"repos:\n- /a/shop\n- /a/shop/":               ":3: /a/shop is listed twice",
		"repos:\n- /a/shop\n- /b/Shop":                `:3: /a/shop already has the name "Shop"`,
		"repos:\n- path: /a\n  profile: slow":         `:3: profile: unknown profile "slow": use one of careful, default, quick`,
		"profiles:\n  a:\n    timeout: 90":            `:3: timeout: "90" is not a positive time`,
		"profiles:\n  a: {max_tokens: 6,000,000}":     `:2: unknown key "000"`,
		"profiles:\n  a: {mode: auto}":                `:2: mode: unknown mode "auto"`,
		"profiles:\n  a: {model: opus}":               `:2: model: "opus" is not a model: write provider/id`,
		"profiles:\n  a: {thinking: hard}":            `:2: thinking: unknown level "hard"`,
		"profiles:\n  a: {until: red}":                `:2: until: "red" is not pr, green or merged`,
		"profiles:\n  a:\n    reviewer: b, c":         `:3: reviewer: "b, c" is not one word`,
		"profiles:\n  a: {max_rounds: 0}":             `:2: max_rounds: "0" is not a positive`,
		"profiles:\n  a: {checks_timeout: 90}":        `:2: checks_timeout: "90" is not a positive time`,
		"profiles:\n  a: {review_timeout: soon}":      `:2: review_timeout: "soon" is not a positive time`,
		"bots: a[bot], b[bot]":                        `:1: bots: "a[bot], b[bot]" is not one word`,
		"profiles:\n  Default: {max_cost: 5}":         `:2: profile name: "Default" differs from "default" only in letter case`,
		"triggers:\n- pattern: a\n  request: #1":      ":3: request: the value is empty: fill it in, in quotes if",
		"triggers:\n- pattern: a":                     ":2: this entry needs a request",
		"allow: {peers: [], circles: []}":             ":1: allow: it names nobody",
		"allow:\n  peers:":                            ":2: allow: it names nobody",
		"allow: [a]":                                  ":1: allow: say whether these are peers or circles",
		"triggers:\n- {pattern: (, request: a}":       ":2: pattern: error parsing regexp",
		"triggers:\n- {pattern: a*, request: a}":      `:2: pattern: "a*" matches even an empty broadcast`,
		"triggers:\n- pattern: (a)\n  request: $2":    ":3: request: the pattern has no group $2",
		"triggers:\n- pattern: (a)\n  request: $1st":  ":3: request: the pattern has no group $1st",
		"triggers: {pattern: a, request: a, repo: b}": `:1: repo: unknown repository "b"`,
	} {
		path := write(t, "config.yaml", content)
		if _, err := Load(path); err == nil || !strings.Contains(err.Error(), path+want) {
			t.Errorf("%q: got %v, want %s", content, err, want)
		}
	}
}

func TestRepositoriesByURLInEveryForm(t *testing.T) {
	t.Parallel()
	const ssh, web = "git@github.com:example/shop.git", "https://github.com/example/shop"
	for content, want := range map[string]Repo{
		"repos: [{url: " + ssh + ", name: store}]":     {URL: ssh, Name: "store"},
		"repos:\n- url: ' " + web + "/ '\n  base: dev": {URL: web, Name: "shop", Base: "dev"},
		"repos: " + ssh:                             {URL: ssh, Name: "shop"},
		"repos:\n- " + web + ".git/":                {URL: web + ".git", Name: "shop"},
		"repos:\n- ssh://git@[::1]:22/example/shop": {URL: "ssh://git@[::1]:22/example/shop", Name: "shop"},
		"repos:\n- work:shop":                       {URL: "work:shop", Name: "shop"},
		"repos:\n- file:///srv/shop.git":            {URL: "file:///srv/shop.git", Name: "shop"},
		"repos:\n- url: /srv/my git/shop.git/":      {URL: "/srv/my git/shop.git", Name: "shop"},
		"repos:\n- /srv/a:b/shop":                   {Path: "/srv/a:b/shop", Name: "shop"},
	} {
		for form, content := range savedForms(t, content+"\n") {
			if c, err := Load(write(t, "config.yaml", content)); err != nil || len(c.Repos) != 1 || c.Repos[0] != want {
				t.Errorf("%s of %q: got %+v, %v", form, content, c.Repos, err)
			}
		}
	}
}

func TestMistakesInARepositoryByURLAreNamedWithoutItsSecret(t *testing.T) {
	t.Parallel()
	for entry, want := range map[string]string{
		"url: https://me:s3cret@github.com/example/shop": "url: it has credentials in it",
		"https://s3cret@github.com/example/shop":         "url: it has credentials in it",
		"https://me:s3cret x@github.com/example/shop":    "url: ",
		"path: https://s3cret@github.com/example/shop":   "path: this is an address",
		"url: github.com/example/shop":                   "url: expected one address",
		"url: https://github.com":                        "url: expected one address",
		"url: ext::sh":                                   "url: expected one address",
		"url: -oProxyCommand=x:shop":                     "url: expected one address",
		"git@a.example:shop, git@a.example:api":          "url: expected one address",
		"{url: 'git@a.example:shop', path: /shop}":       "a repository needs either a path or a url",
		"{url: 'git@a.example:shop', name: ../shop}":     `"../shop" cannot name a clone`,
		"{url: 'git@a.example:shop', name: ..}":          `".." cannot name a clone`,
		"url: /srv/shop/.git":                            `"" cannot name a clone`,
		"{url: 'git@a.example:first', name: again}":      "git@a.example:first is listed twice",
		"git@b.example:First.git":                        `git@a.example:first already has the name "First"`,
	} {
		_, err := Load(write(t, "config.yaml", "repos:\n- git@a.example:first\n- "+entry))
		if err == nil || !strings.Contains(err.Error(), ":3: "+want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s: got %v, want %s", entry, err, want)
		}
	}
}

func TestMaxDailyTokensIsACountOrNone(t *testing.T) {
	t.Parallel()
	for written, want := range map[string]int{"2M": 2_000_000, "1,000,000,000": 1e9, "None": -1} {
		if c, err := Load(write(t, "config.yaml", "max_daily_tokens: "+written)); err != nil || c.MaxDailyTokens != want {
			t.Errorf("%q: got %v, %v", written, c.MaxDailyTokens, err)
		}
	}
	for _, written := range []string{"0", "-1", "$5", "lots"} {
		_, err := Load(write(t, "config.yaml", "max_daily_tokens: "+written))
		if err == nil || !strings.Contains(err.Error(), "for no cap, write none") {
			t.Errorf("%q: got %v", written, err)
		}
	}
}

func TestMaxDailyCostIsAnAmountOrNone(t *testing.T) {
	t.Parallel()
	for written, want := range map[string]float64{"": 300, "50": 50, "$12.50": 12.5, "'7'": 7, "None": profiles.NoCostCap} {
		if c, err := Load(write(t, "config.yaml", "max_daily_cost: "+written)); err != nil || c.MaxDailyCost != want {
			t.Errorf("%q: got %v, %v", written, c.MaxDailyCost, err)
		}
	}
	for _, written := range []string{"0", "-1", "lots", "NaN", "Inf"} {
		_, err := Load(write(t, "config.yaml", "max_daily_cost: "+written))
		if err == nil || !strings.Contains(err.Error(), "for no cap, write none") {
			t.Errorf("%q: got %v", written, err)
		}
	}
}

func TestLoadListsMistakesInOrder(t *testing.T) {
	t.Parallel()
	_, err := Load(write(t, "config.yaml", "repos: [{base: a}]\nmax_runs: many\n"))
	if err == nil || !regexp.MustCompile(`^.*:1: .*\n.*:2: .*$`).MatchString(err.Error()) {
		t.Errorf("got %v, want a line for each", err)
	}
}

func TestDocumentedExamples(t *testing.T) {
	t.Setenv("HOME", "/home/user")
	page, err := os.ReadFile("../../../docs/reference/settings.md")
	if err != nil {
		t.Fatal(err)
	}
	seen := map[string]int{}
	for _, m := range regexp.MustCompile("(?s)```(yaml|sh)\n(.*?)```").FindAllStringSubmatch(string(page), -1) {
		seen[m[1]]++
		path := write(t, "example", m[2])
		if m[1] == "yaml" {
			_, err = Load(path)
		} else {
			_, err = ReadEnv(path)
		}
		if err != nil {
			t.Errorf("%s\n%v", m[2], err)
		}
	}
	if seen["yaml"] == 0 || seen["sh"] == 0 {
		t.Errorf("examples found: %v", seen)
	}
}
