package web

import (
	"fmt"
	"html"
	"html/template"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"feature-factory/prime/desk"
	"feature-factory/prime/run"
)

// Refusals, reasons and replies are worded once for all doors, and some are stored, so their advice names
// commands. This file finds those by the desk's own tables, and puts the page's links in their place.

// program begins a command that is spelled for a shell.
const program = "feature-factory "

// mentions matches what advice can mention. Its groups are what stands in backticks; the punctuation
// before a command, and that command; an option's name; and a run's id.
var mentions = sync.OnceValue(func() *regexp.Regexp {
	var verbs []string
	for _, row := range desk.Verbs {
		verbs = append(verbs, row.Name)
	}
	const id = `ff-[0-9a-f]{8}\b`
	const restOfClause = `(?:'[^'\n]*'|[^.,;\n]|\.\S)*`
	opening := fmt.Sprintf(`(?:%s) (?:%s|RUN\b|all\b)|run:? --|serve --configured`, strings.Join(verbs, "|"), id)
	command := fmt.Sprintf(`(?:%s)?(?:%s)%s`, program, opening, restOfClause)
	return regexp.MustCompile("`([^`\n]+)`" + `|(^|[:,] )(` + command + `)|\B--([a-z][a-z-]*)|(?:^|[ (])(` + id + `)`)
})

// placeholders matches where a command leaves room for its user's own words.
var placeholders = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\[?<[^>]*>\]?|\bPATH\b`) })

// advice returns a text as HTML, with a link for each command, option and run that it mentions.
// A link only ever opens a page or a form, so a text that imitates advice can make nothing happen.
func advice(text string) template.HTML {
	text = visible(text)
	var out strings.Builder
	done := 0
	for _, at := range mentions().FindAllStringSubmatchIndex(text, -1) {
		group := func(n int) string { return text[max(at[2*n], 0):max(at[2*n+1], 0)] }
		out.WriteString(html.EscapeString(text[done:at[0]]))
		done = at[1]
		switch quoted, command, option, id := group(1), group(3), group(4), group(5); {
		case quoted != "":
			opensSentence := at[0] == 0 || strings.HasSuffix(text[:at[0]], ". ")
			out.WriteString(commandLink(quoted, opensSentence))
		case command != "":
			out.WriteString(group(2) + commandLink(command, false))
		case option != "":
			out.WriteString(optionLink(option))
		default:
			out.WriteString(strings.TrimSuffix(group(0), id) + link("/runs/"+id, id))
		}
	}
	out.WriteString(html.EscapeString(text[done:]))
	return template.HTML(out.String())
}

// commandLink returns the link that does what a command would. What only a shell can do stays a command.
func commandLink(command string, opensSentence bool) string {
	name, arguments, _ := strings.Cut(strings.TrimPrefix(command, program), " ")
	address, label := placeOf(strings.TrimSuffix(name, ":"), arguments)
	if label == "" {
		return "<code>" + html.EscapeString(command) + "</code>"
	}
	if opensSentence {
		label = strings.ToUpper(label[:1]) + label[1:]
	}
	if address == "" {
		return html.EscapeString(label)
	}
	return link(address, label)
}

// placeOf returns where the page has a command, and what to call that place. The address is
// empty if the command does not say which run. The label is empty if the page has no such place.
func placeOf(name, arguments string) (address, label string) {
	arguments = strings.TrimSpace(placeholders().ReplaceAllString(arguments, ""))
	target, text, _ := strings.Cut(arguments, " ")
	verb := desk.Verb(name)
	switch {
	case name == "run" && arguments == "":
		return "/#start", labels[desk.Start]
	case name == "run":
		return formAddress("/", desk.Start, arguments) + "#start", fmt.Sprintf("%s with “%s”", labels[desk.Start], arguments)
	case verb == serve && arguments == "--configured":
		return formAddress("/", serve, ""), labels[serve]
	case verb == desk.Resume && arguments == "all":
		return formAddress("/", verb, ""), resumeQueue
	case verb == desk.List, verb == desk.Digest:
		return "/", "the first page"
	}

	if page, isPage := runPages[verb]; isPage && run.IsID(arguments) {
		return "/runs/" + target + page.path, page.noun + " of " + target
	}
	row, _ := verb.Row()
	switch label = labels[verb]; {
	case label == "" || verb == serve:
		return "", ""
	case run.IsID(target) && row.Takes.IsText():
		return formAddress("/runs/"+target, verb, text), label + " " + target
	case run.IsID(target):
		return formAddress("/runs/"+target, verb, ""), label + " " + target
	case target == "RUN":
		return "", fmt.Sprintf("“%s” on the run’s page", label)
	case target == "":
		return "", name
	default:
		return "", ""
	}
}

// runPages holds the page that stands for each verb that reads a run.
var runPages = map[desk.Verb]struct{ path, noun string }{
	desk.Status: {"", "the page"},
	desk.Result: {"/report", "the report"},
	desk.Diff:   {"/diff", "the diff"},
}

// formAddress returns the address of a page with one of its forms open, and that text in it.
func formAddress(page string, verb desk.Verb, text string) string {
	query := url.Values{"open": {string(verb)}}
	if text != "" {
		query.Set("text", text)
	}
	return page + "?" + query.Encode()
}

// optionLink links an option to its field in the form that starts a run. It keeps its dashes, since a request may have it too.
func optionLink(name string) string {
	switch isOption := slices.ContainsFunc(desk.Options, func(o desk.Option) bool { return o.Name == name }); {
	case !isOption || name == "notify":
		return "--" + name
	case isMode(name):
		return link("/#option-mode", "--"+name)
	default:
		return link("/#option-"+name, "--"+name)
	}
}

func link(address, label string) string {
	return fmt.Sprintf(`<a href="%s">%s</a>`, html.EscapeString(address), html.EscapeString(label))
}
