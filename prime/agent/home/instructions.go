package home

import "os"

// instructionFiles are the names under which Prime looks for the instructions of every session. It reads only the first.
var instructionFiles = []string{"AGENTS.md", "AGENTS.MD", "CLAUDE.md", "CLAUDE.MD"}

// writeInstructions gives the run the operator's own instructions, and then ours.
func (h Home) writeInstructions(private privateHome) error {
	name := agentFolder + "/" + instructionFiles[0]
	text := h.Instructions
	for _, file := range instructionFiles {
		if own, err := os.ReadFile(h.original(agentFolder + "/" + file)); err == nil {
			text = string(own) + "\n\n" + text
			break
		}
	}
	if text == "" {
		return private.remove(name)
	}
	return private.write(name, []byte(text))
}
