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
// A text that may have a model's or a stranger's words outside quotation marks is for [quoted] instead.

// program begins a command that is spelled for a shell.
const program = "feature-factory "

// mentions matches what advice can mention. Its groups are what stands in backticks; the punctuation
// before a command, and that command; an option's name; and a run's id. It matches a quotation too, with no group.
// That ends at the last quotation mark of its line, since a title may have such marks of its own.
var mentions = sync.OnceValue(func() *regexp.Regexp {
	var verbs []string
	for _, row := range desk.Verbs {
		verbs = append(verbs, row.Name)
	}
	const id = `ff-[0-9a-f]{8}\b`
	const restOfClause = `(?:'[^'\n]*'|[^.,;\n]|\.\S)*`
	const quotation = `".*"|“.*”`
	opening := fmt.Sprintf(`(?:%s) (?:%s|RUN\b|all\b)|run:? --|serve --configured`, strings.Join(verbs, "|"), id)
	command := fmt.Sprintf(`(?:%s)?(?:%s)%s`, program, opening, restOfClause)
	return regexp.MustCompile(inBackticks + `|(^|[:,] )(` + command + `)|\B--([a-z][a-z-]*)|(?:^|[ (])(` + id + `)|` + quotation)
})

// placeholders matches where a command leaves room for its user's own words.
var placeholders = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\[?<[^>]*>\]?|\bPATH\b`) })

// advice returns a text of this program's as HTML, with a link for each command, option and run that it mentions.
// An error may quote anything, so a link only opens a page or an empty form, and its label has all of a command's text.
func advice(text string) template.HTML {
	text = visible(text)
	var out strings.Builder
	done := 0
	for _, at := range mentions().FindAllStringSubmatchIndex(text, -1) {
		group := func(n int) string { return text[max(at[2*n], 0):max(at[2*n+1], 0)] }
		out.WriteString(html.EscapeString(text[done:at[0]]))
		done = at[1]
		switch code, command, option, id := group(1), group(3), group(4), group(5); {
		case code != "":
			opensSentence := at[0] == 0 || strings.HasSuffix(text[:at[0]], ". ")
			out.WriteString(commandLink(code, linkStyle{opensSentence: opensSentence}))
		case command != "":
			out.WriteString(group(2) + commandLink(command, linkStyle{}))
		case option != "":
			out.WriteString(optionLink(option))
		case id != "":
			out.WriteString(strings.TrimSuffix(group(0), id) + link("/runs/"+id, id))
		default:
			out.WriteString(html.EscapeString(group(0)))
		}
	}
	out.WriteString(html.EscapeString(text[done:]))
	return template.HTML(out.String())
}

// A linkStyle says how a command is linked.
type linkStyle struct {
	opensSentence bool // The label begins with a capital.
	fillsForm     bool // The form that it opens has the command's text.
}

// commandLink returns the link that does what a command would. What only a shell can do stays a command.
func commandLink(command string, style linkStyle) string {
	name, arguments, _ := strings.Cut(strings.TrimPrefix(command, program), " ")
	to := placeOf(strings.TrimSuffix(name, ":"), arguments)
	if to.label == "" {
		return "<code>" + html.EscapeString(command) + "</code>"
	}
	if style.opensSentence {
		to.label = strings.ToUpper(to.label[:1]) + to.label[1:]
	}
	if to.text != "" {
		to.label += fmt.Sprintf(" with “%s”", to.text)
	}
	if to.page == "" {
		return html.EscapeString(to.label)
	}
	if !style.fillsForm {
		to.text = ""
	}
	return link(to.address(), to.label)
}

// A place is where the page has a command. The zero place is that of a command which only a shell has.
type place struct {
	label string
	page  string    // It is empty if the command does not say which run.
	form  desk.Verb // This form is to be open there, if any.
	text  string    // These are the command's words for that form.
}

func placeOf(name, arguments string) place {
	arguments = strings.TrimSpace(placeholders().ReplaceAllString(arguments, ""))
	target, text, _ := strings.Cut(arguments, " ")
	verb := desk.Verb(name)
	switch {
	case name == "run":
		return place{label: labels[desk.Start], page: "/", form: desk.Start, text: arguments}
	case verb == serve && arguments == "--configured":
		return place{label: labels[serve], page: "/", form: serve}
	case verb == desk.Resume && arguments == "all":
		return place{label: resumeQueue, page: "/", form: verb}
	case verb == desk.List, verb == desk.Digest:
		return place{label: "the first page", page: "/"}
	}

	if page, isPage := runPages[verb]; isPage && run.IsID(arguments) {
		return place{label: page.noun + " of " + target, page: "/runs/" + target + page.path}
	}
	switch label := labels[verb]; {
	case label == "" || verb == serve:
		return place{}
	case run.IsID(target):
		return place{label: label + " " + target, page: "/runs/" + target, form: verb, text: text}
	case target == "RUN":
		return place{label: fmt.Sprintf("“%s” on the run’s page", label)}
	case target == "":
		return place{label: name}
	default:
		return place{}
	}
}

func (p place) address() string {
	query := url.Values{"open": {string(p.form)}}
	if p.text != "" {
		query.Set("text", p.text)
	}
	switch p.form {
	case "":
		return p.page
	case desk.Start:
		return p.page + "?" + query.Encode() + "#start"
	default:
		return p.page + "?" + query.Encode()
	}
}

// runPages holds the page that stands for each verb that reads a run.
var runPages = map[desk.Verb]struct{ path, noun string }{
	desk.Status: {"", "the page"},
	desk.Result: {"/report", "the report"},
	desk.Diff:   {"/diff", "the diff"},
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
