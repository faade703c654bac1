package markdown

import (
	"strings"

	"feature-factory/prime/desk"
	"feature-factory/prime/run"
	"feature-factory/prime/util/lazy"
)

// Joined words the reply to an ask whose work had a run already.
func Joined(v desk.View, public func(string) string) string {
	s := subject{v, public}
	if s.State == run.Ended {
		headline := s.headline("had this work before, and " + s.outcome())
		return paragraphs(sentences(headline, "Nothing new was started."), s.product(), s.next())
	}
	return sentences(s.headline("has this work already"), "It was asked for by "+s.asker()+", and no second run was started.",
		"Its result will be posted here.")
}

// Unstacked is the reply to an ask that has `--stack` and nothing to stand on.
const Unstacked = "It is built on its base, since `--stack` has no effect without `--after` or an issue that blocks this one."

// advice matches a command about one run, as the desk's refusals spell it.
const advice lazy.Regexp = `\b(?:feature-factory )?` +
	`(approve|changes|steer|cancel|stop|retry|resume|status|result|revise|diff|clean|urgent) (ff-[0-9a-f]{8})\b`

// Refusal quotes the desk's refusal of a command, with its advice spelled as it is followed on GitHub.
func Refusal(text string, public func(string) string) string {
	text = advice.Compiled().ReplaceAllStringFunc(withoutQuotations(text), respell)
	var where string
	if strings.Contains(text, "/factory revise") {
		where = "The command " + command("revise") + " goes on the pull request."
	}
	return paragraphs("**That was refused.**", quoter(public).prose(text), where)
}

// respell returns one match of [advice] as a comment or, if GitHub has no such verb, as the operator's command.
func respell(match string) string {
	groups := advice.Groups(match)
	switch verb, id := groups[1], groups[2]; verb {
	case "diff", "clean", "urgent":
		return "feature-factory " + verb + " " + id
	case "result":
		return "/factory status"
	case "stop":
		return "/factory cancel"
	default:
		return "/factory " + verb
	}
}
