package home

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// sharedEntries are the parts of the agent folder that Prime only reads.
var sharedEntries = []string{"skills", "extensions", "prompts", "themes", "npm", "bin", "SYSTEM.md", "APPEND_SYSTEM.md"}

// pathSettings name folders in the agent folder, and the settings that list more of their kind.
var pathSettings = []string{"skills", "extensions", "prompts", "themes"}

// A sharing collects the paths that a run must be able to read.
type sharing struct {
	home  Home
	paths []string
	notes []string
}

// add collects a path, and reports whether it exists and may be shared.
func (s *sharing) add(path string) bool {
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return false
	}
	for _, kept := range []string{s.home.Real, s.home.agentDir(), s.home.original(authFile)} {
		kept, err := filepath.EvalSymlinks(kept)
		if err == nil && within(kept, target) {
			s.notes = append(s.notes, fmt.Sprintf("A run cannot read %s, because that would show it %s.", path, kept))
			return false
		}
	}
	s.paths = append(s.paths, path)
	return true
}

// addLinks collects what a folder's own entries link to, since that is how skills are often installed.
// Deeper links are not followed: they are a package author's, and not the operator's.
func (s *sharing) addLinks(path string) {
	entries, _ := os.ReadDir(path) // The folder may be missing.
	for _, entry := range entries {
		if entry.Type() == fs.ModeSymlink {
			s.add(filepath.Join(path, entry.Name()))
		}
	}
}

// addResources collects skills, extensions, prompts, themes and packages. It makes the paths in settings absolute,
// because the run's agent folder need not be where the operator's is.
func (s *sharing) addResources(private privateHome, settings object) error {
	h := s.home
	s.add(filepath.Join(h.Real, ".agents/skills"))
	s.addLinks(filepath.Join(h.Real, ".agents/skills"))
	for _, folder := range pathSettings {
		s.addLinks(filepath.Join(h.agentDir(), folder))
	}
	for _, entry := range slices.Concat(sharedEntries, h.gitPackages()) {
		name := agentFolder + "/" + entry
		// The sandbox shows a path at its own place, so the entries of a folder that was moved need links.
		if s.add(h.original(name)) && h.original(name) != filepath.Join(h.Real, name) {
			if err := private.link(name, h.original(name)); err != nil {
				return err
			}
		}
	}
	for _, setting := range pathSettings {
		entries := list(settings, setting)
		for i, entry := range entries {
			if path, isString := entry.(string); isString && !isPattern(path) {
				path = h.resolve(path, h.agentDir())
				entries[i] = path
				s.add(path)
			}
		}
	}
	if shell := text(settings, "shellPath"); shell != "" {
		s.add(h.resolve(shell, h.agentDir()))
	}
	s.addPackages(settings)
	delete(settings, "sessionDir")
	delete(child(settings, "mcpServers"), "feature-factory") // It could not reach the service, and a run hands no work on.
	return nil
}

// isPattern reports whether an entry only picks among the files that other entries name.
func isPattern(entry string) bool {
	return entry == "" || strings.ContainsAny(entry[:1], "!+-") || strings.ContainsAny(entry, "*?")
}

// within reports whether path is folder or lies inside it. Both must be absolute.
func within(path, folder string) bool {
	rest, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(rest)
}
