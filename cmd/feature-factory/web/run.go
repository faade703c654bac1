package web

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"feature-factory/cmd/feature-factory/control"
	"feature-factory/mesh/wording"
	"feature-factory/prime/desk"
	"feature-factory/prime/run"
	"feature-factory/prime/util/clip"
)

const (
	// showingHeader is the header in which the page's script sends the Seq of the gate that it has.
	showingHeader = "Page-Showing"
	// maxDocument is how many bytes of an artifact a page has.
	maxDocument = 64 << 10
	maxEvents   = 200
)

// A runPage is the page of one run.
type runPage struct {
	desk.Dossier
	Run      wording.View
	Timeline []run.Event // The newest comes first.
	Earlier  int         // The timeline leaves out this many older events.

	Answers, Controls []form
	Evidence          *evidence // It is nil if there is no gate, or if the browser has it already.
}

// evidence is what a person judges at a gate.
type evidence struct {
	Facts     string // This is what the gate's summary says besides quoting an artifact.
	Documents []document
	Diff      *diff // It is nil at a gate that comes before any code.
}

// A document is a file of a run's.
type document struct {
	Name, Text string
	Markdown   bool
	Cut        bool   // Text is only its start.
	Whole      string // This is the address of all of it.
	Problem    string // If set, this says why it cannot be read.
}

func buildRun(r *http.Request, c *control.Client, p *page) error {
	d, err := c.Dossier(r.Context(), r.PathValue("run"))
	if err != nil {
		return err
	}
	v := wording.Mesh.View(d.View)
	body := runPage{Dossier: d, Run: v, Controls: p.offer(controls(v, d.Next)...), Earlier: max(len(d.Events)-maxEvents, 0)}
	body.Timeline = d.Events[body.Earlier:]
	slices.Reverse(body.Timeline)
	if v.Wait != nil {
		p.Showing = v.Wait.Seq
		body.Answers = p.offer(answers(v)...)
		// The run is read before its files. If the gate is shown anew in between, the forms
		// have the old Seq and are refused, so nothing is approved that was not on the page.
		if v.Wait.Gate != "" && r.Header.Get(showingHeader) != strconv.Itoa(v.Wait.Seq) {
			body.Evidence = gather(r, c, d.View)
		}
	}
	p.content = content{template: "run", Title: v.Title, Body: body, Live: true}
	return nil
}

// gather reads a gate's evidence. A part that cannot be read is replaced by the error, so that the gate can still be answered.
func gather(r *http.Request, c *control.Client, v desk.View) *evidence {
	e := &evidence{Facts: v.Wait.Summary}
	for _, name := range v.Wait.Artifacts {
		if name == run.DiffArtifact && v.Wait.Gate == run.PushGate {
			continue // The diff is laid out below.
		}
		text, err := c.Artifact(r.Context(), v.ID, name)
		doc := newDocument(v.ID, name, text)
		if err != nil {
			doc.Problem = err.Error()
		}
		e.Documents = append(e.Documents, doc)
		e.Facts = withoutExcerpt(e.Facts, text)
	}
	if v.Wait.Gate == "pre_pr" || v.Wait.Gate == run.PushGate {
		var err error
		if e.Diff, err = readDiff(r.Context(), c, v.ID, ""); err != nil {
			e.Diff = &diff{Run: v.ID, Problem: err.Error()}
		}
	}
	return e
}

func newDocument(run, name, text string) document {
	if path.Ext(name) == ".json" {
		text = indentJSON(text)
	}
	return document{
		Name:     name,
		Text:     clip.Prefix(text, maxDocument),
		Cut:      len(text) > maxDocument,
		Markdown: path.Ext(name) == ".md",
		Whole:    "/runs/" + run + "/artifact?name=" + url.QueryEscape(name),
	}
}

// indentJSON returns text indented, or as it is if it is no JSON or would no longer fit a page.
func indentJSON(text string) string {
	// Indenting squares the size of what is deeply nested, so that is not even tried.
	mayBeDeep := strings.Count(text, "[")+strings.Count(text, "{") >= 1000
	if mayBeDeep || len(text) > maxDocument/4 {
		return text
	}
	var indented bytes.Buffer
	if err := json.Indent(&indented, []byte(text), "", "  "); err != nil || indented.Len() > maxDocument {
		return text
	}
	return indented.String()
}

// withoutExcerpt returns a summary without the start of the document, if it ends with that.
func withoutExcerpt(summary, document string) string {
	offset := 0
	for line := range strings.Lines(summary) {
		if strings.HasPrefix(strings.TrimSpace(document), strings.TrimSpace(strings.TrimSuffix(summary[offset:], "…"))) {
			break
		}
		offset += len(line)
	}
	return strings.TrimSpace(summary[:offset])
}

func buildDiff(r *http.Request, c *control.Client, p *page) error {
	typed := r.URL.Query().Get("path")
	d, err := readDiff(r.Context(), c, r.PathValue("run"), typed)
	// A file's name can end in a space, but more often that was typed by mistake.
	if trimmed := strings.TrimSpace(typed); trimmed != typed && (err != nil || len(d.Files) == 0) {
		d, err = readDiff(r.Context(), c, r.PathValue("run"), trimmed)
	}
	if err != nil {
		return err
	}
	p.content = content{template: "diff", Title: cmp.Or(visible(d.Path), "Diff") + " · " + d.Title, Body: d}
	return nil
}

// A reportPage is the page of a run's report.
type reportPage struct {
	Run  wording.View
	Text string // It is Markdown.
}

func buildReport(r *http.Request, c *control.Client, p *page) error {
	report, err := c.Report(r.Context(), r.PathValue("run"))
	if err != nil {
		return err
	}
	// The last chapter has the commands to give next, for which the page has links.
	text, _, _ := strings.Cut(wording.Shell.Report(report), "\n## What to do next\n")
	body := reportPage{Run: wording.Mesh.View(report.View), Text: text}
	p.content = content{template: "report", Title: "Report of " + report.View.ID, Body: body}
	return nil
}

func artifact(r *http.Request, c *control.Client) (string, error) {
	return c.Artifact(r.Context(), r.PathValue("run"), r.URL.Query().Get("name"))
}

func patch(r *http.Request, c *control.Client) (string, error) {
	reply, err := c.Do(r.Context(), desk.Command{Verb: desk.Diff, Run: r.PathValue("run"), Text: r.URL.Query().Get("path")})
	if err != nil {
		return "", err
	}
	return wording.Shell.View(reply.Runs[0]).Patch(*reply.Work), nil
}
