package factory

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// paste runs a line in a shell whose node prints its arguments, and returns what was printed.
func paste(line, typed string, env ...string) string {
	cmd := exec.Command("sh", "-c", `node() { (IFS='|'; printf '%s\n' "$*"); }; `+line)
	cmd.Stdin = strings.NewReader(typed)
	cmd.Env = append([]string{"LC_ALL=C"}, env...)
	out, _ := cmd.CombinedOutput() // A failure shows in what was printed.
	return string(out)
}

func TestRemediesAsPasted(t *testing.T) {
	t.Parallel()
	const (
		repo     = "/my shop"
		cli      = "/it's/factory.js"
		in       = "|--repo|/my shop/.factory-sandboxes/42"
		claim    = cli + "|lock|42|claim|--session|operator" + in + "\n"
		release  = cli + "|lock|42|release|--session|operator" + in + "\n"
		snapshot = cli + "|snapshot|42|--repo|/my shop\n"
		grant    = cli + "|grant-retry|42|a'; rm x|--scope|slice|--reason|one more attempt, granted by the operator" +
			"|--session|operator" + in + "\n"
	)
	blocked := []Slice{{ID: "a'; rm x", Status: "blocked"}}
	for name, c := range map[string]struct {
		state          State
		version, typed string
		want           string
	}{
		"a plain resume will do": {state: State{Reason: "the token expired"}},
		"out of retries": {
			state: State{Slices: blocked}, version: "0.10.1",
			want: claim + snapshot + grant + snapshot + release,
		},
		"before grant-retry": {state: State{Slices: blocked}, version: "0.9.12"},
		"a lock that was kept": {
			state: State{Slices: blocked, Owner: "prime-agent:1"},
			want:  cli + "|lock|42|release|--session|prime-agent:1" + in + "\n" + claim + snapshot + grant + snapshot + release,
		},
		"a decision": {
			state: State{Undecided: true}, version: "1.0.0-rc.1", typed: `use "$HOME" \ *` + "\n",
			want: "Your decision: " + claim +
				cli + "|decide|42|--session|operator" + in + `|--text|use "$HOME" \ *` + "\n" + release,
		},
		"no decision is typed": {state: State{Undecided: true}, want: "Your decision: " + release},
		"before decide":        {state: State{Undecided: true}, version: "0.7.2"},
	} {
		s := c.state
		s.ID = "42"
		s.Dir = runDirs(repo, "42")[0]
		s.Status = NeedsHuman
		if got := paste(s.Remedy(repo, CLI{Path: cli, Version: c.version}), c.typed); got != c.want {
			t.Errorf("%s: got\n%swant\n%s", name, got, c.want)
		}
	}
}

func TestAHeadlessParkSaysHowToApproveItsGate(t *testing.T) {
	t.Parallel()
	states := replay(t, "headless-parked-resumed", "shop-44")
	park := states[slices.IndexFunc(states, State.Over)]
	got := paste(park.Remedy("/shop", CLI{Path: "f.js", Version: "0.7.2"}), "")
	if !strings.Contains(got, "f.js|resume|shop-44|--session|operator|--repo|/shop\nf.js|gate|shop-44|story|approved|") {
		t.Error(got)
	}
}

func TestALineAsksForACLIThatWasNotFound(t *testing.T) {
	t.Parallel()
	s := State{ID: "42", Status: NeedsHuman, Owner: "other", Slices: []Slice{{ID: "api", Status: "blocked"}}}
	for _, line := range []string{s.Remedy("/shop", CLI{}), s.Release("/shop", CLI{})} {
		got := paste(line, "")
		if !strings.Contains(got, "FACTORY_CLI: set it to bin/factory.js") || strings.Contains(got, "|lock|") {
			t.Errorf("without the variable: %s", got)
		}
		if got := paste(line, "", "FACTORY_CLI=/my/f.js"); !strings.HasPrefix(got, "/my/f.js|lock|42|release|--session|other|") {
			t.Errorf("with the variable: %s", got)
		}
	}
}

func TestFindCLI(t *testing.T) {
	t.Parallel()
	root, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	const skill = "/node_modules/adapter/skills/feature/SKILL.md"
	const cli = "/node_modules/feature-factory/bin/factory.js"
	for _, name := range []string{
		"/npm" + skill, "/npm" + cli, "/npm/node_modules/feature-factory/package.json",
		"/broken" + skill, "/broken/node_modules/feature-factory/package.json", "/copy/SKILL.md",
	} {
		write(t, root+name, `{"version":"0.14.3"}`)
	}
	must(t, os.Symlink(root+"/npm"+skill, root+"/link.md"))
	found := CLI{Path: root + "/npm" + cli, Version: "0.14.3"}
	for from, want := range map[string]CLI{
		"/npm" + skill:    found,
		"/link.md":        found,
		"/broken" + skill: {},
		"/copy/SKILL.md":  {},
	} {
		if got := FindCLI(root + from); got != want {
			t.Errorf("from %s: %+v, want %+v", from, got, want)
		}
	}
}
