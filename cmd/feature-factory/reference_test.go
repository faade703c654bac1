package main

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/spf13/pflag"

	"feature-factory/cmd/feature-factory/config"
	"feature-factory/cmd/feature-factory/mcpserver"
)

var updateReference = flag.Bool("update", false, "rewrite the generated sections of docs/reference")

// TestReferenceIsCurrent compares each generated section of the reference with the table in the code that it comes from.
func TestReferenceIsCurrent(t *testing.T) {
	t.Parallel()
	for _, section := range []struct{ page, name, content string }{
		{"commands.md", "commands", commandsMarkdown()},
		{"mcp.md", "tools", toolsMarkdown()},
		{"settings.md", "settings", settingsMarkdown(config.TopLevelSettings)},
		{"settings.md", "repository settings", settingsMarkdown(config.RepoSettings)},
		{"settings.md", "confine settings", settingsMarkdown(config.ConfineSettings)},
		{"settings.md", "pool settings", settingsMarkdown(config.PoolSettings)},
		{"settings.md", "profile settings", profileSettingsMarkdown()},
		{"settings.md", "trigger settings", settingsMarkdown(config.TriggerSettings)},
		{"settings.md", "allow settings", settingsMarkdown(config.AllowSettings)},
	} {
		path := filepath.Join("../../docs/reference", section.page)
		page := readPage(t, path)
		begin, end := "<!-- begin generated: "+section.name+" -->\n", "<!-- end generated -->\n"
		before, rest, _ := strings.Cut(page, begin)
		_, after, found := strings.Cut(rest, end)
		if !found {
			t.Fatalf("%s lacks the markers %q and %q", section.page, begin, end)
		}
		current := before + begin + "\n" + strings.TrimSpace(section.content) + "\n\n" + end + after
		switch {
		case current == page:
		case *updateReference:
			if err := os.WriteFile(path, []byte(current), 0o644); err != nil {
				t.Fatal(err)
			}
		default:
			t.Errorf("the %s in %s are out of date. Run: go test ./cmd/feature-factory -run %s -update",
				section.name, section.page, t.Name())
		}
	}
}

func commandsMarkdown() string {
	var b strings.Builder
	for _, c := range commands() {
		if c.hidden {
			continue
		}
		fmt.Fprintf(&b, "### %s\n\n%s: `%s`\n\n", c.name, c.summary, strings.TrimSpace(c.name+" "+c.usage))
		flags, _ := c.declare()
		var rows [][]string
		flags.VisitAll(func(f *pflag.Flag) {
			if f.Name != "json" && !f.Hidden { // The usage shows --json, and the page explains it once.
				rows = append(rows, optionRow(f))
			}
		})
		b.WriteString(markdownTable([]string{"Option", "Meaning"}, rows))
		if len(c.examples) > 0 {
			fmt.Fprintf(&b, "```sh\nfeature-factory %s\n```\n\n", strings.Join(c.examples, "\nfeature-factory "))
		}
	}
	return b.String()
}

func optionRow(f *pflag.Flag) []string {
	value, help := pflag.UnquoteUsage(f)
	option := "--" + f.Name
	if f.Shorthand != "" {
		option = "-" + f.Shorthand + ", " + option
	}
	if isSwitch := f.NoOptDefVal != ""; !isSwitch {
		option += " " + value
	}
	help = strings.ToUpper(help[:1]) + help[1:] + "."
	if !slices.Contains([]string{"", "0", "false", "[]"}, f.DefValue) {
		help += " The default is " + inBackticks(f.DefValue) + "."
	}
	return []string{inBackticks(option), help}
}

func toolsMarkdown() string {
	var b strings.Builder
	for _, tool := range mcpserver.Tools() {
		fmt.Fprintf(&b, "### %s\n\n%s\n\n", tool.Name, tool.Description)
		b.WriteString(markdownTable([]string{"Argument", "Type", "Meaning"}, argumentRows(tool.InputSchema)))
	}
	return b.String()
}

// argumentRows returns a row for each argument of a tool, with the required ones first.
func argumentRows(schema mcp.ToolInputSchema) [][]string {
	row := func(name, note string) []string {
		property := schema.Properties[name].(map[string]any)
		return []string{inBackticks(name), argumentType(property) + note, property["description"].(string)}
	}
	var rows [][]string
	for _, name := range schema.Required {
		rows = append(rows, row(name, ", required"))
	}
	for _, name := range slices.Sorted(maps.Keys(schema.Properties)) {
		if !slices.Contains(schema.Required, name) {
			rows = append(rows, row(name, ""))
		}
	}
	return rows
}

func argumentType(property map[string]any) string {
	if choices, ok := property["enum"].([]string); ok {
		return "`" + strings.Join(choices, "`, `") + "`"
	}
	if _, takesUnits := property["anyOf"]; takesUnits {
		return "number or string"
	}
	return fmt.Sprint(property["type"])
}

func settingsMarkdown(settings []config.Setting) string {
	var rows [][]string
	for _, s := range settings {
		help := s.Help
		if s.Default != "" {
			help += " The default is " + inBackticks(s.Default) + "."
		}
		rows = append(rows, []string{inBackticks(s.Key), help})
	}
	return markdownTable([]string{"Key", "Meaning"}, rows)
}

func profileSettingsMarkdown() string {
	var rows [][]string
	for _, s := range config.ProfileSettings {
		rows = append(rows, []string{
			inBackticks(s.Key), inBackticks(s.Default), inBackticks(s.Quick), inBackticks(s.Careful), s.Help,
		})
	}
	return markdownTable([]string{"Key", "`default`", "`quick`", "`careful`", "Meaning"}, rows)
}

func inBackticks(s string) string {
	if s == "" {
		return ""
	}
	return "`" + s + "`"
}

// markdownTable returns a table followed by a blank line, or nothing if there are no rows.
func markdownTable(header []string, rows [][]string) string {
	if len(rows) == 0 {
		return ""
	}
	line := func(cells []string) string {
		text := "|"
		for _, cell := range cells {
			text += " " + strings.ReplaceAll(cell, "|", `\|`) + " |"
		}
		return text + "\n"
	}
	table := line(header) + strings.Repeat("|---", len(header)) + "|\n"
	for _, row := range rows {
		table += line(row)
	}
	return table + "\n"
}
