package profiles

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const choicesFile = ".prime/agent/feature-factory.json"

// tree writes files under a new directory, and returns its real path.
func tree(t *testing.T, files map[string]string) string {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for name, content := range files {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func TestSpecialists(t *testing.T) {
	t.Parallel()
	const agents = "node_modules/feature-factory/agents/"
	skill := tree(t, map[string]string{
		"node_modules/adapter/skills/feature/SKILL.md": "",
		"node_modules/feature-factory/package.json":    "{}",
		agents + "a.md":      "---\nname: coder\nmodel: sonnet\nrole: builder\neffort: medium\n---\neffort: max\n",
		agents + "judge.md":  "---\nrole: reviewer\neffort: extreme\n---\n",
		agents + "notes.txt": "",
	}) + "/node_modules/adapter/skills/feature/SKILL.md"

	const unset = "coder:@,medium@effort judge:@,@"
	for _, tt := range []struct {
		name, project, home string
		want                string // Each reads name:model@from,thinking@from.
		notes               []string
	}{
		{name: "no file", want: unset, notes: []string{`judge declares the unknown effort "extreme"`}},
		{
			name: "the agent's entry wins whole",
			project: `{"profiles":{"coder":{"thinking":"off"},"builder":{"model":"a/b"},
				"default":{"model":"c/d","thinking":"max"}}}`,
			want:  "coder:@,off@profiles.coder judge:c/d@profiles.default,max@profiles.default",
			notes: []string{"profiles.builder is never used"},
		},
		{
			name:  "role, then the fallback",
			home:  `{"profiles":{"coder":{"model":""},"builder":{"model":"a/b","thinking":null}},"profile":{"thinking":"low"}}`,
			want:  "coder:a/b@profiles.builder,medium@effort judge:@,low@profile",
			notes: []string{"profiles.coder is ignored"},
		},
		{
			name: "an unknown level hides the effort", project: `{"profile":{"thinking":"High"}}`,
			want: "coder:@,@ judge:@,@", notes: []string{`profile.thinking "High" is dropped`},
		},
		{
			name: "files are not merged", project: `{}`, home: `{"profile":{"model":"a/b"}}`,
			want: unset, notes: []string{"not merged", "extreme"},
		},
		{
			name: "a malformed file is skipped", project: "{\n// models\n}", home: `{"profile":{"thinking":"low"}}`,
			want: "coder:@,low@profile judge:@,low@profile", notes: []string{"line 2 is not JSON"},
		},
		{
			name: "a byte order mark and an array", project: "\ufeff" + `{"profile":{"model":"a/b"}}`, home: "[]",
			want: unset, notes: []string{"byte order mark", "not a JSON object", "extreme"},
		},
		{
			name:    "unknown keys",
			project: `{"Profile":{"model":"a/b"},"profiles":{"builders":{"model":"opus"},"coder":{"effort":"low"}}}`,
			want:    unset,
			notes: []string{
				"Profile is ignored", "write provider/id", "profiles.coder.effort is ignored", "profiles.coder is ignored",
				"extreme", "profiles.builders is ignored: no agent or role",
			},
		},
		{name: "null profiles", project: `{"profiles":null}`, want: unset, notes: []string{"stops every run", "extreme"}},
	} {
		t.Run(tt.name, func(t *testing.T) {
			t.Parallel()
			files := map[string]string{}
			for dir, content := range map[string]string{"repo/": tt.project, "home/": tt.home} {
				if content != "" {
					files[dir+choicesFile] = content
				}
			}
			root := tree(t, files)
			roster := Specialists(root+"/repo", root+"/home", skill)
			var got []string
			for _, s := range roster.Specialists {
				got = append(got, fmt.Sprintf("%s:%s@%s,%s@%s", s.Name, s.Model, s.ModelFrom, s.Thinking, s.ThinkingFrom))
			}
			if strings.Join(got, " ") != tt.want {
				t.Errorf("got %s, want %s", got, tt.want)
			}
			if !slices.EqualFunc(roster.Notes, tt.notes, strings.Contains) {
				t.Errorf("got notes %q, want %q", roster.Notes, tt.notes)
			}
		})
	}
}

func TestSpecialistsFindTheFactory(t *testing.T) {
	t.Parallel()
	home := tree(t, map[string]string{choicesFile: "{}"})
	roster := Specialists("", home, "")
	if roster.File != filepath.Join(home, choicesFile) || len(roster.Specialists) != len(usualAgents) || len(roster.Notes) != 1 {
		t.Errorf("not installed: %+v", roster)
	}

	const pkg = ".prime/agent/npm/node_modules/"
	repo := tree(t, map[string]string{
		".git/HEAD":                             "",
		".prime/agent/settings.json":            `{"packages":["npm:adapter"]}`,
		pkg + "adapter/skills/feature/SKILL.md": "",
		pkg + "feature-factory/package.json":    "{}",
		pkg + "feature-factory/agents/crlf.md":  "---\r\nname: lost\r\neffort: low\r\n---\r\n",
	})
	roster = Specialists(repo, home, "")
	agentsDir := filepath.Join(repo, pkg, "feature-factory/agents")
	if roster.AgentsDir != agentsDir || !slices.Equal(roster.Specialists, []Specialist{{Name: "crlf"}}) {
		t.Errorf("installed in the project: %+v", roster)
	}
}

func TestPinned(t *testing.T) {
	t.Parallel()
	root := tree(t, map[string]string{
		"home/" + choicesFile: `{"profile":{"model":"home/model"}}`,
		"repo/" + choicesFile: `{"profile":{"model":"hidden/by-default"},"profiles":{
			"default":{"model":"b/common"}, "planning":{"model":"a/plan"}, "typo":{"model":"nobody/model"},
			"test":{"model":"hidden/by-agent"}, "test-verifier":{"thinking":"low"}}}`,
	})
	for repo, want := range map[string][]string{"repo": {"a/plan", "b/common"}, "other": {"home/model"}} {
		if got := Pinned(filepath.Join(root, repo), root+"/home"); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", repo, got, want)
		}
	}
}

func TestFindSkills(t *testing.T) {
	t.Parallel()
	const named = "---\r\nname: \"feature\"\r\n---\r\n"
	found := []string{
		"extra/feature/SKILL.md",
		"repo/.prime/agent/skills/loose.md",
		"repo/.agents/skills/deep/er/SKILL.md",
		"home/listed/one/SKILL.md",
		"home/modules/@scope/adapter/custom/feature/SKILL.md",
		"home/.prime/agent/git/example.com/owner/tools/skills/feature/SKILL.md",
		"home/local/skills/feature/SKILL.md",
		"home/.agents/skills/feature/SKILL.md",
	}
	files := map[string]string{
		"repo/.git/HEAD": "",
		"home/.prime/agent/settings.json": `{"skills":["~/listed"], "npmCommand":["sh","-c","echo $HOME/modules"], "packages":[
			"npm:@scope/adapter@1.2.3", "git:git@example.com:owner/tools.git@v1",
			{"source":"../../local"}, {"source":"npm:off","skills":[]}]}`,
		"home/modules/@scope/adapter/package.json":  `{"pi":{"skills":["./custom"]}}`,
		"home/.prime/agent/skills/feature/SKILL.md": "---\nname: another\n---\n",
	}
	for _, name := range slices.Concat(found, []string{
		".agents/skills/above-the-repository/SKILL.md",
		"repo/.agents/skills/loose.md",
		"repo/.agents/skills/node_modules/feature/SKILL.md",
		"home/.agents/skills/feature/inside/SKILL.md",
		"home/modules/off/skills/feature/SKILL.md",
	}) {
		files[name] = named
	}
	root := tree(t, files)
	for link, target := range map[string]string{"same": "extra/feature", "loop": "home/.agents/skills"} {
		if err := os.Symlink(filepath.Join(root, target), filepath.Join(root, "home/.agents/skills", link)); err != nil {
			t.Fatal(err)
		}
	}
	for i := range found {
		found[i] = filepath.Join(root, found[i])
	}
	if got := FindSkills(root+"/repo", root+"/home", []string{root + "/extra"}); !slices.Equal(got, found) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(found, "\n"))
	}
}
