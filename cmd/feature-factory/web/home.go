package web

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"time"

	"feature-factory/cmd/feature-factory/control"
	"feature-factory/mesh/wording"
	"feature-factory/prime/desk"
	"feature-factory/prime/queue"
	"feature-factory/prime/run"
)

// A home is the first page.
type home struct {
	desk.Overview
	Working, Following, Queued group

	LabelNeeds []string // These say what the repositories' labels are not starting.

	Things int  // This many things need a person.
	Empty  bool // There has never been a run.
	Plot   plot

	Start  form
	Queue  []form            // These are for the queue as a whole.
	Urgent map[string][]form // These are for the queued runs, by id.

	Query    url.Values // It has the filters as they were typed.
	Outcomes []run.Outcome
	// These are the addresses of other pages of results. Each is empty if there is no such page.
	OlderPage, NewestPage string
}

// A group is the live runs in one state.
type group struct {
	desk.Group
	State run.State
}

func buildHome(r *http.Request, c *control.Client, p *page) error {
	query := lasting(r.URL.Query())
	var filter desk.Filter
	mistake := setFlags(desk.Filters, desk.FilterFlags(&filter), query.Get)
	o, err := c.Overview(r.Context(), desk.OverviewRequest{Whole: run.State(query.Get("all")), Filter: filter})
	if err != nil {
		return err
	}
	if mistake != nil {
		o.Ended = nil
		o.Older = false
		o.Refusal = mistake.Error()
	}
	o.LeftOpen = wording.Mesh.Summary(desk.Summary{Pulls: o.LeftOpen}).Pulls // This makes their text safe to show.
	var labels []string
	for _, report := range o.Labels {
		labels = append(labels, wording.Mesh.LabelNeeds(report)...)
	}
	in := func(state run.State) group { return group{Group: o.Live[state], State: state} }
	h := home{
		Overview:   o,
		Working:    in(run.Working),
		Following:  in(run.Following),
		Queued:     in(run.Queued),
		Things:     len(o.Load.Stoppages()) + len(labels) + o.NeedCount,
		LabelNeeds: labels,
		Empty:      len(o.Live)+len(o.Ended) == 0 && filter == desk.Filter{} && mistake == nil,
		Plot:       newPlot(o.Days, o.Today, o.Load.DayCap),
		Start:      p.offer(form{Verb: desk.Start})[0],
		Queue:      p.offer(queueForms(o.Load)...),
		Urgent:     map[string][]form{},
		Query:      query,
		Outcomes:   desk.Outcomes,
	}
	for _, v := range h.Queued.Runs {
		h.Urgent[v.ID] = p.offer(urgentForm(v))
	}
	if o.Older {
		h.OlderPage = resultsBefore(query, o.Ended[len(o.Ended)-1].Ended.Format(time.RFC3339Nano))
	}
	if filter.Before != "" {
		h.NewestPage = resultsBefore(query, "")
	}

	p.content = content{template: "home", Title: o.Name, Body: h, Live: true}
	if h.Things > 0 {
		p.Title = fmt.Sprintf("(%d) %s", h.Things, o.Name)
	}
	return nil
}

// queueForms returns the forms for the service and its queue.
func queueForms(load queue.Load) []form {
	if load.Down == "" {
		return []form{queueForm(load)}
	}
	return []form{{
		Verb: serve, Label: labels[serve], Button: labels[serve], Tone: "primary",
		Warning: "Queued runs then start and spend, unless the queue is paused.",
	}, queueForm(load)}
}

// queueForm returns the form that resumes the queue if anything keeps it from moving, and otherwise the one that pauses it.
func queueForm(load queue.Load) form {
	if load.Paused != "" || load.Stuck > 0 {
		return form{
			Verb: desk.Resume, Label: resumeQueue, Button: resumeQueue, Tone: "primary",
			Warning: "Queued runs are tried at once, and spend if they can start. So do any whose failures have held others.",
		}
	}
	return form{
		Verb: desk.Pause, Label: "Pause the queue", Prompt: "Why", Button: "Pause",
		Warning: "Nothing new will start, for anyone. Runs at work go on.",
	}
}

// resultsBefore returns the address of the results that ended before a moment, under the same filters.
func resultsBefore(query url.Values, moment string) string {
	query = maps.Clone(query)
	query.Set("before", moment)
	maps.DeleteFunc(query, func(_ string, values []string) bool { return values[0] == "" })
	return "/?" + query.Encode() + "#results"
}

// Options returns the options of a start that the form lists under "More options". It has no notify, since a page is no peer.
func (home) Options() []desk.Option {
	return slices.DeleteFunc(slices.Clone(desk.Options), func(o desk.Option) bool {
		return isMode(o.Name) || slices.Contains([]string{"repo", "max-cost", "until", "notify"}, o.Name)
	})
}

// Day returns what all runs have spent in the last 24 hours.
func (h home) Day() queue.Spend {
	return queue.Spend{Cost: h.Load.DayCost, Unpriced: h.Load.DayUnpriced}
}

// DayGauges returns the day's spend against each cap that it counts against.
func (h home) DayGauges() (gauges []gauge) {
	load := h.Load
	if load.DayCost > 0 || load.DayUnpriced == 0 {
		gauges = append(gauges, newGauge("Cost", load.DayCost, load.DayCap, wording.Dollars))
	}
	if load.DayUnpriced > 0 {
		tokens := newGauge("Tokens with no price", load.DayUnpriced, load.DayTokenCap, wording.Count)
		tokens.Unit = "tokens with no price"
		gauges = append(gauges, tokens)
	}
	return gauges
}

// Summary words how busy the service is.
func (h home) Summary() string { return wording.Load(h.Load) }
