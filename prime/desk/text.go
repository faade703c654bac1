package desk

import (
	"slices"
	"strings"

	"feature-factory/prime/factory"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/util/clip"
)

// A verb with a text takes one run. Whoever names two, as in "revise 21 27 merge main", would
// pay for a task that begins with the second name. So a text that opens with a run's name is
// refused, unless a colon stands before it.

// maxOpening is how many bytes of a text are searched for a name.
const maxOpening = 600

// openingName returns the word that text opens with, if that could name a run, and otherwise "".
func openingName(text string) string {
	words := strings.Fields(strings.ReplaceAll(clip.Prefix(text, maxOpening), ",", " "))
	if len(words) > 0 && slices.Contains([]string{"and", "&", "+"}, strings.ToLower(words[0])) {
		words = words[1:]
	}
	if len(words) == 0 {
		return ""
	}
	// Chat surfaces dress a name as <link|#27>, [#27](link), **#27** or `#27`.
	name, _, _ := strings.Cut(words[0], "|")
	name, _, _ = strings.Cut(name, "](")
	name = strings.TrimRight(strings.TrimLeft(name, "<[*`"), ">]*`:;")
	if kindOfName(name) == "" {
		return ""
	}
	return name
}

// kindOfName returns a label for the way in which name refers to a run, or "" if it cannot refer to one.
// The labels are only compared with each other.
func kindOfName(name string) string {
	if IsID(name) {
		return "id"
	}
	if _, ok := factory.ParsePull(name); ok {
		return "pull request"
	}
	ref, ok := factory.ParseReference(name)
	if !ok {
		return ""
	}
	if ref.Host != "" {
		return "link"
	}
	// What is left of a ticket is "#", "shop-" or nothing.
	return "ticket " + strings.ToLower(strings.TrimRight(name, "0123456789"))
}

// CheckOneRun is for a door that gets a run and its text in one line. It refuses a text that opens
// with another name of the same kind as first, whether or not that has a run.
func CheckOneRun(verb Verb, first, text string) error {
	second := openingName(text)
	if second == "" || kindOfName(second) != kindOfName(first) || strings.EqualFold(second, first) {
		return nil
	}
	if verb == Steer && strings.TrimSpace(text) == second { // The answer to a driver's question may be just a number.
		return nil
	}
	return twoRuns(verb, first, second)
}

// Literal returns the [Command.Text] for words that are known to be text from their start, as those after a colon are.
func Literal(text string) string {
	if openingName(text) == "" {
		return text
	}
	return ": " + text
}

func twoRuns(verb Verb, first, second string) error {
	first = clip.Head(first, maxOpening)
	second = clip.Head(second, maxOpening)
	return refusal.New("%s takes one run, and %q follows, so nothing was done", verb, second).
		Then("Give one command for each run. If it is part of the text, put a colon before the text, as in `%s %s: %s …`.",
			verb, first, second)
}

// textOf returns the words that a command has for a driver. It refuses those that open with the name of another run.
func (d Desk) textOf(c call) (string, error) {
	if rest, ok := strings.CutPrefix(c.Text, ":"); ok && openingName(rest) != "" {
		return strings.TrimSpace(rest), nil
	}
	second := openingName(c.Text)
	asked := c.run.State == run.Waiting && c.run.Wait.Gate == ""
	switch {
	case second == "" || c.All:
		return c.Text, nil
	case c.Seq != 0: // A reply to a gate or a question is for one run, so a name in it is only text.
		return c.Text, nil
	case c.Verb == Steer && asked && strings.TrimSpace(c.Text) == second:
		return c.Text, nil
	}
	found, err := d.read.Runs.Named(second)
	sees := d.visibility(c.caller)
	if slices.ContainsFunc(found, func(r run.Run) bool { return sees(r) && r.Root() != c.run.Root() }) {
		return "", twoRuns(c.Verb, c.Run, second)
	}
	return c.Text, err
}
