package confinement

import (
	"os"
	"path/filepath"
)

// maskText is a skill with the name of the one that teaches agents to hand their work to this program.
// Prime keeps only the first skill of a name, and does not tell its model of one that has disable-model-invocation.
const maskText = `---
name: feature-factory
description: Not for this session, which is itself a run of feature-factory and must do its own work.
disable-model-invocation: true
---
`

// writeSkillMask writes the skill that a session loads to be rid of ours, wherever the operator has installed that.
func (l Launch) writeSkillMask() error {
	path := l.Settings.Dir.SkillMask(l.Run.ID)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(maskText), 0o600)
}
