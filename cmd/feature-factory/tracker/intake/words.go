package intake

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	mesh "feature-factory/mesh/ask"
	"feature-factory/prime/desk"
	"feature-factory/prime/issues/address"
	"feature-factory/prime/pull"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/util/clip"
)

// verbs are those that a comment can give. Each is about the run of its own issue or pull request.
var verbs = []desk.Verb{
	desk.Start, desk.Status, desk.Help, desk.Approve, desk.Changes, desk.Stop,
	desk.Steer, desk.Urgent, desk.Cancel, desk.Resume, desk.Retry, desk.Revise,
}

// anyRun stands for the comment's own run where the mesh's grammar wants one named.
const anyRun = "ff-00000000"

// read returns the command that a comment's words give, without its run. The comment is on the issue with that
// number or, if onPull is set, on the pull request.
func read(said address.Command, number int, onPull bool) (desk.Command, error) {
	if err := run.CheckLength(said.Words); err != nil {
		return desk.Command{}, err
	}
	c, err := readVerb(said, number)
	_, rest, isVerb := cutVerb(said.Words)
	// A pull request's run needs no new start, so there "run the linter" and "retry on a timeout" ask for changes.
	restarts := c.Verb == desk.Start || c.Verb == desk.Retry || c.Verb == desk.Resume
	isCommand := isVerb && isSetOff(rest) || err == nil && (!restarts || c.Text == "")
	if said.Mention && onPull && !isCommand {
		return desk.Command{Verb: desk.Revise, Text: desk.Literal(said.Words)}, nil
	}
	return c, err
}

// isChatter reports whether the words after a mention ask for nothing, as thanks and praise do.
func isChatter(words string) bool {
	_, _, isVerb := cutVerb(words)
	return !isVerb && (pull.IsCourtesy(words) || mesh.Read(words, "").Remark.Kind == mesh.Thanks)
}

// cutVerb returns the verb that words open with, after any "please".
func cutVerb(words string) (row desk.Row, rest string, ok bool) {
	end := strings.IndexFunc(words+" ", func(r rune) bool { return !unicode.IsLetter(r) })
	word, rest := strings.ToLower(words[:end]), words[end:]
	if word == "please" {
		return cutVerb(strings.TrimLeft(rest, ", "))
	}
	for _, verb := range verbs {
		if row, _ = verb.Row(); row.Name == word || slices.Contains(row.Aliases, word) {
			return row, strings.TrimLeft(rest, " \t"), !continuesWord(rest)
		}
	}
	return row, "", false
}

// continuesWord reports whether text goes on with the word before it, as in "stop-words" and "retry_count".
func continuesWord(text string) bool {
	return text != "" && strings.ContainsAny(text[:1], "-_(/0123456789")
}

// isSetOff reports whether the words after a verb begin with a mark or a new line, so that it opens no sentence of theirs.
func isSetOff(rest string) bool { return rest != "" && strings.ContainsAny(rest[:1], ":,.;!\n") }

// readVerb reads a command that opens with its verb. After a mention, that may as well be the first word of a sentence,
// as in "cancel the timer when the page is closed". So there a reason to stop a run counts only if it is set off.
func readVerb(said address.Command, number int) (desk.Command, error) {
	if said.Words == "" {
		return desk.Command{Verb: desk.Help}, nil
	}
	row, rest, ok := cutVerb(said.Words)
	if !ok {
		first, _, _ := strings.Cut(said.Words, "\n")
		return desk.Command{}, refusal.New("%q is not a command", clip.Head(first, 80)).Then("`/factory help` lists them.")
	}
	text := strings.TrimSpace(strings.TrimPrefix(rest, ":"))
	switch {
	case row.Verb == desk.Start:
		return readStart(text, number)
	case row.Takes.IsText():
		return desk.Command{Verb: row.Verb, Text: desk.Literal(text)}, nil
	case row.Takes == desk.Reason && (!said.Mention || isSetOff(rest)):
		return desk.Command{Verb: row.Verb, Text: strings.TrimLeft(text, ",.;! \n")}, nil
	}

	// The rest take no text, and the mesh's grammar knows which words add nothing to them.
	message := row.Name + " " + strings.TrimSpace(rest)
	if row.Run != desk.NoRun {
		message = row.Name + " " + anyRun + " " + strings.TrimSpace(rest)
	}
	c := mesh.Read(message, "").Command
	if c.Verb != row.Verb {
		return c, refusal.New("other words follow %s, so nothing was done", row.Name).
			Then("Write `/factory %s` by itself. To pass words on, use `/factory steer` or `/factory changes`.", row.Name)
	}
	return desk.Command{Verb: c.Verb, Gate: c.Gate, Text: c.Text}, nil
}

// readStart reads the options that follow "run" on the issue with that number, and any words for the driver.
func readStart(text string, number int) (desk.Command, error) {
	reading := mesh.ReadRequest(fmt.Sprintf("#%d %s", number, text), run.Options{})
	c := reading.Command
	switch {
	case reading.Refusal != "":
		return c, reading.Err()
	case len(c.References) != 1:
		return c, refusal.New("run builds the issue on which it is written, and no other").Then("Comment on the other issue.")
	case c.Options.Repo != "" || c.Options.Label != "":
		return c, refusal.New("run builds the issue on which it is written, so it takes no --repo and no --label").
			Then("Leave that out.")
	}
	return desk.Command{Verb: desk.Start, Options: c.Options, Text: c.Text}, nil
}
