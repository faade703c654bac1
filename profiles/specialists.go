package profiles

import (
	"fmt"
	"path/filepath"
	"slices"
)

// A Roster says what each of the feature skill's specialists is spawned with.
type Roster struct {
	File        string       `json:"file,omitempty"`       // the profile file in force
	AgentsDir   string       `json:"agents_dir,omitempty"` // empty when the feature skill was not found
	Specialists []Specialist `json:"specialists"`
	Notes       []string     `json:"notes,omitempty"` // warnings about what the adapter silently skips
}

// A Specialist is one of the agents that a run's driver spawns.
type Specialist struct {
	Name         string `json:"name"`
	Role         string `json:"role,omitempty"`
	Model        string `json:"model,omitempty"`         // empty leaves it to Prime
	ModelFrom    string `json:"model_from,omitempty"`    // the file's entry, such as profiles.builder
	Thinking     string `json:"thinking,omitempty"`      // empty inherits the driver's
	ThinkingFrom string `json:"thinking_from,omitempty"` // the file's entry, or "effort" for the agent's own
}

// Specialists resolves the specialists of a run in repo as the Prime adapter
// does. skillPath is the feature skill's file or folder; if it is empty, the
// skill is looked for where Prime looks.
func Specialists(repo, home, skillPath string) Roster {
	file := readChoices(repo, home)
	roster := Roster{File: file.path, Notes: file.notes}

	skills := []string{skillPath}
	if skillPath == "" {
		skills = FindSkills(repo, home, nil)
	}
	var agents []agent
	if pkg := FactoryPackage(skills...); pkg != "" {
		roster.AgentsDir = filepath.Join(pkg, "agents")
		agents = readAgents(roster.AgentsDir)
	}
	if len(agents) == 0 {
		agents = usualAgents
		roster.note("the feature skill's agents were not found, so these are its usual ones: " +
			"run prime-agent package install npm:prime-agent-feature-factory")
	}

	used := map[string]bool{}
	for _, a := range agents {
		e := file.entryFor(a)
		used[e.label] = true
		s := Specialist{Name: a.name, Role: a.role}
		if e.model != "" {
			s.Model = e.model
			s.ModelFrom = e.label
		}
		level := a.effort
		from := "effort"
		if e.setsThinking {
			level = e.thinking
			from = e.label
		}
		if slices.Contains(ThinkingLevels, level) {
			s.Thinking = level
			s.ThinkingFrom = from
		} else if !e.setsThinking && level != "" {
			roster.note("%s declares the unknown effort %q, so it inherits the driver's level", a.name, level)
		}
		roster.Specialists = append(roster.Specialists, s)
	}

	for _, e := range file.entries {
		known := slices.ContainsFunc(agents, func(a agent) bool { return slices.Contains(a.labels(), e.label) })
		switch {
		case !known:
			roster.note("%s: %s is ignored: no agent or role has that name", file.path, e.label)
		case !used[e.label]:
			roster.note("%s: %s is never used: more specific entries cover all its agents", file.path, e.label)
		}
	}
	return roster
}

func (r *Roster) note(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}

// Pinned returns the distinct models that a run in repo would ask for on behalf
// of the feature skill's usual specialists. It reads two small files at most.
func Pinned(repo, home string) []string {
	file := readChoices(repo, home)
	var models []string
	for _, a := range usualAgents {
		if model := file.entryFor(a).model; model != "" {
			models = append(models, model)
		}
	}
	slices.Sort(models)
	return slices.Compact(models)
}
