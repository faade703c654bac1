package setup

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"feature-factory/prime/util/shell"
	"feature-factory/skills"
)

// An agent is a coding agent that takes MCP servers through "mcp add".
type agent struct {
	name     string
	scope    []string // These options add a server for all of the user's projects.
	settings string   // This pattern matches the file that lists its servers, which setup only reads.
	noRemove bool     // It has no "mcp remove".
}

func (p *plan) agents() []agent {
	in := func(variable, underHome, name string) string {
		return filepath.Join(cmp.Or(p.Getenv(variable), filepath.Join(p.Getenv("HOME"), underHome)), name)
	}
	return []agent{
		{name: "claude", settings: in("CLAUDE_CONFIG_DIR", "", ".claude.json"), scope: []string{"--scope", "user"}},
		{name: "codex", settings: in("CODEX_HOME", ".codex", "config.toml")},
		{name: "opencode", settings: in("XDG_CONFIG_HOME", ".config", "opencode/opencode.json*"), noRemove: true},
		{name: "pi", settings: in("PI_CODING_AGENT_DIR", ".pi/agent", "mcp.json")},
		{name: "prime-agent", settings: in("PRIME_AGENT_CODING_AGENT_DIR", ".prime/agent", "settings.json")},
	}
}

// A presence says whether an agent's settings have an MCP server with this program's name.
type presence int

const (
	unknown presence = iota // No file of settings could be read.
	absent
	present
)

// serverPresence looks for the server in a's settings. Asking the agent would make it start that server.
func (a agent) serverPresence() presence {
	entry := regexp.MustCompile(`"` + program + `"\s*:\s*\{|(?m)^\s*\[mcp_servers\."?` + program + `"?\]`)
	dir, pattern := filepath.Split(a.settings)
	names, _ := fs.Glob(os.DirFS(dir), pattern)
	found := unknown
	for _, name := range names {
		data, err := os.ReadFile(dir + name)
		if err != nil {
			continue
		}
		if entry.Match(data) {
			return present
		}
		found = absent
	}
	return found
}

// file returns the usual name of a's settings.
func (a agent) file() string { return strings.TrimSuffix(a.settings, "*") }

func (a agent) args(verb string) []string {
	return slices.Concat([]string{"mcp", verb}, a.scope, []string{program})
}

// server returns the MCP server's command. Some agents strip its environment,
// and without these variables it would look for another service.
func (p *plan) server() []string {
	var command []string
	for _, name := range []string{"XDG_CONFIG_HOME", "XDG_STATE_HOME"} {
		if dir := p.Getenv(name); dir != "" {
			command = append(command, name+"="+dir)
		}
	}
	if command != nil {
		command = slices.Insert(command, 0, "env")
	}
	return append(command, p.Binary, "mcp")
}

// register plans to give the MCP server to each agent on PATH.
func (p *plan) register() {
	server := p.server()
	for _, a := range p.agents() {
		if lookPath(p.Getenv, a.name) == "" {
			continue
		}
		found := a.serverPresence()
		given, recorded := p.record.Agents[a.name]
		ours := recorded && found != absent // If it is absent, the user has since removed the one that setup added.
		if ours && slices.Equal(given, server) {
			continue
		}
		if found == present && !ours {
			p.note("%s already has an MCP server named %s, which is left as it is.", a.name, program)
			continue
		}
		add := slices.Concat(a.args("add"), []string{"--"}, server)
		byHand := fmt.Sprintf("Upgrade %s and run setup again, or do it by hand: "+
			"in %s, add a stdio MCP server named %s with the command\n\n  %s", a.name, a.file(), program, shell.Join(server...))
		p.addOptional("run "+a.name+" "+strings.Join(add, " "), byHand, func(ctx context.Context) error {
			if ours && !a.noRemove {
				if err := p.removeServer(ctx, a); err != nil {
					return err
				}
			}
			_, err := execute(ctx, p.Getenv, a.name, add...)
			if err == nil {
				p.record.Agents[a.name] = server
			}
			return err
		})
	}
}

// unregister plans to take the server from the agents that setup gave it to.
func (p *plan) unregister() {
	for _, a := range p.agents() {
		_, ours := p.record.Agents[a.name]
		byHand := fmt.Sprintf("Remove the MCP server %s from %s's settings by hand, in %s.", program, a.name, a.file())
		switch {
		case !ours, a.serverPresence() == absent:
		case a.noRemove || lookPath(p.Getenv, a.name) == "":
			p.note("%s There is no command here to do it.", byHand)
		default:
			what := "run " + a.name + " " + strings.Join(a.args("remove"), " ")
			p.addOptional(what, byHand, func(ctx context.Context) error { return p.removeServer(ctx, a) })
		}
	}
}

func (p *plan) removeServer(ctx context.Context, a agent) error {
	_, err := execute(ctx, p.Getenv, a.name, a.args("remove")...)
	if err == nil {
		delete(p.record.Agents, a.name)
	}
	return err
}

// skill plans the files of the skill that teaches agents to ask. All the agents but Claude share one folder for skills.
func (p *plan) skill() error {
	home := p.Getenv("HOME")
	roots := []string{filepath.Join(home, ".agents")}
	if lookPath(p.Getenv, "claude") != "" {
		roots = append(roots, cmp.Or(p.Getenv("CLAUDE_CONFIG_DIR"), filepath.Join(home, ".claude")))
	}
	return fs.WalkDir(skills.FS, skills.Name, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(skills.FS, name)
		if err != nil {
			return err
		}
		for _, root := range roots {
			if err := p.provide(filepath.Join(root, "skills", name), data, "teaches agents to hand over features"); err != nil {
				return err
			}
		}
		return nil
	})
}
