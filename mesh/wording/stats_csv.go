package wording

import (
	"encoding/csv"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"feature-factory/prime/stats"
	"feature-factory/prime/util/lazy"
)

// RunsPerCell is how many runs a report for [StatsCSV] should name for each phase and cause. More could overflow a cell.
const RunsPerCell = 1000

// csvColumns are named as the JSON's fields are.
var csvColumns = []string{
	"split", "name", "tickets", "tickets_at_work", "run_count", "revision_count", "failed_run_count",
	"opened", "merged", "closed", "open", "state_unknown",
	"green_at_first_yes", "green_at_first_no", "green_at_first_unknown",
	"merged_unaided_yes", "merged_unaided_no", "merged_unaided_unknown",
	"cost_usd", "unpriced_tokens", "cost_per_merged_usd", "own_cost_per_merged_usd",
	"opening_usd", "revisions_usd", "failed_attempts_usd", "at_work_usd",
	"ask_to_green_count", "ask_to_green_median_seconds", "ask_to_green_p90_seconds",
	"phase", "cause", "url", "runs",
}

// A csvRow holds cells by the names of their columns. A cell that it lacks is empty.
type csvRow map[string]any

// StatsCSV returns a report as one table. A figure that is not known is an empty cell, and other people's text stays text.
func StatsCSV(r stats.Report) string {
	r = SafeStats(r)
	rows := []csvRow{figuresRow("total", "", r.Total)}
	for _, split := range r.Splits() {
		for _, g := range split.Groups {
			name := g.Name
			if split.By != r.Period { // A period's name is ours, and is meant to be taken for a date.
				name = textCell(name)
			}
			rows = append(rows, figuresRow(split.By, name, g.Figures))
		}
	}
	for _, g := range r.Stops {
		rows = append(rows, csvRow{
			"split": "failed_runs", "run_count": g.Count, "cost_usd": g.Cost, "unpriced_tokens": g.Unpriced,
			"phase": g.Phase, "cause": g.Cause, "runs": strings.Join(g.Runs, " "),
		})
	}
	for _, m := range r.Costliest {
		rows = append(rows, csvRow{
			"split": "costliest_merged", "name": textCell(m.Title), "run_count": m.Runs,
			"cost_usd": m.Cost, "unpriced_tokens": m.Unpriced, "url": textCell(m.URL), "runs": m.Run,
		})
	}
	rows = append(rows, csvRow{
		"split": "earlier_tickets", "run_count": r.Earlier.Runs, "cost_usd": r.Earlier.Cost, "unpriced_tokens": r.Earlier.Unpriced,
	})

	table := [][]string{csvColumns}
	for _, row := range rows {
		table = append(table, row.cells())
	}
	var text strings.Builder
	_ = csv.NewWriter(&text).WriteAll(table) // Writing to a builder cannot fail.
	return text.String()
}

func (row csvRow) cells() []string {
	cells := make([]string, len(csvColumns))
	for column, value := range row {
		cells[slices.Index(csvColumns, column)] = fmt.Sprint(value)
	}
	return cells
}

func figuresRow(split, name string, f stats.Figures) csvRow {
	return csvRow{
		"split": split, "name": name, "tickets": f.Tickets, "tickets_at_work": f.AtWork,
		"run_count": f.Runs, "revision_count": f.Revisions, "failed_run_count": f.FailedRuns,
		"opened": f.Opened, "merged": f.Merged, "closed": f.Closed, "open": f.Open, "state_unknown": f.Unread,

		"green_at_first_yes":     f.GreenAtFirst.Yes,
		"green_at_first_no":      f.GreenAtFirst.No,
		"green_at_first_unknown": f.GreenAtFirst.Unknown,
		"merged_unaided_yes":     f.Unaided.Yes,
		"merged_unaided_no":      f.Unaided.No,
		"merged_unaided_unknown": f.Unaided.Unknown,

		"cost_usd": f.Cost, "unpriced_tokens": f.Unpriced,
		"cost_per_merged_usd": orEmpty(f.PerMerge), "own_cost_per_merged_usd": orEmpty(f.OwnPerMerge),
		"opening_usd": f.Parts.Opening, "revisions_usd": f.Parts.Revisions,
		"failed_attempts_usd": f.Parts.Failed, "at_work_usd": f.Parts.AtWork,

		"ask_to_green_count":          f.ToGreen.Count,
		"ask_to_green_median_seconds": orEmpty(f.ToGreen.Median),
		"ask_to_green_p90_seconds":    orEmpty(f.ToGreen.P90),
	}
}

func orEmpty[T any](figure *T) any {
	if figure == nil {
		return ""
	}
	return *figure
}

const (
	// spelledValue matches what begins with a letter, and that a spreadsheet still takes for a truth value or a date.
	spelledValue lazy.Regexp = `(?i)^(?:true|false|(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[-/., ]*\d[-/., \d]*)$`
	// innerFormula matches where a formula would begin if the line were cut at semicolons, as spreadsheets do in some countries.
	innerFormula lazy.Regexp = `;([ "]*[-=+@])`
)

// textCell returns a line of text so that a spreadsheet takes it for no formula, number or date. An apostrophe marks it as text.
func textCell(text string) string {
	text = innerFormula.Compiled().ReplaceAllString(text, ";'$1")
	first, _ := utf8.DecodeRuneInString(text)
	if text == "" || unicode.IsLetter(first) && !spelledValue.Compiled().MatchString(text) {
		return text
	}
	return "'" + text
}
