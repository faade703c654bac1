package desk

import (
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/util/clip"
)

// amendableOptions names the options, --urgent aside, that a run can still be given once it exists. See [onlyAmend].
var amendableOptions = []string{
	"max-turns", "max-continuations", "max-tokens", "timeout", "max-cost", "until", "reviewer", "after",
}

// refuseOption refuses a command whose text begins with an option of `run`. The verb would
// pass the option to the driver as words, so the refusal gives the command that does apply it.
func refuseOption(c call) error {
	words := strings.Fields(c.Text)
	if len(words) == 0 {
		return nil
	}
	option := optionIn(words[0])
	if option == nil {
		return nil
	}
	cause := refusal.New("%s takes no options, so nothing was done", c.Verb)

	name := c.run.ID
	if c.All {
		name = "RUN"
	}
	if option.Name == "urgent" {
		if c.Verb == Steer {
			return cause.Then("To move the run to the head of the queue: urgent %s", name)
		}
		return cause.Then("Send it again without --urgent. " +
			"Then, to move the run that it queues to the head of the queue: urgent RUN")
	}

	typed := asTyped(option, words)
	amendable := slices.Contains(amendableOptions, option.Name)
	switch {
	case c.Verb == Resume:
		return cause.Then("To resume the run with that option, ask for its work again: run %s <the same request>", typed)
	case c.Verb == Retry:
		return cause.Then("A retry has the options of the run that it repeats. Send it without --%s: retry %s", option.Name, name)
	case c.Verb == Revise && amendable:
		return cause.Then("A revision has the options of the run that opened its pull request. To change those: run %s %s",
			typed, c.run.Root())
	case amendable:
		return cause.Then("To give the run that option: run %s %s", typed, name)
	default:
		return cause.Then("Send it again without --%s: %s %s <text>", option.Name, c.Verb, name)
	}
}

// asTyped returns the option that words begin with, together with its value.
// A value that is missing or not valid is shown as its placeholder.
func asTyped(option *pflag.Flag, words []string) string {
	if option.NoOptDefVal != "" {
		return "--" + option.Name
	}
	_, value, joined := strings.Cut(words[0], "=")
	if !joined && len(words) > 1 {
		value = words[1]
	}
	if err := Flags(new(run.Options)).Set(option.Name, value); err != nil {
		value, _ = pflag.UnquoteUsage(option)
	}
	return "--" + option.Name + " " + clip.Head(value, 100)
}

// optionIn returns the option of a run that word sets, or nil. Phones turn two hyphens into a dash.
func optionIn(word string) *pflag.Flag {
	name, _, _ := strings.Cut(strings.TrimLeft(word, "-–—"), "=")
	if strings.HasPrefix(word, name) { // No dash was trimmed.
		return nil
	}
	return Flags(new(run.Options)).Lookup(name)
}

// onlyOptions reports whether text is one or more options of a run, with their values.
func onlyOptions(text string) bool {
	words := strings.Fields(text)
	for i := 0; i < len(words); i++ {
		option := optionIn(words[i])
		if option == nil {
			return false
		}
		if option.NoOptDefVal == "" && !strings.Contains(words[i], "=") {
			i++ // The next word is its value.
		}
	}
	return len(words) > 0
}
