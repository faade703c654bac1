package web

import (
	"html"
	"html/template"
	"regexp"
	"slices"
	"sync"

	"feature-factory/mesh/wording"
	"feature-factory/prime/run"
)

// This file keeps the words of models and strangers apart from [advice], so that they make no link.

const inBackticks = "`([^`\n]+)`"

var backticked = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(inBackticks) })

// quoted returns other people's words as HTML. It keeps them all, and links none.
func quoted(text string) template.HTML {
	return template.HTML(backticked().ReplaceAllString(html.EscapeString(visible(text)), "<code>$1</code>"))
}

// A saying is a text that this program has worded for some runs, and others have for the rest.
type saying struct {
	Text  string
	IsOwn bool
}

// HTML returns the text, with links only if it is this program's own.
func (s saying) HTML() template.HTML {
	if s.IsOwn {
		return advice(s.Text)
	}
	return quoted(s.Text)
}

// linkedEvents quote no driver and nothing from GitHub, and name a run or a command.
var linkedEvents = []run.EventType{
	run.EventRetried, run.EventReviseAsked, run.EventRevised, run.EventRevisionWaits, run.EventDeferred, run.EventMerged,
	run.EventCannotStart, run.EventFrozen, run.EventUnreachable,
}

func hasLinks(e run.Event) bool { return slices.Contains(linkedEvents, e.Type) }

// repair returns what is wrong with a run's pull request, which names its checks and files, and the link that repairs it.
func repair(v wording.View) template.HTML {
	if v.Broken == nil || v.Broken.Repair == "" {
		return quoted(v.Repair())
	}
	broken := *v.Broken
	command := broken.Repair
	broken.Repair = ""
	v.Broken = &broken
	return quoted(v.Repair()) + " To repair it: " + filledForm(command)
}

// filledForm returns the link that does what a command would, with the command's text in its form.
// The whole command must be the desk's, since whoever follows the link may send that text as their own.
func filledForm(command string) template.HTML {
	return template.HTML(commandLink(visible(command), linkStyle{fillsForm: true}))
}
