package wording

import (
	_ "embed"
	"fmt"
	"strings"

	"feature-factory/prime/desk"
)

// Help teaches an agent to use the peer called name.
func Help(name string) string {
	if name != program {
		name = program + " (@" + name + ")"
	}
	return strings.NewReplacer("{name}", name, "{commands}", commands(), "{filters}", desk.FilterNames()).
		Replace(strings.TrimSpace(helpText))
}

// helpText is read by models, so each of its paragraphs is one line.
//
//go:embed help.txt
var helpText string

// commands lists the verbs but for the request itself and those of a pool, a line each.
func commands() string {
	var all []string
	for _, row := range desk.Verbs {
		if row.Verb != desk.Start && row.Verb != desk.Help && !row.Pooled {
			all = append(all, fmt.Sprintf("  %-22s %s", row.Usage(), row.Summary))
		}
	}
	return strings.Join(all, "\n")
}
