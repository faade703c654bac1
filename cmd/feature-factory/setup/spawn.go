package setup

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"feature-factory/cmd/feature-factory/config"
	"feature-factory/mesh/repowire"
	"feature-factory/prime/refusal"
	"feature-factory/profiles"
)

// This file edits repowire's configuration so that it can spawn the service.
//
// repowire will not load a file that names a backend it lacks, so the service is spawned as a pi agent.
// The pi command is put behind this program's dispatch, and a spawn profile adds a flag by which
// dispatch knows that the service is meant.

// These are the settings of repowire's that are read or written.
const (
	commands       = "daemon.spawn.commands"
	legacyCommands = "daemon.spawn.allowed_commands"
	piCommand      = commands + ".pi"
	profileArgs    = "daemon.spawn.profiles.pi." + program + ".args"
	allowedPaths   = "daemon.spawn.allowed_paths"
)

const restartNote = "repowire reads its spawn settings when it starts: restart its daemon after this change."

// additions are the spawn settings that repowire's file did not have before setup.
type additions struct {
	Command bool     `json:"command"` // There was no pi command.
	Profile bool     `json:"profile"`
	Paths   []string `json:"paths"`
}

// SpawnDir returns the folder in which a spawn serves the configured
// repositories. repowire tells the spawner that the peer has the folder's name.
func SpawnDir(paths config.Paths) string { return filepath.Join(paths.State, "spawn", program) }

// CheckSpawn returns an error that says what keeps repowire from spawning binary, if anything does.
func CheckSpawn(getenv func(string) string, binary string) error {
	d, err := readDocument(repowire.ConfigPath(getenv))
	if err != nil {
		return err
	}
	dispatcher, _ := unwrap(d.scalar(piCommand), binary)
	found, _ := exec.LookPath(dispatcher)
	var cause string
	switch {
	case dispatcher == "":
		cause = piCommand + " does not start " + program
	case dispatcher != binary && realPath(found) != realPath(binary):
		cause = fmt.Sprintf("%s starts %s, not %s", piCommand, dispatcher, binary)
	case !slices.Contains(d.list(profileArgs), profileFlag):
		cause = "pi has no spawn profile " + program
	case len(d.list(allowedPaths)) == 0:
		cause = allowedPaths + " is empty, which turns spawning off"
	default:
		return nil
	}
	return refusal.New("%s: %s", d.path, cause).Then("Run `%s setup`, and restart repowire's daemon.", program)
}

// enableSpawn plans the spawn folder and the edit to repowire's configuration.
func (p *plan) enableSpawn(repos []string) error {
	dir := SpawnDir(p.paths)
	const explanation = "A pi spawn in this folder starts feature-factory, for its configured repositories.\n"
	if err := p.provide(filepath.Join(dir, marker), []byte(explanation), "marks the folder to spawn in"); err != nil {
		return err
	}
	d, err := readDocument(repowire.ConfigPath(p.Getenv))
	if err != nil {
		return err
	}

	added := p.record.Spawn
	edits := carryOverLegacy(d)
	current := d.scalar(piCommand)
	if dispatcher, own := unwrap(current, p.Binary); dispatcher != p.Binary {
		if dispatcher == "" {
			added.Command = current == ""
		}
		d.set(piCommand, wrap(p.Binary, cmp.Or(own, "pi")))
		// The user's command is not shown, because it may hold a key.
		edits = append(edits, "start pi through "+p.Binary+" dispatch; a plain pi spawn still runs your own command")
	}
	if !slices.Contains(d.list(profileArgs), profileFlag) {
		added.Profile = true
		d.push(profileArgs, profileFlag)
		edits = append(edits, "add the pi spawn profile "+program)
	}
	for _, path := range append(repos, dir) {
		if !slices.ContainsFunc(d.list(allowedPaths), func(root string) bool { return p.within(root, path) }) {
			added.Paths = append(added.Paths, path)
			d.push(allowedPaths, path)
			edits = append(edits, "let mesh peers spawn agents in "+path)
		}
	}
	if len(edits) == 0 {
		return nil
	}
	data, err := d.bytes()
	p.add(p.record.describe(d.file)+":\n"+strings.Join(edits, "\n"), func(context.Context) error {
		if err := p.record.write(d.file, data); err != nil {
			return err
		}
		p.record.Spawn = added
		return nil
	})
	p.note(restartNote)
	return err
}

// carryOverLegacy keeps the user's other agents spawnable: repowire derives its
// commands from the older list only while there are none of the newer kind.
func carryOverLegacy(d *document) (edits []string) {
	if len(d.find(commands).Content) > 0 {
		return nil
	}
	backends := map[string]string{
		"claude": "claude-code", "codex": "codex", "gemini": "gemini", "opencode": "opencode", "agy": "antigravity", "pi": "pi",
	}
	for _, command := range d.list(legacyCommands) {
		name, _, _ := strings.Cut(strings.TrimSpace(command), " ")
		if backend, ok := backends[name]; ok && d.scalar(commands+"."+backend) == "" {
			d.set(commands+"."+backend, command)
			edits = append(edits, "copy your "+name+" command from allowed_commands, which commands supersedes")
		}
	}
	return edits
}

// within reports whether repowire would find path under the allowed root.
func (p *plan) within(root, path string) bool {
	root = profiles.ExpandHome(root, p.Getenv("HOME"))
	rel, err := filepath.Rel(realPath(root), realPath(path))
	return filepath.IsAbs(root) && err == nil && filepath.IsLocal(rel)
}

// disableSpawn plans to take setup's additions out of repowire's configuration, if the user has edited
// that since. If not, [plan.revertFiles] puts the file back whole.
func (p *plan) disableSpawn() error {
	d, err := readDocument(repowire.ConfigPath(p.Getenv))
	if err != nil {
		return err
	}
	if _, revertible := p.record.original(d.file); revertible {
		p.note(restartNote)
		return nil
	}
	delete(p.record.Files, d.path)

	var edits []string
	added := p.record.Spawn
	if dispatcher, own := unwrap(d.scalar(piCommand), p.Binary); dispatcher != "" {
		if added.Command && own == "pi" {
			d.remove(piCommand)
		} else {
			d.set(piCommand, own)
		}
		edits = append(edits, "put your own pi command back")
	}
	if added.Profile && slices.Contains(d.list(profileArgs), profileFlag) {
		d.drop(profileArgs, profileFlag)
		edits = append(edits, "remove the pi spawn profile "+program)
	}
	for _, path := range added.Paths {
		if slices.Contains(d.list(allowedPaths), path) {
			d.drop(allowedPaths, path)
			edits = append(edits, "stop allowing spawns in "+path)
		}
	}
	if len(edits) == 0 {
		return nil
	}
	data, err := d.bytes()
	p.add("edit "+d.path+":\n"+strings.Join(edits, "\n"), func(context.Context) error { return d.overwrite(data) })
	p.note(restartNote)
	return err
}
