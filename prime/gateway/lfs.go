package gateway

import (
	"cmp"
	"errors"
	"io"
	"net/http"
	"strings"

	"feature-factory/prime/clone"
)

// These are routes of Git LFS below a repository. Only the first two are fixed by its protocol.
const (
	lfsRoot     = "info/lfs/"
	batchRoute  = lfsRoot + "objects/batch"
	contentRoot = lfsRoot + "content/"
)

// A batch is a request of Git LFS for the addresses of some files, and also the answer.
type batch struct {
	Operation string        `json:"operation,omitempty"`
	Objects   []batchObject `json:"objects"`
}

type batchObject struct {
	OID           string                 `json:"oid"`
	Size          int64                  `json:"size"`
	Authenticated bool                   `json:"authenticated,omitempty"`
	Actions       map[string]batchAction `json:"actions,omitempty"`
	Error         *batchError            `json:"error,omitempty"`
}

type batchAction struct {
	Href string `json:"href"`
}

type batchError struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

func (g *Gateway) serveLFS(w http.ResponseWriter, req gitRequest) {
	var err error
	oid, isContent := strings.CutPrefix(req.route, contentRoot)
	switch {
	case req.route == batchRoute:
		err = g.serveBatch(w, req)
	case isContent && req.Method == http.MethodPut:
		err = g.receiveContent(req, oid)
	case isContent:
		err = g.sendContent(w, req, oid)
	default: // Git LFS takes this status to mean that there are no locks.
		writeJSON(w, http.StatusNotImplemented, message{"This run cannot use the locks of Git LFS."})
	}
	if err != nil {
		status, text := g.explain(err)
		writeJSON(w, status, message{text})
	}
}

func (g *Gateway) serveBatch(w http.ResponseWriter, req gitRequest) error {
	var asked batch
	if err := readJSON(req.Request, &asked); err != nil {
		return err
	}
	uploading := asked.Operation == "upload"
	var at remote
	var err, undownloaded error
	if uploading {
		if at, err = g.destination(req.address); err != nil {
			return err
		}
	} else {
		var ok bool
		if at, ok, err = g.source(w, req); !ok {
			return err
		}
		var files []clone.LargeFile
		for _, object := range asked.Objects {
			files = append(files, clone.LargeFile{OID: object.OID, Size: object.Size})
		}
		undownloaded = at.DownloadLargeFiles(req.Context(), at.address, files)
	}

	answer := batch{Objects: []batchObject{}}
	for _, wanted := range asked.Objects {
		object := batchObject{OID: wanted.OID, Size: wanted.Size, Authenticated: true}
		action := batchAction{Href: "http://" + req.Host + pathOf(req.address) + "/" + contentRoot + object.OID}
		switch held := at.LargeFilePath(object.OID) != ""; {
		case uploading && held: // With no action, it is not sent again.
		case uploading:
			object.Actions = map[string]batchAction{"upload": action}
		case held:
			object.Actions = map[string]batchAction{"download": action}
		default:
			_, text := g.explain(cmp.Or(undownloaded, errNoContent))
			object.Error = &batchError{Code: http.StatusNotFound, Message: text}
		}
		answer.Objects = append(answer.Objects, object)
	}
	writeJSON(w, http.StatusOK, answer)
	return nil
}

var errNoContent = errors.New("the remote does not have this file")

func (g *Gateway) receiveContent(req gitRequest, oid string) error {
	to, err := g.destination(req.address)
	if err != nil {
		return err
	}
	return to.ReceiveLargeFile(oid, io.LimitReader(req.Body, maxUpload))
}

func (g *Gateway) sendContent(w http.ResponseWriter, req gitRequest, oid string) error {
	from, ok := g.remotes.find(req.address)
	if !ok || from.LargeFilePath(oid) == "" {
		return errNoContent
	}
	http.ServeFile(w, req.Request, from.LargeFilePath(oid))
	return nil
}
