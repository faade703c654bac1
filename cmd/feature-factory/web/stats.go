package web

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"strings"

	"feature-factory/cmd/feature-factory/control"
	"feature-factory/mesh/wording"
	"feature-factory/prime/desk"
	"feature-factory/prime/stats"
)

const (
	// statsRuns is how many runs the page links to for each phase and cause.
	statsRuns = 12
	// statsGroups is how many groups of a split the page shows. The CSV has them all.
	statsGroups = 20
)

// A statsPage shows what the factory has delivered, and at what cost. Each bar has its figure beside it.
type statsPage struct {
	Since   string // This is the time as it was typed.
	Spans   []string
	Problem string // This says why that is not a time. The fields below are then unset.

	From     string
	Tickets  int
	Earlier  string
	Headline []headline
	Plots    []barPlot
	Splits   []splitTable
	Stops    []stopRow
	Merges   []mergeRow
}

// A headline is one of the totals.
type headline struct{ Name, Figure, Note string }

// A barPlot has a row for each of a few amounts.
type barPlot struct {
	Title string
	Bars  []labelledBar
}

// A labelledBar is an amount, with its length as a percentage of its plot's width.
type labelledBar struct {
	Label, Figure string
	Tone          string
	Length        float64
}

// A splitTable compares the groups of one split.
type splitTable struct {
	By      string
	Rows    []groupRow
	LeftOut int
}

type groupRow struct {
	wording.Figures
	Name                   string
	Cost                   string
	Merges, Price          labelledBar
	GreenAtFirst, NoPerson headline
}

type stopRow struct {
	labelledBar
	Cost string
	Runs []string
	More int
}

type mergeRow struct {
	stats.Merge
	Bar labelledBar
}

func buildStats(r *http.Request, c *control.Client, p *page) error {
	body := statsPage{Since: statsSince(r), Spans: []string{"7d", desk.DefaultStatsSince, "90d", "365d"}}
	if desk.IsTime(body.Since) {
		reply, err := c.Do(r.Context(), desk.Command{Verb: desk.Stats, Text: body.Since, Limit: statsRuns})
		if err != nil {
			return err
		}
		body.fill(wording.SafeStats(*reply.Stats))
	} else {
		body.Problem = "That is not a time such as 30d, yesterday or 2026-03-01."
	}
	p.content = content{template: "stats", Title: "Stats", Body: body}
	return nil
}

func statsSince(r *http.Request) string {
	return cmp.Or(strings.TrimSpace(r.URL.Query().Get("since")), desk.DefaultStatsSince)
}

// downloadStats serves the table that `stats --csv` prints.
func (s *Server) downloadStats(w http.ResponseWriter, r *http.Request) {
	var reply desk.Reply
	_, err := s.read(r, func(r *http.Request, c *control.Client) (err error) {
		reply, err = c.Do(r.Context(), desk.Command{Verb: desk.Stats, Text: statsSince(r), Limit: wording.RunsPerCell})
		return err
	})
	if err != nil {
		http.Error(w, visible(err.Error()), statusOf(err))
		return
	}
	w.Header().Set("Content-Type", "text/csv; charset=utf-8")
	w.Header().Set("Content-Disposition", `attachment; filename="stats.csv"`)
	fmt.Fprint(w, wording.StatsCSV(*reply.Stats))
}

func (p *statsPage) fill(r stats.Report) {
	total := wording.Figures(r.Total)
	p.From = r.Since.Format("Mon, Jan 2 2006, 15:04 MST")
	p.Tickets = total.Tickets
	p.Earlier = wording.EarlierNote(r.Earlier)
	p.Headline = []headline{
		{"Cost for each merged pull request", total.PerMergeText(), total.PerMergeNote()},
		shareHeadline("Green at first", total.GreenAtFirst),
		shareHeadline("Merged with no commit by a person", total.Unaided),
		{"From ask to green", total.ToGreenText(), total.ToGreenNote()},
	}
	p.Plots = []barPlot{funnelPlot(total), costPlot(total)}
	for _, split := range r.Splits() {
		p.Splits = append(p.Splits, newSplitTable(split))
	}
	for _, g := range r.Stops {
		p.Stops = append(p.Stops, stopRow{
			labelledBar: countBar(g.Phase+": "+g.Cause, "bad", g.Count, r.Stops[0].Count),
			Cost:        wording.ShortCost(wording.SpendOf(g.Spend)),
			Runs:        g.Runs,
			More:        g.Count - len(g.Runs),
		})
	}
	for _, m := range r.Costliest {
		figure := wording.ShortCost(wording.SpendOf(m.Spend))
		p.Merges = append(p.Merges, mergeRow{m, labelledBar{Figure: figure, Tone: "busy", Length: length(m.Cost, r.Costliest[0].Cost)}})
	}
}

func shareHeadline(name string, s stats.Share) headline {
	return headline{name, wording.Percent(s), wording.ShareNote(s)}
}

// length returns the length of a bar, given the amount that fills its plot.
func length[T int | stats.Money](amount, longest T) float64 {
	return math.Round(1000*float64(amount)/float64(max(longest, 1))) / 10
}

func countBar(label, tone string, n, longest int) labelledBar {
	return labelledBar{Label: label, Figure: fmt.Sprint(n), Tone: tone, Length: length(n, longest)}
}

func funnelPlot(f wording.Figures) barPlot {
	longest := max(f.Tickets, f.Opened)
	plot := barPlot{Title: "Tickets, in " + f.TicketsNote(), Bars: []labelledBar{
		countBar("Asked", "busy", f.Tickets, longest),
		countBar("Pull request opened", "busy", f.Opened, longest),
		countBar("Merged", "good", f.Merged, longest),
		countBar("Closed", "bad", f.Closed, longest),
		countBar("Still open", "idle", f.Open, longest),
	}}
	if f.Unread > 0 {
		plot.Bars = append(plot.Bars, countBar("State unknown", "idle", f.Unread, longest))
	}
	return plot
}

func costPlot(f wording.Figures) barPlot {
	part := func(label, tone string, cost stats.Money) labelledBar {
		return labelledBar{Label: label, Figure: wording.Dollars(cost.Dollars()), Tone: tone, Length: length(cost, f.Cost)}
	}
	return barPlot{Title: "Cost: " + wording.Cost(wording.SpendOf(f.Spend)), Bars: []labelledBar{
		part("Opening pull requests", "busy", f.Parts.Opening),
		part("Revisions", "warn", f.Parts.Revisions),
		part("Failed attempts", "bad", f.Parts.Failed),
		part("Still at work", "idle", f.Parts.AtWork),
	}}
}

func newSplitTable(split stats.Split) splitTable {
	shown := split.Groups[:min(len(split.Groups), statsGroups)]
	var mostMerged int
	var dearest stats.Money
	for _, g := range shown {
		mostMerged = max(mostMerged, g.Merged)
		dearest = max(dearest, perMerge(g))
	}
	table := splitTable{By: split.By, LeftOut: len(split.Groups) - len(shown)}
	for _, g := range shown {
		f := wording.Figures(g.Figures)
		table.Rows = append(table.Rows, groupRow{
			Figures:      f,
			Name:         wording.GroupName(g),
			Cost:         wording.ShortCost(wording.SpendOf(g.Spend)),
			Merges:       countBar("", "good", g.Merged, mostMerged),
			Price:        labelledBar{Figure: f.PerMergeText(), Tone: "busy", Length: length(perMerge(g), dearest)},
			GreenAtFirst: shareHeadline("", g.GreenAtFirst),
			NoPerson:     shareHeadline("", g.Unaided),
		})
	}
	return table
}

// perMerge returns the group's cost for each merge. Where that is not known it returns 0, which draws no bar.
func perMerge(g stats.Group) stats.Money {
	if g.PerMerge == nil {
		return 0
	}
	return *g.PerMerge
}
