// Package skills embeds the skill that teaches other agents to use the factory.
//
// The folder is also the skills folder of the repository's Claude Code and Codex
// plugin, so the binary and the plugin always teach the same thing.
package skills

import "embed"

// Name is the skill's name, and its folder in [FS].
const Name = "feature-factory"

// FS holds the skill in the agentskills format: Name/SKILL.md.
//
//go:embed feature-factory
var FS embed.FS
