package gateway

import (
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"

	"feature-factory/prime/clone"
	"feature-factory/prime/redact"
	"feature-factory/prime/util/lazy"
)

// These are git's names for a fetch and a push.
const (
	uploadPack  = "git-upload-pack"
	receivePack = "git-receive-pack"
)

const (
	gitRoute lazy.Regexp = `^(.+?)/(info/refs|git-upload-pack|git-receive-pack|info/lfs/.+)$`
	wantLine lazy.Regexp = `^want ([0-9a-f]{40})( |$)`

	// maxNesting bounds the depth of submodules, which could otherwise hold one another without end.
	maxNesting = 8
	// fetchCapabilities are those that git's own upload-pack has had for many years.
	fetchCapabilities = "multi_ack_detailed no-done thin-pack side-band-64k ofs-delta shallow deepen-since deepen-relative " +
		"no-progress include-tag allow-tip-sha1-in-want allow-reachable-sha1-in-want"
)

// A gitRequest is a request of git's or of Git LFS's about one repository.
type gitRequest struct {
	*http.Request
	address string // The run has chosen it, so it is only ever looked up.
	route   string // It is the rest of the path, such as "info/refs".
}

func (g *Gateway) serveGit(w http.ResponseWriter, r *http.Request) {
	parts := gitRoute.Groups(r.URL.Path)
	if parts == nil {
		http.NotFound(w, r)
		return
	}
	req := gitRequest{Request: r, address: addressOf(parts[1]), route: parts[2]}
	if strings.HasPrefix(req.route, lfsRoot) {
		g.serveLFS(w, req)
		return
	}
	serve := g.serveFetch
	if req.route == receivePack || r.URL.Query().Get("service") == receivePack {
		serve = g.servePush
	}
	if err := serve(w, req); err != nil {
		status, text := g.explain(err)
		http.Error(w, text, status) // Git shows plain text.
	}
}

// source returns the remote from which a request may be answered. If ok is false and there is no
// error, the repository is public, and the request has been redirected to it.
func (g *Gateway) source(w http.ResponseWriter, req gitRequest) (from remote, ok bool, err error) {
	if from, ok = g.remotes.find(req.address); ok {
		return from, true, nil
	}
	if g.trusted() { // Its address only starts as origin's does.
		return g.remotes.allow(req.address, g.remotes.apart(req.address, g.Env)), true, nil
	}
	if from, ok, err = g.findSubmodule(req.Context(), req.address, 1); ok {
		return from, true, nil
	}
	// This comes before the search for nested submodules, which must fetch each of the others.
	name := g.remotes.key(req.address)
	if repoName.Matches(name) && g.github.isPublic(req.Context(), name) {
		target := g.github.web + "/" + name + ".git/" + req.route
		if req.route == "info/refs" {
			target += "?service=" + uploadPack
		}
		http.Redirect(w, req.Request, target, http.StatusTemporaryRedirect)
		return remote{}, false, nil
	}
	if err == nil {
		from, ok, err = g.findSubmodule(req.Context(), req.address, maxNesting)
	}
	if ok || err != nil {
		return from, ok, err
	}
	d := &denial{what: "to fetch " + redact.URLs(req.address), why: notGranted}
	if repoName.Matches(name) {
		d.what = "to fetch " + name
		d.setting = reposSetting(name)
	}
	return remote{}, false, d
}

func reposSetting(name string) string { return "confine.repos: [" + name + "]" }

func (g *Gateway) findSubmodule(ctx context.Context, address string, depth int) (remote, bool, error) {
	_, err := g.remotes.allowSubmodules(ctx, depth)
	from, ok := g.remotes.find(address)
	return from, ok, err
}

// serveFetch speaks version 0 of the protocol, to which every client falls back. The refs are the remote's at this moment.
func (g *Gateway) serveFetch(w http.ResponseWriter, req gitRequest) error {
	from, ok, err := g.source(w, req)
	if !ok {
		return err
	}
	if req.route != uploadPack {
		refs, err := from.Refs(req.Context(), from.address)
		if err != nil {
			return err
		}
		capabilities := fetchCapabilities
		if refs.Head != "" {
			capabilities += " symref=HEAD:" + refs.Head
		}
		advertise(w, uploadPack, refs, capabilities)
		return nil
	}
	request, wants, err := readFetch(req)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/x-"+uploadPack+"-result")
	if err := from.Obtain(req.Context(), from.address, wants...); err != nil {
		_, text := g.explain(err)
		writePacket(w, "ERR "+text) // Git shows the body of no failed POST.
		return nil
	}
	_ = from.UploadPack(req.Context(), request, w) // It tells the client itself, or else the reply is seen to be cut short.
	return nil
}

// readFetch returns the body of a fetch, and the objects that it wants.
func readFetch(req gitRequest) (request string, wants []string, err error) {
	body, err := bodyOf(req)
	if err != nil {
		return "", nil, err
	}
	data, err := io.ReadAll(io.LimitReader(body, maxBody))
	if err != nil {
		return "", nil, err
	}
	lines, err := readPackets(strings.NewReader(string(data)))
	for _, line := range lines {
		if want := wantLine.Groups(line); want != nil {
			wants = append(wants, want[1])
		}
	}
	return string(data), wants, err
}

func bodyOf(req gitRequest) (io.Reader, error) {
	if req.Header.Get("Content-Encoding") == "gzip" {
		return gzip.NewReader(req.Body)
	}
	return req.Body, nil
}

// advertise answers the request with which a fetch or a push begins.
func advertise(w http.ResponseWriter, service string, refs clone.Refs, capabilities string) {
	w.Header().Set("Content-Type", "application/x-"+service+"-advertisement")
	writePacket(w, "# service="+service)
	fmt.Fprint(w, flushPacket)
	all := refs.All
	if len(all) == 0 {
		all = []clone.Ref{{Name: "capabilities^{}", Object: noObject}}
	}
	writePacket(w, all[0].Object+" "+all[0].Name+"\x00"+capabilities)
	for _, ref := range all[1:] {
		writePacket(w, ref.Object+" "+ref.Name)
	}
	fmt.Fprint(w, flushPacket)
}
