package agent

import (
	"strings"
	"unicode"

	"feature-factory/prime/util/lazy"
)

// maxText bounds each text taken from a session file.
const maxText = 4000

// skillCommand is how a command for a skill begins. From 0.10.5, Prime heeds one anywhere in a message.
const skillCommand lazy.Regexp = `(?i)(/skill):`

// escapeSkills writes each "/skill:name" as "/skill\:name", which is no command. An invisible
// character would do that too, but a model could copy it into code without anyone seeing.
func escapeSkills(text string) string {
	return skillCommand.Compiled().ReplaceAllString(text, `$1\:`)
}

// outgoing returns a message as it is sent. Only a command at its very start is the sender's own.
func outgoing(text string) string {
	if rest, ok := strings.CutPrefix(text, "/"); ok {
		return "/" + escapeSkills(rest)
	}
	return escapeSkills(text)
}

// Carries reports whether prompt, a user message in a session file, is the text that was given to
// [Client.Prompt] or [Client.Steer], which Prime may have trimmed or expanded from "/skill:name".
func Carries(prompt, sent string) bool {
	// The trip through runes replaces invalid UTF-8 as the wire did.
	prompt = trim(prompt)
	sent = trim(string([]rune(sent)))
	prompt = escapeSkills(prompt)
	if prompt == escapeSkills(sent) {
		return true
	}
	name, ok := skillName(prompt)
	rest, named := strings.CutPrefix(sent, "/skill:"+name)
	if !ok || !named {
		return false
	}
	if rest == "" {
		return strings.HasSuffix(prompt, skillEnd)
	}
	// Match from the end, since the body and the arguments may both hold the tag.
	body, ok := strings.CutSuffix(prompt, escapeSkills(trim(rest)))
	return ok && rest != trim(rest) && strings.HasSuffix(trim(body), skillEnd)
}

// skillEnd closes the block that Prime puts in place of "/skill:name".
const skillEnd = "\n</skill>"

// skillName returns the name of the skill whose block starts prompt.
func skillName(prompt string) (name string, ok bool) {
	rest, ok := strings.CutPrefix(prompt, `<skill name="`)
	name, _, _ = strings.Cut(rest, `"`)
	return name, ok
}

// elideSkill turns an expanded skill back into the command that named it.
func elideSkill(prompt string) string {
	if name, ok := skillName(prompt); ok {
		if _, args, ok := strings.Cut(prompt, skillEnd); ok {
			return trim("/skill:" + name + " " + trim(args))
		}
	}
	return prompt
}

// trim removes what either JavaScript or Rust takes for surrounding space.
func trim(s string) string {
	return strings.TrimFunc(s, func(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' })
}
