package mcpserver

import (
	"context"
	"net/url"
	"path"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"feature-factory/mesh/wording"
	"feature-factory/prime/desk"
	"feature-factory/prime/refusal"
)

const (
	runsURI  = "feature-factory://runs/"
	markdown = "text/markdown"
	// maxListed is how many runs have their resources listed. The templates reach the rest.
	maxListed = 100
)

func (d *door) templates() []server.ServerResourceTemplate {
	return []server.ServerResourceTemplate{{
		Template: mcp.NewResourceTemplate(runsURI+"{run}/report", "report", mcp.WithTemplateMIMEType(markdown),
			mcp.WithTemplateDescription("A run's full report: request, timeline, slices, verdict, usage and what to do next")),
		Handler: func(ctx context.Context, req mcp.ReadResourceRequest) ([]mcp.ResourceContents, error) {
			report, err := d.service.Report(ctx, variable(req, "run"))
			if err != nil {
				return nil, resourceError(ctx, req, err)
			}
			return contents(req, markdown, wording.MCP.Report(report)), nil
		},
	}, {
		Template: mcp.NewResourceTemplate(runsURI+"{run}/gate/{+name}", "gate artifact",
			mcp.WithTemplateDescription("A file shown at a run's last gate, named as in waiting_for.artifacts")),
		Handler: func(ctx context.Context, req mcp.ReadResourceRequest) ([]mcp.ResourceContents, error) {
			name := variable(req, "name")
			artifact, err := d.service.Artifact(ctx, variable(req, "run"), name)
			if err != nil {
				return nil, resourceError(ctx, req, err)
			}
			return contents(req, mimeType(name), artifact), nil
		},
	}}
}

// variable returns a variable of the template that matched, which mcp-go has split at commas.
func variable(req mcp.ReadResourceRequest, name string) string {
	parts, _ := req.Params.Arguments[name].([]string)
	return strings.Join(parts, ",")
}

func contents(req mcp.ReadResourceRequest, mimeType, text string) []mcp.ResourceContents {
	return []mcp.ResourceContents{mcp.TextResourceContents{URI: req.Params.URI, MIMEType: mimeType, Text: text}}
}

// resourceError returns a failed read's error as MCP wants it. A read is refused when it names something that is not there.
func resourceError(ctx context.Context, req mcp.ReadResourceRequest, err error) error {
	if refusal.Is(err) {
		return server.NewHandlerError(notFound{error: err, uri: req.Params.URI, modern: server.IsModernRequest(ctx)})
	}
	return err
}

// A notFound error has the code that the client's version of MCP gives a missing resource.
type notFound struct {
	error
	uri    string
	modern bool
}

func (e notFound) JSONRPCError() mcp.JSONRPCError {
	code := mcp.RESOURCE_NOT_FOUND
	if e.modern {
		code = mcp.INVALID_PARAMS
	}
	return mcp.JSONRPCError{Error: mcp.NewJSONRPCErrorDetails(code, e.Error(), map[string]string{"uri": e.uri})}
}

func mimeType(name string) string {
	switch path.Ext(name) {
	case ".md":
		return markdown
	case ".json":
		return "application/json"
	default:
		return "text/plain"
	}
}

// resourcesOf returns a run's report, and the artifacts of its open gate.
func resourcesOf(v desk.View) []mcp.Resource {
	all := []mcp.Resource{{URI: runsURI + v.ID + "/report", Name: v.ID + " report", Description: v.Title, MIMEType: markdown}}
	if v.Wait != nil {
		for _, name := range v.Wait.Artifacts {
			all = append(all, mcp.Resource{
				URI: runsURI + v.ID + "/gate/" + (&url.URL{Path: name}).EscapedPath(), Name: v.ID + " " + name,
				Description: "Shown at the " + v.Wait.Gate + " gate", MIMEType: mimeType(name),
			})
		}
	}
	return all
}

// listResources is a hook because mcp-go lists only what was registered beforehand.
func (d *door) listResources(ctx context.Context, _ any, _ *mcp.ListResourcesRequest, result *mcp.ListResourcesResult) {
	reply, err := d.service.Do(ctx, desk.Command{Verb: desk.List, Limit: maxListed})
	if err != nil {
		d.log.Printf("list resources: %v", err) // A hook cannot fail its request.
	}
	for _, v := range reply.Runs {
		result.Resources = append(result.Resources, resourcesOf(safe(v))...)
	}
}
