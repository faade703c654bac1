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
	// showingHeader is the script's word for which showing of a gate it has.
	showingHeader = "Page-Showing"
	maxDocument   = 64 << 10 // bytes of an artifact on a page
	maxEvents     = 200
)

// A runPage is the page of one run.
type runPage struct {
	desk.Dossier
	Run      wording.View
	Timeline []run.Event // newest first
	Earlier  int         // events that it leaves out

	Answers, Controls []form
	Evidence          *evidence // nil if there is no gate, or the browser has it already
}

// Evidence is what a person judges at a gate.
type evidence struct {
	Facts     string // what the gate's summary says besides quoting an artifact
	Documents []document
	Diff      *diff // nil at a gate that comes before any code
}

// A document is a file of a run's.
type document struct {
	Name, Text string
	Markdown   bool
	Cut        bool
	Whole      string // the address of all of it
	Problem    string // why it cannot be read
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
		p.Showing, body.Answers = v.Wait.Seq, p.offer(answers(v)...)
		// The run is read before its files, so an answer is never for a later showing than they are of.
		if v.Wait.Gate != "" && r.Header.Get(showingHeader) != strconv.Itoa(v.Wait.Seq) {
			body.Evidence = gather(r, c, d.View)
		}
	}
	p.template, p.Title, p.Body, p.Live = "run", v.Title, body, true
	return nil
}

// gather reads a gate's evidence. What cannot be read is said in its place, so that the gate can still be answered.
func gather(r *http.Request, c *control.Client, v desk.View) *evidence {
	e := &evidence{Facts: v.Wait.Summary}
	for _, name := range v.Wait.Artifacts {
		if name == run.DiffArtifact && v.Wait.Gate == run.PushGate {
			continue
		}
		text, err := c.Artifact(r.Context(), v.ID, name)
		doc := newDocument(v.ID, name, text)
		if err != nil {
			doc.Problem = err.Error()
		}
		e.Documents, e.Facts = append(e.Documents, doc), withoutExcerpt(e.Facts, text)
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
	var indented bytes.Buffer
	// Indenting squares the size of what is deeply nested.
	shallow := strings.Count(text, "[")+strings.Count(text, "{") < 1000
	if path.Ext(name) == ".json" && shallow && len(text) <= maxDocument/4 && json.Indent(&indented, []byte(text), "", "  ") == nil && indented.Len() <= maxDocument {
		text = indented.String()
	}
	return document{
		Name: name, Text: clip.Prefix(text, maxDocument), Cut: len(text) > maxDocument, Markdown: path.Ext(name) == ".md",
		Whole: "/runs/" + run + "/artifact?name=" + url.QueryEscape(name),
	}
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
	d, err := readDiff(r.Context(), c, r.PathValue("run"), r.URL.Query().Get("path"))
	if err == nil {
		p.template, p.Title, p.Body = "diff", cmp.Or(visible(d.Path), "Diff")+" · "+d.Title, d
	}
	return err
}

func buildReport(r *http.Request, c *control.Client, p *page) error {
	report, err := c.Report(r.Context(), r.PathValue("run"))
	if err == nil {
		p.template, p.Title = "report", "Report of "+report.View.ID
		p.Body = document{Name: report.View.ID, Text: wording.Shell.Report(report)}
	}
	return err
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
